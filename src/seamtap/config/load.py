"""Finds the config files for a folder and adds them up. A launch waits for this, so it imports little."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from seamtap.config.inherit import merge_settings, rules_in_force
from seamtap.config.loaded import ConfigFile
from seamtap.config.loaded import LoadedConfig as LoadedConfig
from seamtap.config.privacy import with_variables
from seamtap.config.project import home_folder, is_own, locate
from seamtap.config.schema import Config
from seamtap.config.source import Source
from seamtap.errors import UserError
from seamtap.home import state_dir


def load_config(
    explicit: Path | None = None,
    *,
    ask: bool = True,
    folder: Path | None = None,
    environ: Mapping[str, str] = os.environ,
) -> LoadedConfig:
    """The config in force in a folder. With `ask` off, an untrusted file is an error even on a terminal."""
    location = locate(folder, environ)
    home_files = _home_files()
    found: list[tuple[Path, Any]] = [(path, "user") for path in home_files if _is_there(path)][:1]
    watched, notices = [*home_files, state_dir() / "trusted"], []
    if explicit:
        path = explicit.expanduser().absolute()
        found = [each for each in found if each[0] == home_files[0] and not _same_place(path, each[0])]
        found.append((path, "named"))
        watched = [path, home_files[0]]
    for each in () if explicit else reversed(location.folders):
        watched += location.candidates(each)
        for path in filter(os.path.lexists, location.candidates(each)):
            if each != location.folders[0] and not is_own(path):
                notices.append(f"{path} is skipped, since it belongs to another user.")
            elif needs_trust(path) and _is_there(path):
                found.append((path, "project"))
                break
    files, settings = list[ConfigFile](), dict[str, Any]()
    for path, kind in found:
        source = Source(path)
        own = _checked(source)
        settings = merge_settings(settings, own)
        project = location.project if kind == "project" else None
        files.append(ConfigFile(path, kind, msgspec.convert(settings, Config), frozenset(own), project, len(files)))
        if kind == "project":
            from seamtap.config.trust import require_trust

            require_trust(source, ask=ask)
    config = files[-1].config if files else Config()
    config = replace(config, privacy=with_variables(config.privacy, environ))
    rules = rules_in_force(files)
    return LoadedConfig(
        config, tuple(files), rules, location.project, tuple(notices), environ=environ, watched=tuple(watched)
    )


def read_config(source: Source) -> LoadedConfig:
    return load_config(source.path)


def search_order() -> list[Path]:
    location = locate(None, os.environ)
    return [*(path for each in location.folders for path in location.candidates(each)), *_home_files()]


def find_config() -> Path | None:
    return next(filter(_is_there, search_order()), None)


def needs_trust(found: Path) -> bool:
    return not any(_same_place(found, path) for path in _home_files())


def _home_files() -> list[Path]:
    return [state_dir() / "seamtap.json", home_folder(os.environ) / ".pify/pify.json"]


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
