"""Keeps what the user last trusted, to show what has changed since. It is encrypted: a config can hold secrets."""

import difflib
import re
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

import msgspec

from seamtap.config.hook_files import MAX_FILES
from seamtap.config.trust import Trust
from seamtap.errors import UserError
from seamtap.home import write_private
from seamtap.store.crypto import load_keys

_MAX_COPY, _MAX_LINES, _MAX_LINE = 256 * 1024, 200, 500
# Narrow on purpose, so that no command can hide in what is left out.
_IN_URL = r"(?<=://)[\w.%~+:-]+(?=@)|(?<=[?&]key=)[\w.%~+-]+|(?<=token=)[\w.%~+-]+"


class _Copy(NamedTuple):
    digest: str
    content: bytes | None  # None for what is not shown


def save_trust(trust: Trust) -> None:
    """Marks this version as trusted, and keeps a copy of it."""
    try:
        with suppress(UserError):  # with no key, the next question only says less
            write_private(_copy_of(trust.marks.own), load_keys("trust").encrypt(msgspec.msgpack.encode(_copies(trust))))
        write_private(trust.marks.own, trust.digest.encode())
    except OSError as error:
        raise UserError(f"Cannot save the trust in {trust.marks.own.parent}: {error.strerror}.") from None


def changes(trust: Trust) -> Iterator[str]:
    """Yields lines that say what is to be trusted: the files, and how each differs from its trusted version."""
    before, now = _saved_copies(trust), _copies(trust)
    if any(len(each.digests) >= MAX_FILES for each in trust.of_hooks.values()):
        yield f"A hook imports many files. Trust covers only its {MAX_FILES} nearest files."
    if before is None:
        yield from (f"Its hooks run or read {trust.name_of(path)}" for path in trust.files)
        return
    for key in dict.fromkeys([*now, *before]):
        old, new, name = before.get(key), now.get(key), key.decode(errors="replace")
        if new is None:
            yield f"{name} is gone, or no longer used."
        elif old is None or old.digest != new.digest:
            yield f"{name} {'has changed' if old else 'is new'}:"
            yield from (f"  {line}" for line in _difference(old.content if old else b"", new.content))


def _difference(old: bytes | None, new: bytes | None) -> list[str]:
    if old is None or new is None:
        return ["(not shown: it is large, binary, outside the project or a .env file)"]
    versions = (re.split(r"\r\n?|\n", each.decode("utf-8-sig", "backslashreplace")) for each in (old, new))
    lines = list(difflib.unified_diff(next(versions), next(versions), n=2, lineterm=""))[2:]
    shown = [re.sub(_IN_URL, "[redacted]", line) for line in lines[:_MAX_LINES]]
    shown = [line if len(line) <= _MAX_LINE else f"{line[:_MAX_LINE]} (and more: read the file)" for line in shown]
    if len(lines) > _MAX_LINES:
        shown.append(f"(and {len(lines) - _MAX_LINES:,} more lines: read the file)")
    return shown or ["(only in its line endings or byte-order mark)"]


def _copies(trust: Trust) -> dict[bytes, _Copy]:
    source = trust.source
    copies = {source.path: _Copy(sha256(source.content).hexdigest(), source.content)}
    copies |= {path: _Copy(digest, _content(path, trust.root)) for path, digest in trust.files.items()}
    return {trust.name_of(path).encode(errors="backslashreplace"): copy for path, copy in copies.items()}


def _content(path: Path, root: Path) -> bytes | None:
    with suppress(OSError):
        if path.resolve().is_relative_to(root) and ".env" not in path.name and path.stat().st_size <= _MAX_COPY:
            content = path.read_bytes()
            return None if b"\0" in content else content
    return None


def _saved_copies(trust: Trust) -> dict[bytes, _Copy] | None:
    for mark in trust.marks.existing():
        with suppress(OSError, UserError, msgspec.DecodeError):
            encrypted = _copy_of(mark).read_bytes()
            return msgspec.msgpack.decode(load_keys("trust").decrypt(encrypted), type=dict[bytes, _Copy])
    return None


def _copy_of(mark: Path) -> Path:
    return mark.parent / "copies" / mark.name
