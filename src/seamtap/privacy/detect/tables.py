"""Secrets that a heading gives away: a column of a table or an INSERT, or what is listed under `secrets:`."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.lines import Line, Lines
from seamtap.privacy.detect.names import least_shape
from seamtap.privacy.detect.reading import Cue, Hit, Span, after, before
from seamtap.privacy.detect.values import Shape, is_secret

_LONGEST_ROW = 2000
_COLUMN = r"(?i:pass(?:word|wd)?|pwd|secret|token|(?:api|access|secret)[_ ]?key)"
_MARKS = (b"|", "│".encode(), b",", b";", b"\t", b"\\t", b"  ")
_MARK = r"[,;|\t]|\\t|\xe2\x94\x82"
_CUE = Cue(
    rf"""(?:{_MARK}) *\\?"?(?:[A-Za-z]+[_ ])*{_COLUMN}\\?"? *(?:{_MARK}|\r*\n)""",
    rf"""(?:\n|\xbb\xbf|\d(?:\t|\xe2\x86\x92))"?(?:[A-Za-z]+[_ ])*{_COLUMN}"?[,;\t]""",
    r"  (?:PASSWORD|Password|SECRET|Secret|TOKEN|Token)(?:  |\r?\n)",
    r"""(?i:secrets|passwords|credentials|tokens|api_?keys)\\?"?(?:(?:: *| = )\{|[:\]] *\r*\n)""",
    r"(?i:insert into )",
    r"""kind\\?"?: ?\\?["']?Secret\b""",
)
_MARK_IN = re.compile(rb"(?<!\d)(?:%s|  )" % _MARK.encode())
_HEADING = re.compile(rb"""[ "\\]*+(?:[\w.#/?\x80-\xff-]{1,40}+ *+){0,5}(?:(?<= )\([^()]+\))?[ "\\]*+""")
_RULE = re.compile(rb"(?:[-+|=:,;\t ]|\xe2[\x94\x95].)*+")
_CELL = rb""" *+(?:\\?"((?:[^"\\\n]|\\?"\\?"|\\(?!"))*+)\\?"|(.*?))(?= *+(?:$|%s)) *(?:%s)?"""
_CELLS = {mark: re.compile(_CELL % (re.escape(mark.strip(b" ")) or rb"(?<=  )", re.escape(mark))) for mark in _MARKS}
_INSERT = re.compile(rb"(?i)insert into [^\s(]++\s*+\(([^()]++)\)\s*+values")
_ROW = re.compile(rb"[\s,]*+(?:\d+(?:\t|\xe2\x86\x92)\s*+)?\(")
_SQL_VALUE = re.compile(
    rb"\s*+(?:(?:\w+\()?N?'((?:[^'\n]|'')*+)'(?:[^(),]*+|(?:[^()]|\([^()]*\))*+\))|[^,()']++(?:\([^()]*\))?)([,)])"
)
_DATA = re.compile(rb"""(?<![\w.-])(?:stringData|data)\\?"?: *(?:\{|(?=(?:#.*)?\r*\n))""")
_ENTRY = re.compile(
    rb"""["'\\]*([\w.-]++)["'\\]*(?::(?=[ "\\])| =)[ "'\\]*+([^\s"'\\]*+)(?=\\?["'](?!:)|,? *[#\r\n])"""
)
_ABOUT_IT = re.compile(rb"(?i)(?:id|name|user|host|server|region|account|tenant|project|bucket|version|sha\d*|hash)$")


def find_in_tables(lines: Lines) -> Iterator[Hit]:
    data, done = lines.data, 0
    for start, end in _CUE.spans(data):
        if start < done:
            continue
        if data.startswith(b"kind", start):
            found, reason = _in_secret(lines, start), "in a Kubernetes Secret"
        elif data[start : start + 6].lower() == b"insert":
            found, reason = _in_insert(data, start), "inserted into a column of secrets"
        elif mark := _MARK_IN.search(data, start, end):
            found, reason = _in_columns(lines, lines.at(mark.start()), mark[0]), "in a table's column of secrets"
        else:
            found, reason = _in_entries(lines, end - 1, Shape.INVENTED), "listed under a heading for secrets"
        for span, is_wanted in found:
            done = max(done, span[1])
            if is_wanted:
                yield *span, reason


