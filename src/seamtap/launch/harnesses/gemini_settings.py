"""Reads Gemini CLI's settings and its .env file. A folder that it does not trust has no say in either."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seamtap.launch import options
from seamtap.launch.files import read_dotenv, read_json

SYSTEM_DIR = Path(
    {"darwin": "/Library/Application Support/GeminiCli", "win32": "C:/ProgramData/gemini-cli"}.get(
        sys.platform, "/etc/gemini-cli"
    )
)


class GeminiSettings:
    def __init__(self, args: list[str], environ: Mapping[str, str]) -> None:
        self._flags, self._environ = options.flags_in(args), environ
        self._home = Path(environ.get("GEMINI_CLI_HOME") or Path.home())
        system = Path(environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or SYSTEM_DIR / "settings.json")
        defaults = Path(environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json"))
        self._layers = [read_json(path) for path in (system, self._home / ".gemini/settings.json", defaults)]
        self.is_trusted = self._trusts(Path.cwd())
        if self.is_trusted:
            self._layers.insert(1, read_json(Path(".gemini/settings.json")))

    def get(self, dotted: str) -> Any:
        for layer in self._layers:
            value: Any = layer
            for key in dotted.split("."):
                value = value.get(key) if isinstance(value, dict) else None
            if value is not None:
                return value
        return None

    def has_google_login(self) -> bool:
        """Its tokens may rest in the system's keychain, but the account is named in a file."""
        folder = self._home / ".gemini"
        return bool(read_json(folder / "oauth_creds.json") or read_json(folder / "google_accounts.json").get("active"))

    def dotenv(self, wanted: str) -> dict[str, str]:
        """Reads the first .env file that Gemini CLI would find. An untrusted folder gives it only key and project."""
        here = Path.cwd()
        only_own = "--ignore-env" in self._flags or self.get("advanced.ignoreLocalEnv")
        for folder in (here, *here.parents, self._home):
            names = [".gemini/.env"] * self.is_trusted + [".env"] * (not only_own or folder == self._home)
            for name in names:
                if os.path.isfile(folder / name):
                    return read_dotenv(folder / name, wanted)
        return {}

    def _trusts(self, folder: Path) -> bool:
        said = self._environ.get("GEMINI_CLI_TRUST_WORKSPACE")
        if self._environ.get("GEMINI_RESTRICTED_MODE") == "true":
            return False
        if "--skip-trust" in self._flags or said in ("true", "false"):
            return "--skip-trust" in self._flags or said == "true"
        if self.get("security.folderTrust.enabled") is False:
            return True
        listed = self._environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or self._home / ".gemini/trustedFolders.json"
        rules = [
            (len(path), level)
            for path, level in read_json(Path(listed)).items()
            if folder.is_relative_to(os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path))
        ]
        return max(rules, key=lambda rule: rule[0], default=(0, None))[1] in ("TRUST_FOLDER", "TRUST_PARENT")
