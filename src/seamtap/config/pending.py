"""Keeps private what a saved file asks to hide, even while that file is broken or awaits trust.

Hiding more is safe to take from anyone, so it applies at once. What could reveal something (`allow`, a CloakPipe
server, a switch that is turned off) waits with the rest of the file.
"""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from seamtap.config.loaded import LoadedConfig
from seamtap.config.privacy import Privacy
from seamtap.config.schema import Config
from seamtap.config.source import MAX_BYTES, Source, section_of
from seamtap.errors import UserError

_SWITCHES = ("enabled", "strict", "toolDefinitions", "thinking")
_LISTS = ("kinds", "terms", "neverRestoreIn")
_MAX_READ = 8 * MAX_BYTES
_SECTION = r"""(?i)privacy["']?\s*[:={]"""
_TURNS_OFF = r"""enabled["']?\s*:\s*false"""
_TURNS_ON = r"""(?i)\b(enabled?|cloakpipe)["']?\s*[:=](?!\s*(false|null)\b)"""


def with_pending_privacy(loaded: LoadedConfig, paths: list[Path]) -> LoadedConfig:
    privacy, is_incomplete = loaded.config.privacy, False
    for path in paths:
        wanted, is_understood = _privacy_in(path)
        is_incomplete = is_incomplete or not is_understood or wanted.get("cloakpipe") not in (None, privacy.cloakpipe)
        privacy = _stricter(privacy, wanted)
    return replace(loaded, config=replace(loaded.config, privacy=privacy), privacy_is_incomplete=is_incomplete)


def _privacy_in(path: Path) -> tuple[dict[str, Any], bool]:
    """Returns the `privacy` that the file asks for, and whether that is all of it."""
    try:
        if not path.is_file() or path.stat().st_size > _MAX_READ:
            return {"enabled": True}, False
        with suppress(UserError, msgspec.ValidationError):
            written = Source(path).parse()
            msgspec.convert(written, Config)
            return written.get("privacy", {}), True
        content = path.read_bytes()
    except OSError:
        return {"enabled": True}, False
    # Read as ASCII, the keys show in any encoding.
    text = re.sub(r"(?m)^[ \t]*//.*", "", content.replace(b"\0", b"").decode("ascii", "ignore"))
    turns_on = bool(re.search(_TURNS_ON, text))
    with suppress(ValueError, RecursionError, msgspec.ValidationError):
        section: dict[str, Any] = section_of(content.decode("utf-8-sig"), "privacy")
        if msgspec.convert(section, Privacy).is_on == turns_on:  # else a stray bracket has cut it short
            return section, True
    has_section = bool(re.search(_SECTION, text))
    return {"enabled": turns_on or (has_section and not re.search(_TURNS_OFF, text))}, not (turns_on or has_section)


def _stricter(privacy: Privacy, wanted: dict[str, Any]) -> Privacy:
    settings = msgspec.to_builtins(privacy)
    settings |= {key: True for key in _SWITCHES if wanted.get(key)}
    settings |= {key: list(dict.fromkeys([*settings[key], *wanted.get(key, [])])) for key in _LISTS}
    settings["enabled"] = settings["enabled"] or bool(wanted.get("cloakpipe"))
    for name, pattern in wanted.get("patterns", {}).items():
        known = settings["patterns"].get(name, pattern)
        settings["patterns"][name] = pattern if known == pattern else f"(?:{known})|(?:{pattern})"
    return msgspec.convert(settings, Privacy)
