"""Reading the files and pipes that the `cloak` commands are given."""

import codecs
import sys
from pathlib import Path

from seamtap.errors import UserError


def read_text(path: Path | None) -> str:
    """Of stdin, without a path. PowerShell's `>` writes UTF-16."""
    try:
        data = path.expanduser().read_bytes() if path else sys.stdin.buffer.read()
    except OSError as error:
        raise UserError(f"cannot read {path or 'stdin'}: {error.strerror}. Name a file that you can read.") from None
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return data.decode("utf-16" if is_wide else "utf-8-sig", "replace").replace("\r\n", "\n")