def _in_columns(lines: Lines, line: Line, mark: bytes) -> Iterator[tuple[Span, bool]]:
    data, has_margin = lines.data, not mark.endswith((b"\t", b"t")) or lines.data[line.start - 1] != ord("\n")
    headings = [data[first:last] for first, last in _cells(line, mark, has_margin)]
    yield (line.start, line.end), False
    if sum(map(bool, headings)) < 2 or not all(map(_HEADING.fullmatch, headings)):
        return
    if mark in b",;\t" and (data[line.start : line.start + 2].isspace() or line.is_code(line.start)):
        return  # the arguments of a call
    if mark == b"|" and re.search(rb"\| *[^\s|:+-].*\n.*\Z", before(data, line.start, 300)):
        return  # a row that speaks of a password, below the real heading
    columns = {index: least for index, heading in enumerate(headings) if (least := least_shape(heading))}
    # A spreadsheet's rows may be ragged. Anywhere else, the first line that does not fit ends the table.
    is_a_sheet = mark in b",;\t\\t" and mark + b" " not in data[line.start : line.end]
    strays = 0  # lines in a row that are no part of the table: a note, a subtotal, the rest of a long cell
    for row in lines.below(line.end) if columns else ():
        if _RULE.fullmatch(data, row.start, row.end) and (row.start < row.end or is_a_sheet):
            continue
        cells = _cells(row, mark, has_margin)
        is_a_row = len(cells) > max(1, *columns) and (is_a_sheet or len(cells) == len(headings))
        strays = 0 if is_a_row or (len(cells) > 1 and (is_a_sheet or mark == b"|")) else strays + 1
        if strays > 2 * is_a_sheet:
            return
        for index, least in columns.items() if is_a_row else ():
            first, last = cells[index]
            first, last = (first + 1, last - 1) if data.startswith(b"`", first, last) else (first, last)
            is_sure = len(cells) <= len(headings) + 1 and b" " not in data[first - is_a_sheet : last]
            yield (first, last), is_secret(data[first:last], least if is_sure else max(least, Shape.INVENTED))


def _cells(line: Line, mark: bytes, has_margin: bool) -> list[Span]:
    """Without the empty ones at the end, which a spreadsheet adds. A number before a tab may be a cell or a margin."""
    start = line.start if has_margin else line.data.rfind(b"\n", 0, line.start) + 1
    cells = [cell.span(cell.lastindex or 0) for cell in _CELLS[mark].finditer(line.data, start, line.end)]
    while cells and cells[-1][0] == cells[-1][1]:
        cells.pop()
    return cells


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


def _in_secret(lines: Lines, at: int) -> Iterator[tuple[Span, bool]]:
    # `kubectl get` prints the data before the kind, and people write it after.
    above = before(lines.data, at, 1 << 15).rpartition(b"kind")[2].rpartition(b"apiVersion")[2].rpartition(b"---")[2]
    below = re.split(rb"---\s|apiVersion|\bkind\b", after(lines.data, at + 4, 2000), maxsplit=1)[0]
    for heading in _DATA.finditer(lines.data, at - len(above), at + 4 + len(below)):
        yield from _in_entries(lines, heading.end() - 1, Shape.INVENTED if b"string" in heading[0] else Shape.WORDS)


def _in_entries(lines: Lines, at: int, least: Shape) -> Iterator[tuple[Span, bool]]:
    """`at` is the last byte of their heading."""
    end = at + len(after(lines.data, at, 1 << 15).partition(b"}")[0]) + 1 if lines.data[at] == ord("{") else at
    for entry in _ENTRY.finditer(lines.data, at, end) if end > at else _at_one_indent(lines, at):
        yield entry.span(2), not (least > Shape.WORDS and _ABOUT_IT.search(entry[1])) and is_secret(entry[2], least)
    yield (at, end), False


def _at_one_indent(lines: Lines, at: int) -> Iterator[re.Match[bytes]]:
    indent = None
    for line in lines.below(at):
        if (text := lines.data[line.start : line.end].lstrip()) and not text.startswith(b"#"):
            width, entry = line.end - line.start - len(text), _ENTRY.match(lines.data, line.end - len(text))
            indent = width if indent is None else indent
            if width < indent or (not entry and (not width or b":" in text[-1:])) or text[:5] in (b"kind:", b"type:"):
                return
            yield from [entry] if entry and width == indent else ()
