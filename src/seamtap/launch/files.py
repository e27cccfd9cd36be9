"""Reads a harness's settings files as people save them."""

import json
import re
from pathlib import Path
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


def read_dotenv(path: Path) -> dict[str, str]:
    """Enough of the syntax for URLs and lists of hosts, with none of a parser's time to import."""
    return dict(re.findall(r"(?m)^[ \t]*(?:export +)?(\w+)[ \t]*=[ \t]*[\"']?([^\s\"']*)", read_text(path)))


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
