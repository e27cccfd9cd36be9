"""Encryption at rest, and keyed hashes, for pins and the vault."""

import hmac
import os
from contextlib import suppress
from hashlib import blake2s
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from seamtap.home import state_dir, write_private
from seamtap.store.database import StoreError, explained

_NONCE = 12


class Keys:
    """The keys of one purpose, all derived from the user's one secret."""

    def __init__(self, secret: bytes, purpose: str, path: Path | None = None) -> None:
        self._path = path
        self._cipher = AESGCM(hmac.digest(secret, f"{purpose} cipher".encode(), "sha256"))
        self._hash_key = hmac.digest(secret, f"{purpose} hash".encode(), "sha256")

    def hash(self, data: bytes) -> bytes:
        return hmac.digest(self._hash_key, data, "sha256")

    def number(self, number: int) -> int:
        """Hashes one 64-bit number to a 48-bit one, several times as fast as `hash`."""
        return int.from_bytes(blake2s(number.to_bytes(8), key=self._hash_key, digest_size=6).digest())

    def encrypt(self, data: bytes) -> bytes:
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, data, None)

    def decrypt(self, encrypted: bytes) -> bytes:
        try:
            return self._cipher.decrypt(encrypted[:_NONCE], encrypted[_NONCE:], None)
        except (InvalidTag, ValueError):
            advice = f"Restore SEAMTAP_KEY or {key_path()}" + (f", or move {self._path} aside" if self._path else "")
            raise StoreError(f"the key cannot decrypt the stored data. {advice}.") from None


def key_path() -> Path:
    return state_dir() / "key"


def vault_path() -> Path:
    return state_dir() / "vault.db"


def masked_path() -> Path:
    """A second vault, of the secrets that the record has masked."""
    return state_dir() / "masked.db"


def load_keys(purpose: str, opens: Path | None = None) -> Keys:
    """Loads from $SEAMTAP_KEY, else from a file that is made on first use. Call it before making the vault."""
    if secret := os.environ.get("SEAMTAP_KEY"):
        return Keys(os.fsencode(secret), purpose, opens)
    path = key_path()
    with explained(path):
        if not path.exists() and not vault_path().exists():
            _make_key(path)
        if not path.exists() or not (stored := path.read_bytes().strip()):
            raise StoreError(
                f"the key of the vault is missing. Restore {path} or set SEAMTAP_KEY, "
                f"or move {vault_path()} aside to start a new vault."
            )
    return Keys(stored, purpose, opens)


def _make_key(path: Path) -> None:
    """Creates the key file. Of instances that start together, one wins, and none ever sees half a key."""
    draft = path.with_name(f".key.{os.urandom(4).hex()}")
    write_private(draft, os.urandom(32).hex().encode() + b"\n")
    try:
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        with suppress(FileExistsError):
            os.link(draft, path)
    finally:
        draft.unlink()
