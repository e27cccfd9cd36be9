"""Finds the files that a hook runs or reads, as far as its command line and its scripts tell."""

import os
import re
import shlex
from collections import deque
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path

from seamtap.config.repository import is_untracked
from seamtap.config.rules import Hook
from seamtap.config.watch import Watch

SCRIPT_SUFFIXES = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".pl")
# A hook that imports a whole application must not hold up each launch, so only its nearest imports are followed.
MAX_FILES = 200

_OUTPUT_SUFFIXES = (".log", ".jsonl", ".ndjson", ".csv", ".tsv", ".out", ".db", ".sqlite", ".sqlite3")
_BEFORE_OUTPUT = r">+|tee|-a|-o|--(out|log|append|state|cache)[\w-]*"
_INSTALLED = frozenset({"node_modules", "site-packages", ".venv", "venv"})
_MAX_SCRIPT = 2**20

_SHELL_WORD = r""""[^"]*"|'[^']*'|>+|[^\s;&|<>()"']+"""
_PYTHON_IMPORT = r"(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*(\([^)]*\)|[\w., \t*]+)"
_RELATIVE_PATH = r"(?<![\w./])\.\.?/[\w./@-]+|(?<=[)}\"]/)[\w./-]+"  # ./lib.js, and "$(dirname "$0")/lib.sh"


class HookFiles:
    """The files of one hook that lie below `root`, and the hash that each has now."""

    def __init__(self, hook: Hook, folder: Path, root: Path) -> None:
        self.digests: dict[Path, str] = {}
        self.watch = Watch()
        waiting, seen = deque(named_paths(hook, folder)), set[Path]()
        search_path = [folder, *(path.parent for path in waiting if path.suffix == ".py")]
        while waiting and len(self.digests) < MAX_FILES:
            path = Path(os.path.normpath(waiting.popleft()))
            if path in seen:
                continue
            seen.add(path)
            target = Path(os.path.realpath(path))
            if not (path.is_relative_to(root) or target.is_relative_to(root)):
                continue
            self.watch.add([path] if not os.path.isdir(path) else [])
            if not os.path.isfile(path):
                continue
            if not target.is_relative_to(root):  # such as .venv/bin/python: the project decides only where it leads
                self.digests[path] = sha256(os.fsencode(target)).hexdigest()
                continue
            self.digests[path], text = _read(path)
            if _INSTALLED.isdisjoint(target.relative_to(root).parts):
                waiting += _loaded_by(target, text, search_path)


def named_paths(hook: Hook, folder: Path) -> Iterator[Path]:
    """Yields each path that the hook's address could mean, whether it exists or not."""
    if "\0" in (hook.address or ""):  # it cannot start
        return
    if hook.python:
        yield folder / os.path.expanduser(hook.python.rpartition(":")[0])
    elif hook.exec:
        yield from _paths_in(hook.exec, folder)


def _paths_in(line: str, folder: Path) -> Iterator[Path]:
    try:
        words = shlex.split(line, posix=os.name != "nt")
    except ValueError:
        words = line.split()
    yield from _paths_among(words, folder)
    for word in words:
        if len(inner := re.findall(_SHELL_WORD, word)) > 1:  # as in sh -c "…"
            yield from _paths_among([each.strip("\"'") for each in inner], folder)


def _paths_among(words: list[str], folder: Path) -> Iterator[Path]:
    before, follows_script = "", False
    for word in words:
        name = word
        if "=" in word and not os.path.lexists(folder / word):
            before, name = word.split("=", 1)
        path = folder / os.path.expanduser(name)
        if before == "cd":
            folder = path
        elif before == "-m":
            yield from _python_module(name, folder)
        elif name.endswith(SCRIPT_SUFFIXES):
            follows_script = True
            yield path
        elif not _is_output(path, before, follows_script):
            yield from _script(path)
        before = word


def _is_output(path: Path, before: str, follows_script: bool) -> bool:
    """Whether the hook is likely to write this file. That happens with each call, and must not withdraw trust."""
    if path.name.endswith(_OUTPUT_SUFFIXES) or re.fullmatch(_BEFORE_OUTPUT, before):
        return True
    return follows_script and os.path.isfile(path) and not os.access(path, os.X_OK) and is_untracked(path)


def _loaded_by(script: Path, text: str, search_path: list[Path]) -> Iterator[Path]:
    if script.suffix == ".py" or re.match(r"#!.*python", text):
        for package, names in re.findall(_PYTHON_IMPORT, text):
            dots = len(package) - len(package.lstrip("."))
            folders = script.parents[dots - 1 : dots] if dots else dict.fromkeys([script.parent, *search_path])
            for name in re.findall(r"[\w.*]+", re.sub(r"#.*|\bas\s+\w+", "", names)):
                for folder in folders:
                    yield from _python_module(f"{package}.{name}", folder)
    if script.suffix in SCRIPT_SUFFIXES or text.startswith("#!"):
        for name in re.findall(_RELATIVE_PATH, text):
            for folder in (script.parent, search_path[0]):
                yield from (path for path in _script(folder / name) if path.suffix in SCRIPT_SUFFIXES)


def _script(path: Path) -> Iterator[Path]:
    """Yields the files that a script's path can mean. An interpreter may add a suffix, or look into a folder."""
    yield path
    if not path.suffix:
        yield from (Path(f"{path}{ending}") for ending in (".js", ".ts", "/index.js", "/index.ts", "/__main__.py"))


def _python_module(name: str, folder: Path) -> Iterator[Path]:
    for part in re.findall(r"\w+", name):
        yield from (folder / f"{part}.py", folder / part / "__init__.py")
        if not os.path.isdir(folder := folder / part):
            return
    yield folder / "__main__.py"


def _read(path: Path) -> tuple[str, str]:
    """Returns the file's hash, and its start as text."""
    try:
        with path.open("rb") as file:
            text = file.read(_MAX_SCRIPT).decode("utf-8-sig", "replace").replace("\r", "\n")
            file.seek(0)
            return file_digest(file, "sha256").hexdigest(), text
    except OSError:
        return "unreadable", ""
