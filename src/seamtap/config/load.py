"""Finds the config file and fills its gaps from the user's own. A launch waits for this, so it imports little."""

import os
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from seamtap.config.privacy import merge_privacy, with_variables
from seamtap.config.schema import Config
from seamtap.config.source import Source
from seamtap.errors import UserError
from seamtap.home import state_dir


class LoadedConfig(msgspec.Struct, frozen=True):
    config: Config = msgspec.field(default_factory=Config)
    path: Path | None = None
    """The file in use."""
    inherited: Path | None = None
    """The user's own file, where it filled the gaps of another."""
    explicit: bool = False
    """Whether the user named the file."""
    watched: tuple[Path, ...] = ()
    """Where a change could make it another config."""


def load_config(explicit: Path | None = None, *, ask: bool = True) -> LoadedConfig:
    """The config in force. With `ask` off, an untrusted file is an error even on a terminal."""
    path = explicit.expanduser().absolute() if explicit else find_config()
    loaded = LoadedConfig()
    if path:
        source = Source(path)
        loaded = read_config(source)
        if not explicit and needs_trust(path):
            from seamtap.config.trust import require_trust

            require_trust(source, ask=ask)
    config = replace(loaded.config, privacy=with_variables(loaded.config.privacy, os.environ))
    watched = [path, _own_file()] if explicit and path else [*search_order(), state_dir() / "trusted"]
    return replace(loaded, config=config, explicit=bool(explicit), watched=tuple(watched))


def read_config(source: Source) -> LoadedConfig:
    """Check a file and merge it with the user's own, whether it is trusted or not."""
    settings = _checked(source)
    own = _own_file()
    inherits = not _same_place(source.path, own) and _is_there(own)
    if inherits:
        base = _checked(Source(own))
        privacy = merge_privacy(base.get("privacy", {}), settings.get("privacy", {}))
        settings = base | {"rules": []} | settings | {"privacy": privacy}
    return LoadedConfig(msgspec.convert(settings, Config), source.path, own if inherits else None)


def search_order() -> list[Path]:
    return [Path.cwd() / "seamtap.json", Path.cwd() / "pify.json", *_home_files()]


def find_config() -> Path | None:
    return next(filter(_is_there, search_order()), None)


def needs_trust(found: Path) -> bool:
    return not any(_same_place(found, path) for path in _home_files())


def _own_file() -> Path:
    return state_dir() / "seamtap.json"


def _home_files() -> list[Path]:
    return [_own_file(), Path(os.path.expanduser("~/.pify/pify.json"))]


def _same_place(one: Path, other: Path) -> bool:
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()


def _is_there(path: Path) -> bool:
    if os.path.isfile(path):
        return True
    if os.path.lexists(path):  # passing over a broken link would drop the user's settings in silence
        raise UserError(f"{path} is not a file, or is a broken link. Repair it or remove it.")
    return False


def _checked(source: Source) -> dict[str, Any]:
    settings: dict[str, Any] = source.parse()
    try:
        msgspec.convert(settings, Config)
    except msgspec.ValidationError:
        from seamtap.config.mistakes import find_mistake

        mistake = find_mistake(settings, Config)
        assert mistake
        raise source.error_at(*mistake) from None
    return settings
