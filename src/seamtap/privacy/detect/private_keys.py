"""Private keys, one finding a line, so that line numbers, diff marks and quotes stay outside them."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.reading import Cue, Span, after, before

_CUE = Cue(
    r"(?:BEGIN|END) [A-Z\d ]{0,24}(?:PRIVATE KEY|Static key V1)(?: BLOCK)? ?-{0,5}",
    r"Private-Lines: \d+",
    # How a key's body starts, in PKCS #8, PKCS #1, SEC 1, Ed25519 and OpenSSH, and a whole file in base64.
    r"MI[IG][\w+/]{2,3}(?:IBADANBgkqhkiG9w0BAQE|IBAAK[BC]|AgEAMB[AM]GByqGSM49)|MHcCAQEEI|MC4CAQAwBQYDK2V|b3BlbnNzaC1rZXktdjE",
    r"LS0tLS1CRUdJTi(?:BSU0EgUFJJVkFUR|BQUklWQVRF|BFQyBQUklWQVRF|BPUEVOU1NIIFBSSVZBVE|BFTkNSWVBURUQgUFJJVkFUR)",
)
_BASE64 = re.compile(rb"(?:[A-Za-z\d+/]|\\/)++={0,2}")
_HEADER = re.compile(rb"(?:Proc-Type|DEK-Info|Version|Comment):[^\n]*")
# A key's lines are further apart than this only when something else lies between them.
_GAP = 160
_LONGEST = 1 << 15


def find_private_keys(data: bytes) -> Iterator[Span]:
    done = 0
    for start, end in _CUE.spans(data):
        if data.startswith(b"END", start):
            reach = before(data, start, min(start - done, 4096)) if start > done else b""
            yield from _last_lines(data, start - len(reach), start)
            done = max(done, end)
        elif start >= done:
            has_header = data.startswith((b"BEGIN", b"Private"), start)
            for line in _body(data, end if has_header else start):
                done = line[1]
                yield line


def _body(data: bytes, at: int) -> Iterator[Span]:
    width = 0
    while True:
        window = after(data, at, _GAP + 80)
        if header := _HEADER.search(window, 0, _GAP) if not width else None:
            at += header.end()
            continue
        runs = _runs(data, at, at + len(window.partition(b"END ")[0]))
        line = next((run for run in runs if _is_full(data, run) and run[0] - at < _GAP), None)
        if line is None:
            break
        yield line
        width, at = line[1] - line[0], line[1]
    if width:
        yield from _short_lines(data, at)


def _short_lines(data: bytes, at: int) -> Iterator[Span]:
    """What remains before the END line. Without one, the piece of a line at which the key was cut off."""
    rest, has_end, _ = after(data, at, _GAP * 2).partition(b"END ")
    lines = rest.split(b"\n")
    is_near_end = bool(has_end) and len(lines) <= 4
    for number, line in enumerate(lines if is_near_end else lines[:2]):
        runs = [(start, end) for start, end in _runs(data, at, at + len(line)) if end - start > 1]
        at += len(line) + 1
        is_end_line = is_near_end and number == len(lines) - 1 and not re.search(rb"[\w=]-{4}", line)
        if len(lines) > 1 and (number == 0 or is_end_line):
            continue
        for start, end in reversed(runs):
            if is_near_end or data[end - 1] == ord("=") or _is_mixed(data[start:end]):
                if not data[start:end].isdigit():
                    yield start, end
                break


def _last_lines(data: bytes, start: int, end: int) -> Iterator[Span]:
    """The tail of a key whose beginning was cut off."""
    first = end
    for run in reversed(_runs(data, start, end)):
        if first - run[1] > (_GAP * 2 if first == end else _GAP) or data[run[0] : run[1]] in (b"BEGIN", b"END"):
            break
        if _is_full(data, run):
            first = run[0]
    if first < end:
        yield from _body(data, first)


def _runs(data: bytes, start: int, end: int) -> list[Span]:
    """The runs of base64 that start in a window. The last may reach beyond it."""
    runs = [match.span() for match in _BASE64.finditer(data, start, end)]
    if runs and runs[-1][1] == end and (longer := _BASE64.match(data, runs[-1][0], end + _LONGEST)):
        runs[-1] = longer.span()
    return [_without_diff_mark(data, run) for run in runs]


def _without_diff_mark(data: bytes, run: Span) -> Span:
    start, end = run
    if data[start - 1 : start + 1] != b"\n+":
        return run
    # The key's own `+` starts one line in 64; a diff's starts the neighbouring lines too.
    line_above = before(data, start - 1, 200).rpartition(b"\n")[2]
    is_marked = end - start in (65, 71, 77) or (end - start not in (64, 70, 76) and line_above.startswith(b"+"))
    return (start + 1, end) if is_marked else run


def _is_full(data: bytes, run: Span) -> bool:
    start, end = run
    text = data[start : min(end, start + 80)]
    if len(text) < 32 or (data[end : end + 1] in (b".", b"_", b":") and text.count(b"/") > 1 and not _is_mixed(text)):
        return False
    is_hex = re.fullmatch(rb"[\da-f]{32}", text) is not None  # OpenVPN's
    return is_hex or (not text.islower() and (len(text) >= 60 or not text.isalpha()))


def _is_mixed(run: bytes) -> bool:
    return len(run) >= 8 and len(re.findall(rb"[a-z][A-Z\d]|\d[a-zA-Z]|[A-Z]{2}[a-z]", run)) > len(run) // 8
