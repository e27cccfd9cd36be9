"""Where seamtap keeps its state. Folders there are 0700 and files 0600."""

import os
from collections.abc import Mapping
from pathlib import Path


def home_folder(environ: Mapping[str, str] = os.environ) -> Path:
    return Path(environ.get("USERPROFILE" if os.name == "nt" else "HOME") or os.path.expanduser("~"))


def state_dir(environ: Mapping[str, str] = os.environ) -> Path:
    return Path(environ.get("SEAMTAP_HOME") or home_folder(environ) / ".seamtap").expanduser().absolute()


def private_dir(path: Path) -> Path:
    """Make the folder, and any missing parent, for the user alone."""
    if not path.is_dir():
        private_dir(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def write_private(path: Path, data: bytes) -> None:
    """Replace the file in one step, so that no reader ever sees half of it."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    append_private(draft, data)
    draft.replace(path)


def append_private(path: Path, data: bytes) -> None:
    """Appends in one write, since another instance may add to the same file. It follows no link."""
    private_dir(path.parent)
    no_links = getattr(os, "O_NOFOLLOW", 0)
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags | no_links, 0o600)) as file:
        file.write(data)


def cache_dir() -> Path:
    """Holds only what can be rebuilt, so that temporary homes can share it."""
    return Path(os.environ.get("SEAMTAP_CACHE") or state_dir() / "cache")
