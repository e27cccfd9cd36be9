"""What `cloak status` says. It names no private value, and makes no file."""

from collections import Counter

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.cloakpipe import CloakPipe, CloakPipeError
from seamtap.privacy.vault_search import search_of
from seamtap.store.crypto import vault_path


def status_text(privacy: Privacy, is_on: bool) -> str:
    """Describes the privacy settings. It blocks while it probes the CloakPipe server, if there is one."""
    counts = {"term(s)": len(privacy.terms), "pattern(s)": len(privacy.patterns)}
    own = [f"{count} {name}" for name, count in counts.items() if count]
    rows = {
        "cloaking": "on" if is_on else 'off (turn it on with --cloak, or "enabled" under "privacy")',
        "strict": "on" if privacy.strict else "off",
        "detectors": ", ".join([*privacy.kinds, *own]) or "none",
        "CloakPipe": _server(privacy),
        "allowed": f"{len(privacy.allow)} value(s)",
        "tool definitions": "every detector" if privacy.tool_definitions else "vendor tokens and known values",
        "thinking": "on" if privacy.thinking else "off",
        "audit": "on" if privacy.audit else "off",
        "never restored in": ", ".join(["web tools", *privacy.never_restore_in]),
        "also restored in": ", ".join(privacy.restore_in) or "no public place",
        "vault": _vault(),
    }
    return "\n".join(f"{name + ':':19}{value}" for name, value in rows.items())


def _server(privacy: Privacy) -> str:
    if not privacy.cloakpipe:
        return "not set"
    server = CloakPipe(privacy.cloakpipe)
    try:
        server.probe()
    except CloakPipeError as error:
        return f"unreachable, so calls {'are refused' if privacy.strict else 'continue without it'}: {error}"
    return f"reachable at {server.name}"


def _vault() -> str:
    known, held = search_of(vault_path()), Counter[str]()
    try:
        if not known.catch_up().epoch:
            return "empty"
        with known.vault.reading() as vault:
            held.update("allowed" if each.allowed else "added" if each.added else "" for each in vault.entries_since(0))
    except UserError as error:
        return f"unusable, so cloaked calls are refused: {error}"
    return f"{held.total()} value(s), {held['added']} of them added and {held['allowed']} allowed by you"
