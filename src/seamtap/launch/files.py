"""Reads a harness's settings files as people save them."""

import io
import json
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from string import Template
from typing import Any


def read_json(path: Path) -> dict[str, Any]:
    try:
        return parse_json(read_text(path) or "{}")
    except ValueError:
        return {}  # the harness goes on without such a file too, or says itself what is wrong with it


def parse_json(text: str) -> dict[str, Any]:
    try:
        settings = json.loads(text)
    except ValueError:
        import json5  # slow to import and to run, so only for comments and trailing commas

        settings = json5.loads(text)
    if not isinstance(settings, dict):
        raise ValueError("not an object")
    return settings


def read_dotenv(path: Path, wanted: str, expand_from: Mapping[str, str] | None = None) -> dict[str, str]:
    """Reads a .env file, but only if it matches the pattern `wanted`: the parser is slow to import.

    With `expand_from`, $NAME and ${NAME} stand for an earlier line's value or the shell's, except in single quotes.
    """
    if not re.search(wanted, text := read_text(path)):
        return {}
    from dotenv.parser import parse_stream

    found: dict[str, str] = {}
    for name, value, (line, _), _ in parse_stream(io.StringIO(text)):
        if name and value is not None:
            if expand_from is not None and not line.partition("=")[2].lstrip().startswith("'"):
                value = Template(value).safe_substitute(defaultdict(str, {**expand_from, **found}))
            found[name] = value
    return found


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
