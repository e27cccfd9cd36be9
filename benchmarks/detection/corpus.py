"""Real source to read: the text files under a folder."""

import sysconfig
from collections.abc import Iterator
from pathlib import Path

STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
_LARGEST = 10_000_000


def texts_under(root: Path) -> Iterator[tuple[Path, str]]:
    for path in sorted(root.rglob("*")) if root.is_dir() else [root]:
        is_left_out = "site-packages" in path.relative_to(root).parts or path.suffix in (".pyc", ".so", ".a")
        if not is_left_out and path.is_file() and path.stat().st_size <= _LARGEST:
            try:
                yield path, path.read_text(encoding="utf-8")
            except UnicodeError:
                continue
