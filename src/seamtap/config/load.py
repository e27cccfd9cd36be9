"""Reads the config files for a folder and adds them up. A launch waits for this, so it imports little."""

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
from seamtap.config.schema import Config
from seamtap.config.search import Place, Search
from seamtap.config.source import Source
from seamtap.config.watch import Watch
from seamtap.errors import UserError

# The file of pify was never the base of another, so a project gets from it only what must not be lost.
_FROM_PIFY = ("privacy", "prices", "credentials", "providers", "retention")


def load_config(explicit: Path | None = None, *, folder: Path, environ: Mapping[str, str]) -> LoadedConfig:
    """Returns the config in force in a folder. Raises UserError if a file is broken or untrusted."""
    loaded = read_config(Search(explicit, folder, environ))
    for trust in loaded.awaiting_trust():
        raise trust.refusal()
    return loaded


def read_config(search: Search) -> LoadedConfig:
    """Checks the files and adds them up, whether they are trusted or not."""
    watch, skipped = Watch([*search.candidates, search.trusted]), list[Path]()
    found = [(place, search.file_at(place, skipped)) for place in search.places]
    return _merge_files(search, [_read(search, place, path, watch) for place, path in found if path], skipped, watch)


def reload_config(old: LoadedConfig) -> LoadedConfig:
    """Reads the files again. For one that is broken or awaits trust, its last good version stays in force."""
    from seamtap.config.pending import with_pending_privacy

    search = old.search
    assert search
    watch, skipped = Watch([*search.candidates, search.trusted]), list[Path]()
    last_good = {file.place: file for file in old.files}
    files, pending, problems = [], [], []
    for place in search.places:
        path, kept = search.file_at(place, skipped), last_good.get(place)
        try:
            # Editors empty or move a file on their way to saving it, and a call in that moment must keep its guards.
            if kept and not (path and path.is_file() and path.stat().st_size):
                path = None
                raise UserError(f"{kept.path} is empty or missing. For no rules, save it as {{}}.")
            new = _read(search, place, path, watch) if path else None
            if new and new.trust and not new.trust.is_given():
                raise new.trust.refusal()
            kept = new
        except (UserError, OSError) as error:
            problems.append(str(error))
            pending += [path] if path else []
        files += [kept] if kept else []
    return with_pending_privacy(
        replace(_merge_files(search, files, skipped, watch), problem=" ".join(problems)), pending
    )


def _read(search: Search, place: Place, path: Path, watch: Watch) -> ConfigFile:
    if place.kind != "named" and not os.path.isfile(path):  # passing over it would drop settings in silence
        raise UserError(f"{path} is not a file, or is a broken link. Fix it or remove it.")
    source = Source(path)
    written: dict[str, Any] = source.parse()
    try:
        config = msgspec.convert(written, Config)
    except msgspec.ValidationError:
        from seamtap.config.mistakes import find_mistake

        mistake = find_mistake(written, Config)
        assert mistake
        raise source.error_at(*mistake) from None
    if place.kind != "project":
        return ConfigFile(path, place, config, written)
    from seamtap.config.trust import Trust  # a launch with no project's file need not load hashlib

    hooks = [hook for rule in config.rules for hook in rule.hooks]
    trust = Trust(source, hooks, search.root_of(path), search.marks_of(path))
    for each in trust.of_hooks.values():
        watch.include(each.watch)
    return ConfigFile(path, place, config, written, search.project, trust=trust)


def _merge_files(search: Search, found: list[ConfigFile], skipped: list[Path], watch: Watch) -> LoadedConfig:
    files, settings = list[ConfigFile](), dict[str, Any]()
    for depth, file in enumerate(found):
        settings = merge_settings(settings, file.written)
        files.append(replace(file, config=msgspec.convert(settings, Config), depth=depth))
        if file.kind == "user" and file.path.name == "pify.json":
            settings = {key: settings[key] for key in _FROM_PIFY if key in settings}
    config = files[-1].config if files else Config()
    return LoadedConfig(
        replace(config, privacy=with_variables(config.privacy, search.environ)),
        tuple(files),
        rules_in_force(files),
        search.project,
        notices=tuple(f"{path} is skipped, since it belongs to another user." for path in skipped),
        search=search,
        watch=watch,
    )
