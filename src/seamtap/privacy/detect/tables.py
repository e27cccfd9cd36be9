"""Secrets that a heading gives away: a column of a table or an INSERT, or what is listed under `secrets:`."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.names import least_shape
from seamtap.privacy.detect.reading import MARGIN, Cue, Span, after, before, line_after, line_before, past_margin
from seamtap.privacy.detect.values import Shape, is_secret

_COLUMN = r"(?i:pass(?:word|wd)?|pwd|secret|token|(?:api|access|secret)[_ ]?key)"
_MARKS = (b"|", "│".encode(), b",", b";", b"\t", b"\\t", b"  ")
_MARK = r"[,;|\t]|\\t|\xe2\x94\x82"
_CUE = Cue(
    rf"""(?:{_MARK}) *\\?"?(?:[A-Za-z]+[_ ])*{_COLUMN}"? *(?:{_MARK}|\r?\n)""",
    r"  (?:PASSWORD|Password|SECRET|Secret|TOKEN|Token)(?:  |\r?\n)",
    r"""(?i:secrets|passwords|credentials|tokens|api_?keys)\\?"?(?:: *\{?| = \{|\])\r?\n""",
    r"(?i:insert into )",
    r"""kind"?: "?Secret\b""",
)
_HEADING = re.compile(rb"""[ "]*+(?:[A-Za-z#][\w .#-]{0,30}+)?[ "]*+""")
_RULE = re.compile(rb"(?:[-+|=: ]|\xe2[\x94\x95].)*+")
_CELLS = {
    mark: re.compile(
        rb""" *+(?:"((?:[^"\n]|"")*+)"|(.*?))(?= *+(?:$|%s)) *%s?"""
        % (re.escape(mark.strip(b" ")) or rb"(?<=  )", b"(?:%s)" % re.escape(mark))
    )
    for mark in _MARKS
}
_INSERT = re.compile(rb"(?i)insert into [^\s(]++\s*+\(([^()]++)\)\s*+values")
_ROW = re.compile(rb"[\s,]*+(?:\d+(?:\t|\xe2\x86\x92)\s*+)?\(")
_SQL_VALUE = re.compile(
    rb"\s*+(?:(?:\w+\()?N?'((?:[^'\n]|'')*+)'(?:[^(),]*+|(?:[^()]|\([^()]*\))*+\))|[^,()']++(?:\([^()]*\))?)([,)])"
)
_DATA = re.compile(rb"""(?m)^""" + MARGIN + rb""""?(?:stringData|data)"?: *\{?\r?\n""")
_ENTRY = re.compile(
    MARGIN + rb"""\\?["']?(?P<name>[\w.-]++)\\?["']?(?::| =) ++\\?["']?(?P<value>[^\s"'\\]++)\\?["']?,?\r?\n"""
)
_ABOUT_IT = re.compile(rb"(?i)(?:id|name|user|host|server|region|account|tenant|project|bucket|version|sha\d*|hash)$")
_NOT_DATA = (b"kind", b"type", b"apiVersion", b"immutable")
_LONGEST_ROW = 2000


def find_in_tables(data: bytes) -> Iterator[Span]:
    done = 0
    for start, end in _CUE.spans(data):
        if start < done:
            continue
        if data[start] == ord("k"):
            found = _in_secret(data, start)
        elif data[start] in b"iI":
            found = _in_insert(data, start)
        elif data[start : start + 1].isalpha():
            found = _in_entries(data, end, Shape.INVENTED)
        else:
            found = _in_columns(data, start)
        for span, is_wanted in found:
            done = span[1]
            if is_wanted:
                yield span


def _in_columns(data: bytes, at: int) -> Iterator[tuple[Span, bool]]:
    mark = next(mark for mark in _MARKS if data.startswith(mark, at))
    start = at - len(line_before(data, at, 400))
    end = at + len(line_after(data, at, 400))
    headings = [data[first:last] for first, last in _cells(data, start, end, mark)]
    yield (start, end), False
    if len(headings) < 2 or not all(map(_HEADING.fullmatch, headings)) or (mark in b",;" and not headings[-1]):
        return
    if mark == b"," and not headings[0]:
        return
    columns = {index: least for index, heading in enumerate(headings) if (least := least_shape(heading))}
    while columns and (start := data.find(b"\n", end, end + 4) + 1):
        end = start + len(line_after(data, start, _LONGEST_ROW))
        if end > start and _RULE.fullmatch(data, past_margin(data, start, end), end):
            continue
        cells = _cells(data, start, end, mark)
        if len(cells) != len(headings):
            return
        for index, least in columns.items():
            first, last = cells[index]
            if data[first:last].startswith(b"`"):
                first, last = first + 1, last - 1
            yield (first, last), b" " not in data[first:last] and is_secret(data[first:last], least)


def _cells(data: bytes, start: int, end: int, mark: bytes) -> list[Span]:
    start = start if mark.endswith((b"\t", b"t")) else past_margin(data, start, end)
    cells = [cell.span(cell.lastindex or 0) for cell in _CELLS[mark].finditer(data, start, end)]
    return cells if data[start:end].rstrip().endswith(mark) else cells[:-1]


def _in_insert(data: bytes, at: int) -> Iterator[tuple[Span, bool]]:
    if not (insert := _INSERT.match(data, at, at + _LONGEST_ROW)):
        return
    columns = [least_shape(name.strip()) for name in insert[1].split(b",")]
    at = insert.end()
    while any(columns) and (row := _ROW.match(data, at, at + 100)):
        at = row.end()
        for least in columns:
            if not (value := _SQL_VALUE.match(data, at, at + _LONGEST_ROW)):
                return
            at = value.end()
            if least and value[1]:
                yield value.span(1), is_secret(value[1], least)


def _in_secret(data: bytes, at: int) -> Iterator[tuple[Span, bool]]:
    # `kubectl get` prints the data before the kind, and people write it after.
    above = before(data, at, 8000).rpartition(b"apiVersion")[2].rpartition(b"---")[2].rpartition(b"kind")[2]
    below = re.split(rb"---|apiVersion|\bkind\b", after(data, at + 4, 1000))[0]
    for heading in _DATA.finditer(data, at - len(above), at + 4 + len(below)):
        is_encoded = b"stringData" not in heading[0]
        yield from _in_entries(data, heading.end(), Shape.WORDS if is_encoded else Shape.INVENTED)


def _in_entries(data: bytes, at: int, least: Shape) -> Iterator[tuple[Span, bool]]:
    """The `name: value` lines from here on, while they keep their indent."""
    indent = None
    while (entry := _ENTRY.match(data, at, at + 8000)) and entry["name"] not in _NOT_DATA:
        margin = data[at : entry.start("name")].rstrip(b'\\"')
        width = len(margin) - len(margin.rstrip(b" \t"))
        if indent not in (None, width):
            return
        at, indent = entry.end(), width
        is_about_it = least > Shape.WORDS and _ABOUT_IT.search(entry["name"])
        yield entry.span("value"), not is_about_it and is_secret(entry["value"], least)
