"""What `cloak status` says. It names no private value, and makes no file."""

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.cloakpipe import CloakPipe, CloakPipeError
from seamtap.store.vault import Vault


def status_text(privacy: Privacy, is_on: bool) -> str:
    """Blocking: it asks the CloakPipe server, if there is one."""
    own = [
        f"{len(items)} {name}"
        for name, items in (("term(s)", privacy.terms), ("pattern(s)", privacy.patterns))
        if items
    ]
    rows = {
        "cloaking": "on" if is_on else 'off (turn it on with --cloak, or "enabled" under "privacy")',
        "strict": _switch(privacy.strict),
        "detectors": ", ".join([*privacy.kinds, *own]) or "none",
        "CloakPipe": _server(privacy),
        "allowed": f"{len(privacy.allow)} value(s)",
        "tool definitions": "every detector" if privacy.tool_definitions else "vendor tokens and known values",
        "thinking": _switch(privacy.thinking),
        "audit": _switch(privacy.audit),
        "never restored in": ", ".join(privacy.never_restore_in) or "no tool",
        "vault": _vault(),
    }
    return "\n".join(f"{name + ':':19}{value}" for name, value in rows.items())


def _switch(is_on: bool) -> str:
    return "on" if is_on else "off"


def _server(privacy: Privacy) -> str:
    if not privacy.cloakpipe:
        return "not set"
    server = CloakPipe(privacy.cloakpipe)
    try:
        server.probe()
    except CloakPipeError as error:
        return f"unreachable, so calls {'are refused' if privacy.strict else 'go on without it'}: {error}"
    return f"reachable at {server.name}"


def _vault() -> str:
    vault = Vault()
    if not vault.path.exists():
        return "empty"
    try:
        contents = vault.read()
    except UserError as error:
        return f"unusable, so cloaked calls are refused: {error}"
    return f"{len(contents.known.keys() | contents.added.keys())} value(s), {len(contents.added)} of them added by you"
