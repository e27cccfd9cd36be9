"""Fetches the applications of applications.toml into build/, with apt-get and npm, and reads their files."""

import re
import subprocess
import tarfile
import tempfile
import tomllib
from functools import cache
from pathlib import Path

from benchmarks.detection.corpus import texts_under

SETS: dict[str, list[str]] = tomllib.loads(Path(__file__).with_name("applications.toml").read_text())
FOLDER = Path(__file__).parents[2] / "build" / "applications"

_SOURCES = "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(REPO_URI) bookworm main"
_TEST = re.compile(
    r"(?:^|[/_.-])(?:(?i:tests?|specs?|fixtures?|test-?data|testsuite|e2e|t)/|(?:tests?|spec)[_.])|Tests?\.|IT\.java"
)
# An agent's tools read no larger file whole, and leave out bundles.
_LARGEST = 1_000_000
_BUNDLE = re.compile(r"\.min\.|\.map$|\.svg$")


def files_of(application: str) -> dict[str, str]:
    """The text of each file by its path. Tests are left out, since their passwords are meant to look like ones."""
    root = _fetched(*application.split())
    files = {path.relative_to(root).as_posix(): text for path, text in texts_under(root) if len(text) <= _LARGEST}
    return {path: text for path, text in files.items() if not _TEST.search(path) and not _BUNDLE.search(path)}


def _fetched(registry: str, name: str, version: str, part: str = "") -> Path:
    target = FOLDER / re.sub(r"[^\w.-]", "_", f"{name}-{version}-{part}")
    if not target.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=FOLDER) as folder:
            subprocess.run(_download(registry, name, version), cwd=folder, check=True, stdout=subprocess.DEVNULL)
            archives = [path for path in Path(folder).iterdir() if re.search(r"\.(?:tgz|tar\.\w+)$", path.name)]
            with tarfile.open(max(archives, key=lambda path: path.stat().st_size)) as archive:
                wanted = (member for member in archive if member.isfile() and f"/{part}/" in f"//{member.name}")
                archive.extractall(Path(folder, "files"), wanted)
            top = list(Path(folder, "files").iterdir())
            (top[0] if len(top) == 1 else Path(folder, "files")).rename(target)
    return target


def _download(registry: str, name: str, version: str) -> list[str]:
    if registry == "npm":
        return ["npm", "pack", "--silent", f"{name}@{version}"]
    return [*_apt_get(), "source", "--download-only", "--only-source", f"{name}={version}"]


@cache
def _apt_get() -> list[str]:
    """Asks the machine's Debian mirror, with lists of its own, so that the machine's stay as they are."""
    mirrors = ["apt-get", "indextargets", "--no-release-info", "--format", _SOURCES, "Release: bookworm"]
    if not (sources := subprocess.check_output(mirrors, text=True).splitlines()):
        raise SystemExit("Fetching the applications needs Debian 12 (bookworm) among apt's sources.")
    folder = FOLDER / "apt"
    (folder / "partial").mkdir(parents=True, exist_ok=True)
    (FOLDER / "sources.list").write_text(sources[0] + "\n")
    settings = {"Etc::SourceList": FOLDER / "sources.list", "Etc::SourceParts": "-", "State::Lists": folder}
    command = ["apt-get", "-qq", *(f"-oDir::{name}={value}" for name, value in {**settings, "Cache": FOLDER}.items())]
    subprocess.run([*command, "update"], check=True)
    return command
