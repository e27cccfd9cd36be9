"""Reading the files, folders and pipes that the `cloak` commands are given."""

import codecs
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from getpass import getpass
from pathlib import Path

from pathspec import GitIgnoreSpec

from seamtap.errors import UserError
from seamtap.privacy.spellings import encodable

_Ignores = list[tuple[Path, GitIgnoreSpec]]  # each with its folder, outermost first


def read_text(path: Path | None) -> str:
    """Reads a file, or stdin without a path. PowerShell's `>` writes UTF-16."""
    try:
        data = path.expanduser().read_bytes() if path else sys.stdin.buffer.read()
    except OSError as error:
        raise UserError(f"cannot read {path or 'stdin'}: {error.strerror}. Check the path and permissions.") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")


def read_typed() -> str:
    """Asks for one value without echo on a terminal, and else reads stdin."""
    try:
        return getpass("Value (not shown): ") if sys.stdin.isatty() else read_text(None)
    except EOFError:
        return ""


def files_in(folder: Path, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yields the files that git would not ignore, and every .env file. It follows no link to a folder."""
    whole = folder.resolve()
    root = next((each for each in (whole, *whole.parents) if os.path.exists(each / ".git")), whole)
    ignores = _rules_in(root, ".git/info/exclude")
    for parent in reversed(whole.parents):
        ignores += _rules_in(parent) if parent.is_relative_to(root) else []
    # An ignored folder is read if the user names it.
    return _walk(folder, whole, [] if _is_ignored(whole, "/", ignores) else ignores, on_error)


def _walk(folder: Path, whole: Path, ignores: _Ignores | None, on_error: Callable[[OSError], None]) -> Iterator[Path]:
    """Yields the files below a folder. `ignores` is None if the folder itself is ignored."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        on_error(error)
        return
    if ignores is not None:
        ignores = ignores + _rules_in(whole)
    for entry in entries:
        is_folder, name = entry.is_dir(follow_symlinks=False), entry.name
        is_ignored = ignores is None or _is_ignored(whole / name, "/" if is_folder else "", ignores)
        if is_folder and name != ".git":
            yield from _walk(folder / name, whole / name, None if is_ignored else ignores, on_error)
        elif (not is_ignored or name.startswith(".env") or name.endswith(".env")) and os.path.isfile(entry):
            yield folder / name


def _rules_in(folder: Path, name: str = ".gitignore") -> _Ignores:
    with suppress(UserError, ValueError):  # without its rules, more is read
        return [(folder, GitIgnoreSpec.from_lines(read_text(folder / name).split("\n")))]
    return []


def _is_ignored(path: Path, ending: str, ignores: _Ignores) -> bool:
    names = ((encodable(path.relative_to(base).as_posix()), rules) for base, rules in ignores[::-1])
    verdicts = (rules.check_file(name + ending).include for name, rules in names)
    return next((each for each in verdicts if each is not None), False)
