"""Private keys, one finding a line, so that line numbers, diff marks and quotes stay outside them."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.reading import Cue, Hit, Span, after, before

# In base64: DER that opens with a version number, as every form of private key and no certificate does; OpenSSH's
# form; a whole PEM file; and Google's file for a service account.
_START = (
    r"\b(?:M[A-H][\w+/]CAQ[AE][wE]|MI[GH][\w+/]AgE[AB][ABM]|MII[\w+/]{2}[AQgw]IBA(?:[DT][ABC]|A[JK]|zCC)|b3BlbnNzaC1rZXktdjE"
    r"|LS0tLS1CRUdJTi(?:BSU0EgUFJJVkFUR|BQUklWQVRF|B(?:FQy|EU0EgUFJJ)|BPUEVOU1NIIFBSSVZBVE|BFTkNSWVBURUQgUFJJVkFUR)"
    r"|eyJ0eXBlIjoic2VydmljZV9hY2NvdW50|ewogICJ0eXBlIjogInNlcnZpY2VfYWNjb3Vud)"
)
_CUE = Cue(r"(?:BEGIN|END) [A-Z\d ]{0,24}(?:PRIVATE KEY|Static key V1)(?: BLOCK)? ?-{0,5}|Private-Lines: \d+", _START)
_HEADER_OR_BASE64 = re.compile(rb"(?:Proc-Type|DEK-Info|Version|Comment):[^\n]*|((?:[A-Za-z\d+/]|\\/)++={0,2})")
_MIXED = re.compile(rb"[a-z][A-Z\d]|\d[a-zA-Z]|[A-Z]{2}[a-z]")
# A key's lines are further apart than this only when something else lies between them.
_GAP = 160


def starts_with_private_key(text: str) -> bool:
    """Whether a run of base64 is a key, rather than an image or a signature."""
    return re.search(_START, text[:_GAP]) is not None


def find_private_keys(data: bytes) -> Iterator[Hit]:
    done = 0
    for start, end in _CUE.spans(data):
        if start < done:
            continue
        at = end if data.startswith((b"BEGIN", b"Private"), start) else start
        if data.startswith(b"END", start):  # the beginning may be cut off
            for run in reversed(list(_runs(data, start - len(before(data, start, min(start - done, 4096))), start))):
                at = run[0] if at - run[1] < (_GAP * 2 if at == start else _GAP) and _is_full(data, run) else at
        for line in _body(data, at):
            done = line[1]
            yield *line, "part of a private key"
        done = max(done, end)


def _body(data: bytes, at: int) -> Iterator[Span]:
    first, stop = at, at + len(after(data, at, 1 << 15).partition(b"END ")[0])
    for run in _runs(data, at, stop):
        if run[0] - at >= (_GAP * 2 if at == first else _GAP):
            break
        if _is_full(data, run):
            yield run
            at = run[1]
    # What remains before the END line. Without one, the piece of a line at which the key was cut off.
    lines = data[at : min(stop, at + _GAP * 2)].split(b"\n") if at > first else []
    is_near_end = data.startswith(b"END ", stop) and stop - at < _GAP * 2 and len(lines) <= 6
    for number, line in enumerate(lines if is_near_end else lines[:2]):
        runs, at = [run for run in _runs(data, at, at + len(line)) if run[1] - run[0] > 1], at + len(line) + 1
        is_end_line = is_near_end and number == len(lines) - 1 and not re.search(rb"[\w=]-{4}", line)
        if len(lines) == 1 or not (number == 0 or is_end_line):
            likely = [(a, b) for a, b in runs if is_near_end or data[b - 1] == ord("=") or _is_mixed(data[a:b])]
            yield from ((a, b) for a, b in likely[-1:] if not data[a:b].isdigit())


def _runs(data: bytes, start: int, end: int) -> Iterator[Span]:
    for first, last in (match.span() for match in _HEADER_OR_BASE64.finditer(data, start, end) if match[1]):
        # The key's own `+` starts one line in 64; a diff's starts the neighbouring lines too.
        if data[first - 1 : first + 1] == b"\n+" and last - first not in (64, 70, 76):
            first += last - first in (65, 71, 77) or before(data, first - 1, 200).rpartition(b"\n")[2].startswith(b"+")
        yield first, last


def _is_full(data: bytes, run: Span) -> bool:
    start, end = run
    text = data[start : min(end, start + 80)]
    if len(text) < 32 or (data[end : end + 1] in (b".", b"_", b":") and text.count(b"/") > 1 and not _is_mixed(text)):
        return False
    is_hex = re.fullmatch(rb"[\da-f]{32}", text) is not None  # OpenVPN's
    return is_hex or (not text.islower() and (len(text) >= 60 or not text.isalpha()))


def _is_mixed(run: bytes) -> bool:
    return len(run) >= 8 and len(_MIXED.findall(run)) > len(run) // 8
