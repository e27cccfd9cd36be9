"""Remembering that a conversation was cloaked, so that resuming it without --cloak sends no real value.

These facts never expire. Each is stored under every name by which a later call may be recognised. Outside pins.db, a
file lists random tokens that are stored with them: where a token is missing, facts have been lost, as when pins.db was
moved aside or the key is another.
"""

import os
from concurrent.futures import Future
from contextlib import suppress

from seamtap.home import append_private, state_dir
from seamtap.pins.conversation import Conversation
from seamtap.pins.store import PinStore
from seamtap.store.pins import changes_flag_path, pins_path

_YES, _NO = b"1", b"0"

Saving = list[Future[bool]]


class CloakHistory:
    """Safe for several threads."""

    def __init__(self, store: PinStore) -> None:
        self._store = store
        self._tokens = state_dir() / "cloaked"
        self._has_token = self._has_failed = False
        if store.is_stored and changes_flag_path().exists() and not pins_path().exists():
            self._add_token()  # and store none, so that the loss still shows once there is a new pins.db

    def may_know_any(self) -> bool:
        return self._store.has_changes() or (self._store.is_stored and os.path.exists(self._tokens))

    def was_cloaked(self, conversation: Conversation | None, session: str | None, state: str | None) -> bool | None:
        """Tells whether an earlier call of it was cloaked. Returns None where seamtap cannot tell."""
        if not self.may_know_any():
            return False
        facts = [self._store.get_fact(name) for name in _own_names(conversation, session, state)]
        if _YES in facts or _NO in facts:
            return _YES in facts
        is_unknown = bool(conversation and conversation.name and not conversation.is_known)
        if conversation and is_unknown:
            facts += [self._store.get_fact(name) for name in _loose_names(conversation)]
        if _YES in facts:
            return True
        has_past = is_unknown or bool(state) or bool(conversation and conversation.has_compaction)
        is_in_doubt = None in facts or not self._store.is_readable() or (has_past and self._has_lost_facts())
        return None if is_in_doubt and self._store.is_stored and _has_vault() else False

    def note(self, cloaks: bool, conversation: Conversation | None, session: str | None, state: str | None) -> Saving:
        names = _own_names(conversation, session, state)
        if cloaks and conversation and conversation.name:
            names += _loose_names(conversation)
        saving = [self._store.set_fact(name, _YES if cloaks else _NO, forever=True) for name in names]
        if cloaks and self._store.is_stored and not self._has_token:
            self._has_token = True
            saving += [] if self._read_tokens() else [self._store_token()]
        for each in filter(None, saving):
            each.add_done_callback(self._after_saving)
        return list(filter(None, saving))

    def _after_saving(self, saving: Future[bool]) -> None:
        """Queues a token behind facts that could not be stored, so that it is missing for as long as they are."""
        had_failed, self._has_failed = self._has_failed, not saving.result()
        if self._has_failed and not had_failed:
            with suppress(RuntimeError):  # the store is closed, so the token stays missing
                self._store_token()

    def _has_lost_facts(self) -> bool:
        return any(self._store.get_fact(b"token %b" % token) != _YES for token in self._read_tokens())

    def _store_token(self) -> Future[bool] | None:
        return self._store.set_fact(b"token %b" % self._add_token(), _YES, forever=True)

    def _add_token(self) -> bytes:
        token = os.urandom(8).hex().encode()
        with suppress(OSError):  # then the vault cannot be written either, and cloaked calls are refused
            append_private(self._tokens, token + b"\n")
        return token

    def _read_tokens(self) -> list[bytes]:
        try:
            return self._tokens.read_bytes().split()
        except FileNotFoundError:
            return []


def _has_vault() -> bool:
    from seamtap.store.crypto import vault_path

    return vault_path().exists()


def _own_names(conversation: Conversation | None, session: str | None, state: str | None) -> list[bytes]:
    """Lists names that no other project's call has. The session's carries the fact past a compaction."""
    names = [f"{topic} {name}" for topic, name in (("cloaked", state), ("cloaked session", session)) if name]
    keys = [name.encode(errors="replace") for name in names]
    if conversation and conversation.name:
        keys.append(b"cloaked %b in %b" % (conversation.name, conversation.project))
    return keys


def _loose_names(conversation: Conversation) -> list[bytes]:
    """Lists names that also match a history resumed in another folder, or with a new opening message."""
    name = conversation.name or b""
    return [b"cloaked %b" % name, b"cloaked answer %b in %b" % (conversation.first_answer, conversation.project)]
