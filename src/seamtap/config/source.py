"""One config file as it was read: its bytes, the JSON5 in them, and the line of each key."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from seamtap.config.urls import without_credentials
from seamtap.errors import UserError

# json5 is a recursive parser in pure Python: these keep it within a few seconds and within Python's stack.
MAX_BYTES = 128 * 1024
MAX_DEPTH = 20

KeyPath = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""

_TOKEN = r"""(?sx)
    //[^\n]* | /\*.*?\*/
  | (?P<token> /\*.* | "(?:\\.|[^"\\])*+"? | '(?:\\.|[^'\\])*+'? | [{}\[\]:,] | [^\s{}\[\]:,"'/]+ )
"""


class Source:
    """A config file's content. It is read once, so that what is hashed for trust is what is parsed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("rb") as file:
                self.content = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise UserError(f"Cannot read the config file {path}: {error.strerror}.") from None
        if len(self.content) > MAX_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_BYTES // 1024} KB for a config file.")
        try:
            self._text = re.sub(r"\r\n?", "\n", self.content.decode("utf-8-sig"))
        except UnicodeDecodeError:
            raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None

    def parse(self) -> Any:
        import json5

        self._refuse_deep_nesting()
        if not any(self._tokens()):
            return {}
        value, problem, offset = json5.parse(self._text)
        if problem:
            found = repr(self._text[offset]) if offset < len(self._text) else "end of file"
            raise self._error(offset, f"unexpected {found}. Look for a missing comma, quote or bracket before it.")
        self._refuse_repeated_keys()
        self._refuse_half_characters()
        return value

    def error_at(self, place: KeyPath, problem: str) -> UserError:
        offset = next((offset for found, offset in self._places() if found == place), 0)
        return self._error(offset, f"{_format_path(place)}: {problem}" if place else problem)

    def _error(self, offset: int, problem: str) -> UserError:
        line = self._text.count("\n", 0, offset) + 1
        column = offset - self._text.rfind("\n", 0, offset)
        return UserError(f"{self.path}:{line}:{column}: {without_credentials(problem)}")

    def _refuse_deep_nesting(self) -> None:
        depth = 0
        for token, offset in self._tokens():
            depth += (token in "{[") - (token in ("}", "]"))
            if depth > MAX_DEPTH:
                raise self._error(offset, f"nested deeper than the limit of {MAX_DEPTH} levels.")

    def _refuse_repeated_keys(self) -> None:
        seen = set()
        for place, offset in self._places():
            if place in seen:
                raise self._error(offset, f"{_format_path(place)}: duplicate key. Keep one.")
            seen.add(place)

    def _refuse_half_characters(self) -> None:
        for token, offset in self._tokens():
            if "\\u" in token and re.search("[\ud800-\udfff]", _unquote(token)):
                raise self._error(offset, "a \\u escape is a lone surrogate. Type the character itself.")

    def _tokens(self) -> Iterator[tuple[str, int]]:
        return ((match["token"], match.start()) for match in re.finditer(_TOKEN, self._text) if match["token"])

    def _places(self) -> Iterator[tuple[KeyPath, int]]:
        """Yields where each key and list item of a valid text starts, which json5 does not report."""
        trail: list[str | int] = []
        previous = ""
        for token, offset in self._tokens():
            if token in ("}", "]"):
                trail.pop()
            elif previous in ("{", "[", ","):
                trail[-1] = trail[-1] + 1 if isinstance(trail[-1], int) else _unquote(token)
                yield tuple(trail), offset
            if token in ("{", "["):
                trail.append("" if token == "{" else -1)
            previous = token


def section_of(text: str, key: str) -> Any:
    """Parses the object under a key, whatever is wrong with the rest of the text. Raises ValueError."""
    import json5

    tokens = [match["token"] for match in re.finditer(_TOKEN, re.sub(r"\r\n?", "\n", text)) if match["token"]]
    [start] = (n + 1 for n, token in enumerate(tokens) if token == ":" and n and _unquote(tokens[n - 1]) == key)
    depth = 0
    for end, token in enumerate(tokens[start:], start + 1):
        depth += (token in ("{", "[")) - (token in ("}", "]"))
        if depth <= 0 and len(section := " ".join(tokens[start:end])) <= MAX_BYTES:
            return json5.loads(section)
    raise ValueError(f"`{key}` has no end")


def _unquote(token: str) -> str:
    if "\\" not in token:
        return token[1:-1] if token[0] in "\"'" else token
    import json5

    return str(next(iter(json5.loads(f"{{{token}:0}}"))))


def _format_path(place: KeyPath) -> str:
    steps = (
        f"[{step}]" if isinstance(step, int) else f".{step}" if re.fullmatch(r"[\w$]+", step) else f'["{step}"]'
        for step in place
    )
    return "".join(steps).removeprefix(".")
