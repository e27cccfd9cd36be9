"""The keys of `privacy`."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from msgspec import Meta, field
from msgspec.structs import replace

from seamtap.config.section import Section, Url, Words
from seamtap.config.urls import URL_PATTERN
from seamtap.errors import UserError

Kind = Literal["secret", "email", "phone", "card", "iban", "ssn", "ip", "user"]
KindName = Annotated[str, Meta(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,31}$", examples=["ticket"])]

_USUAL_KINDS: tuple[Kind, ...] = ("secret", "email", "phone", "card", "iban", "ssn")
_SWITCHES = {
    "PI_CLOAKPIPE_STRICT": "strict",
    "PI_CLOAKPIPE_TRANSFORM_TOOL_DEFINITIONS": "tool_definitions",
    "PI_CLOAKPIPE_TRANSFORM_THINKING": "thinking",
    "PI_CLOAKPIPE_AUDIT": "audit",
}
_ON, _OFF = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


class Privacy(Section, frozen=True):
    """What the provider must not see."""

    enabled: Annotated[bool, Meta(description="Cloak, as with --cloak.")] = False
    strict: Annotated[bool, Meta(description="Refuse calls while the CloakPipe server cannot be reached.")] = True
    kinds: list[Kind] = field(default_factory=lambda: list(_USUAL_KINDS))
    terms: Annotated[list[Words], Meta(description="Words of your own to hide.")] = []
    patterns: Annotated[dict[KindName, Words], Meta(description="Regular expressions (RE2) to hide, by name.")] = {}
    allow: Annotated[list[Words], Meta(description="Values that are never hidden.")] = []
    never_restore_in: Annotated[
        list[Words], Meta(description="Tools, by name or glob, that keep placeholders, as web tools do.")
    ] = []
    restore_in: Annotated[
        list[Words], Meta(description="Tools, files and commands, by name or glob, that may publish a real value.")
    ] = []
    tool_definitions: Annotated[bool, Meta(description="Run every detector on tool definitions too.")] = False
    thinking: Annotated[bool, Meta(description="Cloak and restore in unsigned reasoning.")] = False
    audit: Annotated[bool, Meta(description="Record the kinds, counts and places of what was hidden.")] = True
    cloakpipe: Annotated[Url | None, Meta(description="A CloakPipe server, as one more detector.")] = None

    def __post_init__(self) -> None:
        for name, source in self.patterns.items():
            try:
                compile_pattern(source)
            except ValueError as error:
                raise ValueError(f"the pattern `{name}` is not valid: {error}") from None

    @property
    def is_on(self) -> bool:
        return self.enabled or self.cloakpipe is not None


def compile_pattern(source: str) -> Any:
    import re2

    options = re2.Options()
    options.log_errors = False
    options.max_mem = 64 << 20
    try:
        return re2.compile(source.encode("utf-8", "surrogatepass"), options)
    except re2.error as error:
        cause = error.args[0].decode("utf-8", "replace").partition(":")[0]  # the rest quotes the pattern
        raise ValueError(f"{cause}. Write it in RE2's syntax, which has no lookaround or backreferences") from None


def merge_privacy(own: dict[str, Any], project: dict[str, Any]) -> dict[str, Any]:
    """Merges key by key and joins lists, so that a project's file cannot weaken the user's by omission."""
    if own:
        own = {"kinds": list(_USUAL_KINDS)} | own
    merged = own | project
    for key in own.keys() & project.keys():
        if isinstance(own[key], list):
            merged[key] = list(dict.fromkeys(own[key] + project[key]))
        elif isinstance(own[key], dict):
            merged[key] = own[key] | project[key]
    return merged


def with_variables(privacy: Privacy, environ: Mapping[str, str]) -> Privacy:
    """Applies pi-cloakpipe's environment variables, which override the file."""
    changes: dict[str, Any] = {}
    for variable, key in _SWITCHES.items():
        if word := environ.get(variable, "").strip().lower():
            if word not in _ON + _OFF:
                raise UserError(f"{variable} has an invalid value. Set it to 1 or 0.")
            changes[key] = word in _ON
    if url := environ.get("CLOAKPIPE_BASE_URL", "").strip():
        if not re.fullmatch(URL_PATTERN, url):
            raise UserError("CLOAKPIPE_BASE_URL is not a valid URL. Use one such as http://127.0.0.1:3100/v1.")
        changes["cloakpipe"] = url
    return replace(privacy, **changes)
