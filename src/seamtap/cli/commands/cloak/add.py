"""`seamtap cloak add`. Values never come as arguments, which shells and `ps` would show."""

import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import parse_stream

from seamtap.cli.commands.cloak.input import read_text, read_typed
from seamtap.cli.output.terminal import notice
from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.detect import is_everyday_word, looks_random
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.mask import ValueMask
from seamtap.privacy.reach import SHORTEST, Caller
from seamtap.privacy.spellings import with_decoded
from seamtap.privacy.text import Text
from seamtap.privacy.vault_search import VaultSearch
from seamtap.store.crypto import vault_path
from seamtap.store.rewrite import mask_stored
from seamtap.store.vault import Entry

_SETTING = re.compile(r"\d{1,5}|true|false|yes|no|on|off|null|none|localhost|127\.0\.0\.1|0\.0\.0\.0", re.IGNORECASE)
_NAME = re.compile(r"[A-Z_]+\d*(?:_[A-Z\d]+)*|[a-z]+\d?(?:[-_.][a-z]+\d?)+")  # as opposed to the start of a password
_ASSIGNMENT = re.compile(r"\s*(?:export\s+)?([A-Za-z_][\w.-]*)\s*=(?!=*\s*$)|\s*([A-Z]+(?:_[A-Z\d]+)*)\s*=\s*$")
_COMMENT_OR_SECTION = re.compile(r"\s*(?:[#;]|```|\[.*\]\s*(?:[#;].*)?$)")
_STRUCTURED = re.compile(r"""\s*(?:[{}\[\],]+\s*$|[{\[]+\s*"|<[\w?/!].*>|---|- |["']?[\w.-]+["']?:(?:\s|$))|.*[,;\t]""")
_DOCUMENTS = (".json", ".jsonc", ".yaml", ".yml", ".csv", ".tsv", ".xml", ".pem")


class _Value(NamedTuple):
    text: str
    label: str | None = None  # its name or line, if it is one of a file's many and may be a mere setting


def add(file: Path | None) -> int:
    if file and not os.path.exists(file.expanduser()):  # it may be the value itself, so it is not repeated
        raise UserError("no such file. Pass a .env file, or pipe a value to stdin, never as an argument.")
    text = (read_text(file) if file else read_typed()).replace("\0", "")
    found = list(_values_in(text, file)) if file or not sys.stdin.isatty() else [_Value(text.strip())] * bool(text)
    if any(len(each.text) < SHORTEST and not each.label for each in found):
        raise UserError(f"a value under {SHORTEST} characters would hide ordinary text. Remove it and try again.")
    left_out = [each for each in found if each.label and _is_setting(each.text)]
    if labels := ", ".join({each.text + str(each.label): str(each.label) for each in left_out}.values()):
        notice(f"skipped as too common to hide everywhere: {labels}. Pipe a value in alone to add it anyway.")
    values = list(dict.fromkeys(each.text for each in found if not (each.label and _is_setting(each.text))))
    if not values:
        raise UserError(f"{file or 'stdin'} has no value to hide. Use NAME=value lines, or one value per line.")
    entries = [each for value in values for each in with_decoded(Entry.by_hand(value, str(file or "stdin")), Caller())]
    known = VaultSearch(vault_path())
    known.catch_up()
    known.learn(entries, may_save=True)
    known.save()
    known.vault.add(values)
    masked = mask_stored(ValueMask(each for each in entries if each.everywhere).bodies)
    print(f"Added {len(values)} value(s) to the vault, and masked {masked} stored message(s).")
    return 0


def _is_setting(value: str) -> bool:
    """Whether it is a mere setting, such as a port or a switch, which is everywhere in code."""
    return len(value) < SHORTEST or bool(_SETTING.fullmatch(value)) or is_everyday_word(value)


def _values_in(text: str, file: Path | None) -> Iterator[_Value]:
    """Reads a list of values, a file of assignments or a document, and always takes what `cloak scan` would find."""
    lines = [line for line in text.split("\n") if line.strip()]
    statements = [line for line in lines if not _COMMENT_OR_SECTION.match(line)]
    is_structured = 2 * sum(bool(_STRUCTURED.match(line)) for line in statements) > len(statements)
    is_structured &= len(statements) > 1 or text.lstrip().startswith(('{"', '[{"'))
    if (file and file.suffix.lower() in _DOCUMENTS) or "-----BEGIN " in text.lstrip()[:11]:
        yield from _in_document(text)
    elif _are_assignments(statements, has_other_lines=len(lines) > 1):
        yield from _in_assignments(text)
    elif is_structured:
        yield from _in_document(text)
    else:
        yield from (_Value(line.strip()) for line in lines)
        if not any(" " in line.strip() or "=" in line.rstrip("=") for line in lines):
            return
    (findings,) = Detectors(Privacy()).find([Text(text, "tool_result", source=str(file) if file else None)], [])
    lines_before = 0, 1
    for start, end, *_ in sorted(findings):
        lines_before = start, lines_before[1] + text.count("\n", lines_before[0], start)
        yield _Value(text[start:end], f"line {lines_before[1]}")


def _are_assignments(statements: list[str], has_other_lines: bool) -> bool:
    """Whether the lines are NAME=value. Alone or in a list of passwords, `hunter=22` is a password."""
    found = list(filter(None, map(_ASSIGNMENT.match, statements)))
    if any(_NAME.fullmatch(each[1] or each[2]) or " =" in each[0] for each in found):
        return True
    return has_other_lines and 2 * len(found) > len(statements)


def _in_assignments(text: str) -> Iterator[_Value]:
    """Takes every value, also where a name comes again under another section. A line with no name is a value."""
    has_sections = re.search(r"^\s*\[.*\]", text, re.MULTILINE)
    for key, value, (original, number), _ in parse_stream(io.StringIO(text)):
        line, blank_lines = original.strip(), original.removesuffix(original.lstrip()).count("\n")
        label = f"line {number + blank_lines}"
        if not line or _COMMENT_OR_SECTION.match(line):
            continue
        if key and value is not None and _ASSIGNMENT.match(line):
            value = re.split(r"\s;", value)[0] if has_sections and not line.endswith(("'", '"')) else value
            yield from [_Value(value.strip(), key if _NAME.fullmatch(key) else label)] * bool(value.strip())
            if looks_random(key):  # a bare value that holds a `=`
                yield _Value(line, label)
        elif " " not in line and not _STRUCTURED.match(line):
            yield _Value(line, label)
        else:
            notice(f"{label} is not NAME=value, so only what looks private in it is added.")
            yield from _random_words(line)


def _in_document(text: str) -> Iterator[_Value]:
    notice("from this file type, only what looks private or random is added. Pipe in other values, one per line.")
    return iter(()) if "-----BEGIN " in text else _random_words(text)


def _random_words(text: str) -> Iterator[_Value]:
    return (_Value(word) for word in re.findall(r"""[^\s"'`,;:<>{}\[\]]{12,}""", text) if looks_random(word))
