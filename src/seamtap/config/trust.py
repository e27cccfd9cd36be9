"""A config file in the working directory may have come with a clone, so it is used only once the user trusts it.

Trust is for one content at one path. A link is not followed: a copy of a trusted file in another folder would
reach that folder's scripts.
"""

import os
import sys
from hashlib import sha256
from pathlib import Path

from seamtap.config.source import Source
from seamtap.errors import UserError
from seamtap.home import state_dir, write_private


def is_trusted(source: Source) -> bool:
    mark = _mark(source)
    return mark.is_file() and mark.read_bytes() == _digest(source)


def trust(source: Source) -> None:
    try:
        write_private(_mark(source), _digest(source))
    except OSError as error:
        raise UserError(f"Cannot save the trust in {state_dir()}: {error.strerror}.") from None


def require_trust(source: Source, *, ask: bool) -> None:
    if is_trusted(source):
        return
    state = "has changed since you trusted it" if _mark(source).exists() else "is not trusted yet"
    warning = f"{source.path} {state}. A config file can run code and send your keys elsewhere."
    if not (ask and os.isatty(0) and os.isatty(2) and _user_agrees(warning)):
        raise UserError(f"{warning} Read it, then run `seamtap trust` in its folder.")
    trust(source)


def _user_agrees(warning: str) -> bool:
    shown = "".join(filter(str.isprintable, warning))  # a folder's name could hold escape sequences
    print(f"{shown}\nTrust it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _mark(source: Source) -> Path:
    path = source.path.parent.resolve() / source.path.name
    return state_dir() / "trusted" / sha256(os.fsencode(path)).hexdigest()


def _digest(source: Source) -> bytes:
    return sha256(source.content).hexdigest().encode()
