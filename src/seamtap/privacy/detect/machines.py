"""IP addresses, and the user names in home folders."""

import re
from collections.abc import Iterator
from ipaddress import ip_address, ip_network

from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.reading import Cue, Span, before
from seamtap.privacy.detect.words import word_set

_ADDRESS_CUE = Cue(r"\b\d{1,3}(?:\.\d{1,3}){3}\b", r"\b[\da-fA-F]{4}:(?:[\da-fA-F]{0,4}:){1,6}[\da-fA-F]{1,4}\b")
_RESERVED = "0.0.0.0/8 127.0.0.0/8 192.0.2.0/24 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 169.254.0.0/16 2001:db8::/32"
_NOBODYS = [ip_network(block) for block in _RESERVED.split()]
_VERSION = re.compile(rb"(?i)(?:version|section|==|\d\.)\W{0,4}$")

_HOME_CUE = Cue(r"(?:/home/|/Users/|:\\+Users\\+)[\w\x80-\xff][\w.\x80-\xff-]{0,63}")
_ANYONE = word_set("user username you me name yourname shared public default runner node ubuntu linuxbrew app foo")


def find_addresses(lines: Lines) -> Iterator[Span]:
    for start, end in _ADDRESS_CUE.spans(data := lines.data):
        lead = before(data, start, 12)
        if re.match(rb"\.\d", data[end : end + 2]) or (_VERSION.search(lead) and not lead.endswith(b" == ")):
            continue
        try:
            address = ip_address(data[start:end].decode())
        except ValueError:
            continue
        if not any(address in block for block in _NOBODYS):
            yield start, end


def find_users(lines: Lines) -> Iterator[Span]:
    for start, end in _HOME_CUE.spans(data := lines.data):
        first = max(data.rfind(slash, start, end) for slash in b"/\\") + 1
        name = data[first:end].rstrip(b".")
        is_in_a_url = re.search(rb"https?://\S*$", before(data, start, 100))
        if name.decode("latin-1").lower() not in _ANYONE and not is_in_a_url:
            yield first, first + len(name)
