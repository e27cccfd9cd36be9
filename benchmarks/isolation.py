"""Keeps each peer in an environment of its own, and everything that is measured off the network."""

import shutil
import subprocess
import sys
from pathlib import Path

PEERS = Path(__file__).parents[1] / ".tools" / "peers"
_PEER_PYTHON = ">=3.12,<3.14"  # mitmproxy needs 3.12


def install(name: str, requirement: str) -> None:
    folder = PEERS / name
    stamp = folder / "requirement.txt"
    if stamp.exists() and stamp.read_text() == requirement:
        return
    print(f"Installing {requirement} in {folder}", file=sys.stderr)
    uv = [sys.executable, "-m", "uv", "--quiet"]
    subprocess.run([*uv, "venv", "--clear", "--no-project", "--python", _find_python(), folder], check=True)
    # The peers run with a fresh home each time; compiling now keeps that cost out of their launch delay.
    subprocess.run([*uv, "pip", "install", "--compile-bytecode", "--python", folder, requirement], check=True)
    stamp.write_text(requirement)


def loopback_only_prefix() -> list[str]:
    """Words that run the command after them with no network but loopback; none where the system cannot."""
    prefix = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"], capture_output=True).returncode == 0
    return prefix if works else []


def _find_python() -> str:
    """uv searches PATH and can fetch a Python, but does not see the versions that pyenv has not activated."""
    if shutil.which("pyenv"):
        root = subprocess.run(["pyenv", "root"], capture_output=True, text=True).stdout.strip()
        if found := sorted(Path(root).glob("versions/3.1[23].*/bin/python")):
            return str(found[0])
    return _PEER_PYTHON
