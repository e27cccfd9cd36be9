"""What can be told of rules before any call: whether they match, their hooks start, and their targets fit."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from msgspec.structs import asdict

from seamtap.config.loaded import LoadedConfig, LoadedRule
from seamtap.config.providers import key_of, resolve
from seamtap.config.rules import Credential, Match, Rule
from seamtap.errors import UserError
from seamtap.rules.hooks.transports import Hooks, label_of
from seamtap.rules.matching import Stages, matches
from seamtap.rules.outcomes import HookError
from seamtap.rules.routing import format_objection
from seamtap.scope import Scope
from seamtap.store.reader import CallKind, read_calls
from seamtap.wire.formats.registry import FORMATS

_MOST_LISTED = 8


@dataclass(frozen=True, slots=True)
class Finding:
    rule: int | None  # its position among the rules in force
    text: str
    is_fault: bool = False


async def review(scope: Scope, untrusted: set[Path]) -> list[Finding]:
    """Tries no hook of the files in `untrusted`."""
    loaded = scope.loaded
    findings, hooks = list(_unmatched(loaded)), Hooks(_post_nothing, scope)
    try:
        for index, each in enumerate(loaded.rules):
            findings += [Finding(index, text) for text in _objections(each.rule) if each.may_route]
            findings += [Finding(index, text, is_fault=True) for text in _unusable_models(each, scope)]
            for matched in Stages([each]).hooks():
                hook = f"{matched.stage} {label_of(matched.operation)}"
                if each.file.path in untrusted:
                    findings.append(Finding(index, f"{hook}: not tried"))
                    continue
                try:
                    await hooks.try_to_start(matched.operation, matched.file)
                    findings.append(Finding(index, f"{hook}: can start"))
                except HookError as error:
                    findings.append(Finding(index, f"{hook}: {error}", is_fault=True))
    finally:
        await hooks.close()
    return findings + [Finding(None, text, is_fault=True) for text in dict.fromkeys(_missing_keys(scope))]


def _missing_keys(scope: Scope) -> Iterator[str]:
    for file in dict.fromkeys(each.file for each in scope.loaded.rules if each.may_route):
        for origin, entry in file.config.credentials.items():
            if isinstance(entry, Credential) and not scope.environ.get(entry.env):
                yield f"credentials: ${entry.env} is not set, so {origin} would get no key"
    for name in scope.config.providers:
        try:
            key_of(resolve(f"{name}/any", scope.config.providers)[0], scope.environ)
        except UserError as error:
            yield f"providers: {name}: {error}"


def _unusable_models(loaded: LoadedRule, scope: Scope) -> Iterator[str]:
    for name in loaded.rule.models if loaded.may_route else ():
        try:
            key_of(resolve(name, loaded.file.config.providers)[0], scope.environ)
        except UserError as error:
            yield f"{name}: {error}"


def _unmatched(loaded: LoadedConfig) -> Iterator[Finding]:
    if not (
        narrow := {index: each.rule.match for index, each in enumerate(loaded.rules) if each.rule.match != Match()}
    ):
        return
    try:
        with read_calls() as reader:
            recorded = reader.callers()
    except UserError as error:
        yield Finding(None, f"The rules were not compared with the record: {error}")
        return
    for index, match in narrow.items():
        if not _matches_any(match, recorded):
            advice = " ".join(_advice(key, value, recorded) for key, value in asdict(match).items() if value)
            yield Finding(index, f"matches nothing in the record{', which is empty' * (not recorded)}. {advice}")


def _advice(key: str, value: str, recorded: list[CallKind]) -> str:
    """Says what the record has instead, if this one test of a `match` is what fails."""
    if _matches_any(Match(**{key: value}), recorded):  # type: ignore[arg-type]
        return ""
    field = Match.__struct_fields__.index(key)  # a kind of call has the same fields
    known = sorted({name for kind in recorded if (name := kind[field])})
    guesses = get_close_matches(value.lower(), known, n=1)
    if key == "model":
        glob = f"*{value.strip('*')}*"
        if _matches_any(Match(model=glob), recorded) or (value.isalpha() and not guesses):
            guesses = [glob]
    listed = ", ".join(known[:_MOST_LISTED]) + ", …" * (len(known) > _MOST_LISTED)
    return (f'Did you mean "{key}": "{guesses[0]}"? ' if guesses else "") + (
        f"Recorded {key}s: {listed}." * bool(known)
    )


def _matches_any(match: Match, recorded: list[CallKind]) -> bool:
    return any(matches(match, *kind) for kind in recorded)


def _objections(rule: Rule) -> Iterator[str]:
    formats = [each for each in FORMATS.values() if rule.match.protocol in (None, each.protocol)]
    for target in rule.targets:
        if objection := format_objection(target, *formats):
            yield f"skipped for some calls: {objection}"


async def _post_nothing(url: str, envelope: bytes) -> tuple[int, bytes]:
    raise HookError("a review sends no envelope")
