"""`seamtap cloak allow` and `forget`, which weaken protection, and so do not run in an agent's shell."""

from seamtap.cli.commands.cloak.input import read_typed
from seamtap.cli.output.terminal import notice
from seamtap.errors import UserError
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.privacy.placeholders import LOOKALIKE_KIND, as_issued
from seamtap.privacy.spellings import decoded
from seamtap.privacy.vault_search import VaultSearch
from seamtap.store.crypto import masked_path, vault_path
from seamtap.store.vault import Entry, Original


def allow(placeholders: list[str]) -> int:
    """Allows all of them or none."""
    refuse_in_agent_shell("cloak allow")
    known = VaultSearch(vault_path())
    originals = [_original(known, as_issued(name), number) for number, name in enumerate(placeholders, 1)]
    entries = {entry.value: Entry(entry.value, entry.kind, allowed=True) for _, entry in originals}
    known.learn(entries.values())
    known.save()
    print(f"Allowed {len(entries)} value(s). New messages show them from the next call on, in running sessions too.")
    if parts := sum(each.value != entry.value for each, entry in originals):
        notice(f"{parts} of the placeholders stood for a piece or another spelling, and the whole value is allowed.")
    return 0


def forget(everything: bool) -> int:
    refuse_in_agent_shell("cloak forget")
    values = set() if everything else set(filter(None, map(str.strip, read_typed().split("\n"))))
    if not (everything or values):
        raise UserError("no value on stdin. Pipe in one per line, or empty the vault with --all.")
    forgotten: set[str] = set()
    for known in (VaultSearch(vault_path()), VaultSearch(masked_path())):
        if known.catch_up().epoch:
            with known.vault.writing() as vault:
                if everything:
                    forgotten.update(each.value for each in vault.entries_since(0))
                    vault.forget_all()
                elif held := set(filter(vault.entry, values)):
                    forgotten |= held
                    vault.forget(held.union(*map(decoded, held)))
            known.vault.erase_deleted()
    print(f"Forgot {len(forgotten)} value(s).")
    if forgotten:
        notice("a detector may find a value again. `seamtap cloak allow` keeps one visible.")
    return 0


def _original(known: VaultSearch, name: str, number: int) -> tuple[Original, Entry]:
    """Looks up a placeholder. Its errors do not repeat the argument, which may be a value."""
    original = entry = None
    if known.catch_up().epoch and name.isascii():
        with known.vault.reading() as vault:
            original, entry = vault.original(name), vault.entry_of(name)
    if original is None:
        raise UserError(f"argument {number} is not a placeholder in the vault. `seamtap cloak list` prints them.")
    if original.kind == LOOKALIKE_KIND:
        raise UserError(f"{name} stands for text that looks like a placeholder, which must always be replaced.")
    return original, entry or Entry(original.value, original.kind)
