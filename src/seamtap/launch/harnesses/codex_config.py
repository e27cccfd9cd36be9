"""Reads the layers of Codex's config that can choose a provider. A project's own config.toml cannot."""

import os
import re
import tomllib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.files import read_dotenv, read_json, read_text

SYSTEM_DIR = Path("C:/ProgramData/OpenAI/Codex" if os.name == "nt" else "/etc/codex")

Table = dict[str, Any]


def effective(args: list[str], environ: Mapping[str, str]) -> Table:
    files = [SYSTEM_DIR / "config.toml"]
    if "--ignore-user-config" not in options.flags_in(args):
        files.append(_home(environ) / "config.toml")
    if profile := options.last_value(args, "--profile", "-p"):
        files.append(_home(environ) / f"{profile}.config.toml")
    return reduce(_merge, [*map(_read, files), from_flags(args)])


def from_flags(args: list[str]) -> Table:
    """Parses each `-c a.b=VALUE`. Codex splits the key at every dot, and takes a value that is not TOML as a string."""
    table: Table = {}
    for option in options.find(args, "--config", "-c"):
        key, _, text = option.value.partition("=")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text.strip().strip("\"'")
        *parents, leaf = key.strip().split(".")
        place = table
        for name in parents:
            if not isinstance(place.get(name), dict):
                place[name] = {}
            place = place[name]
        place[leaf] = value
    return table


def override(args: list[str], values: Mapping[str, str]) -> None:
    """The last value for a key wins, so ours follow the user's. Without double quotes they survive cmd.exe too."""
    given = options.find(args, "--config", "-c")
    place = given[-1].end if given else 0
    args[place:place] = [arg for key, value in values.items() for arg in ("-c", f"{key}={value}")]


def has_login(config: Table, environ: Mapping[str, str]) -> bool:
    """Takes for granted that there is one where the config keeps it in the system's keychain."""
    in_keychain = config.get("cli_auth_credentials_store") in ("keyring", "auto")
    return in_keychain or bool(environ.get("CODEX_ACCESS_TOKEN") or read_json(_home(environ) / "auth.json"))


def variable(name: str, environ: Mapping[str, str]) -> str | None:
    return read_dotenv(_home(environ) / ".env", re.escape(name)).get(name) or environ.get(name)


def managed() -> Table:
    """Returns what an administrator has fixed. It beats `-c`."""
    return _merge(_read(SYSTEM_DIR / "managed_config.toml"), _read(SYSTEM_DIR / "requirements.toml"))


def providers(config: Table) -> dict[str, Table]:
    found = config.get("model_providers")
    return {name: table for name, table in found.items() if isinstance(table, dict)} if isinstance(found, dict) else {}


def dotenv(environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the network settings of Codex's .env file, which beat the shell."""
    return read_dotenv(_home(environ) / ".env", "(?i)_PROXY|SSL_CERT_FILE", expand_from=environ)


def _home(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CODEX_HOME") or Path.home() / ".codex")


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        # Guessing could send a gateway's key to the vendor.
        raise UserError(f"cannot read Codex's provider from {path}: {error}. Make it valid TOML 1.0.") from None


def _merge(low: Table, high: Table) -> Table:
    both = {key for key in high if isinstance(high[key], dict) and isinstance(low.get(key), dict)}
    return low | high | {key: _merge(low[key], high[key]) for key in both}
