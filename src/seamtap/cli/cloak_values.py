"""`seamtap cloak add` and `forget`. Values never come as arguments, which shells and `ps` would show."""

import io
import logging
import os
import re
import sys
from getpass import getpass
from pathlib import Path

from dotenv import dotenv_values

from seamtap.cli.cloak_input import read_text
from seamtap.cli.terminal import notice
from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.detect import is_everyday_word
from seamtap.privacy.known import SHORTEST
from seamtap.privacy.mask import Mask
from seamtap.store.rewrite import mask_stored
from seamtap.store.vault import Vault

_SETTING = re.compile(r"\d{1,5}|true|false|yes|no|on|off|null|none|localhost|127\.0\.0\.1|0\.0\.0\.0", re.IGNORECASE)


def add(file: Path | None) -> int:
    if file and not os.path.exists(file.expanduser()):  # it may be the value itself, so it is not repeated
        raise UserError("there is no such file. Name a .env file, or give a value on stdin, never as an argument.")
    values = _in_env_file(file) if file else _typed()
    if any(len(value) < SHORTEST for value in values):
        raise UserError(f"a value under {SHORTEST} characters would hide ordinary text. Leave it out, and add again.")
    if not values:
        raise UserError(f"{file or 'stdin'} holds no value to hide. Give lines of NAME=value, or pipe in one a line.")
    Vault().add(values)
    masked = mask_stored(Mask(Privacy()).known_only)
    print(f"Added {len(values)} value(s) to the vault, and masked {masked} stored message(s).")
    return 0


def forget(everything: bool) -> int:
    values = [] if everything else _typed()
    if not (everything or values):
        raise UserError("stdin holds no value. Pipe in one a line, or empty the vault with --all.")
    count = 0
    if (vault := Vault()).path.exists():
        contents = vault.read()
        held = contents.known.keys() | contents.added.keys()
        count = len(held if everything else held & set(values))
        kept = "\0".join(held - set(values))

        def is_forgotten(text: str) -> bool:
            """A value's pieces go with it, unless another value has them too."""
            return everything or text in values or (any(text in value for value in values) and text not in kept)

        if everything or count:
            vault.forget(is_forgotten)
    print(f"Forgot {count} value(s).")
    if count:
        notice('a detector may find a value again. To keep it visible, list it in "allow" under "privacy".')
    return 0


def _typed() -> list[str]:
    try:
        text = getpass("Value (not shown): ") if sys.stdin.isatty() else read_text(None)
    except EOFError:
        text = ""
    return list(dict.fromkeys(filter(None, map(str.strip, text.split("\n")))))


def _in_env_file(file: Path) -> list[str]:
    """Such a file also holds ports and switches, which are everywhere in code."""
    logging.basicConfig(format=f"seamtap: {str(file).replace('%', '%%')}: %(message)s")  # of lines that it cannot parse
    entries = dotenv_values(stream=io.StringIO(read_text(file)), interpolate=False)
    values = {name: value.strip() for name, value in entries.items() if value and value.strip()}
    plain = [
        name
        for name, value in values.items()
        if len(value) < SHORTEST or _SETTING.fullmatch(value) or is_everyday_word(value)
    ]
    if plain:
        notice(f"left out, as too ordinary to hide everywhere: {', '.join(plain)}. Pipe a value in to add it anyway.")
    return list(dict.fromkeys(value for name, value in values.items() if name not in plain))
