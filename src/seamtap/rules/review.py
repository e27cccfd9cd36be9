"""What can be told of rules before any call: whether their hooks start, and whether their targets fit."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from seamtap.config.rules import Credential, Rule, listed
from seamtap.config.schema import Config
from seamtap.rules.hooks import Hooks, label_of
from seamtap.rules.matching import Stages, name_of
from seamtap.rules.outcomes import HookError
from seamtap.rules.routing import format_objection
from seamtap.wire.formats import FORMATS


@dataclass(frozen=True, slots=True)
class Finding:
    rule: str
    text: str
    is_fault: bool = False


async def review(config: Config, folder: Path, may_run: bool) -> list[Finding]:
    findings, hooks = [], Hooks(_post_nothing, lambda _: None)
    try:
        for index, rule in enumerate(config.rules):
            name = name_of(index, rule)
            findings.append(Finding(name, f"valid; for {_calls_of(rule)}"))
            findings += [Finding(name, text) for text in _objections(rule)]
            for ruled in Stages([rule]).hooks() if may_run else ():
                hook = f"{ruled.stage} {label_of(ruled.operation)}"
                try:
                    await hooks.try_to_start(ruled.operation, folder)
                    findings.append(Finding(name, f"{hook}: can start"))
                except HookError as error:
                    findings.append(Finding(name, f"{hook}: {error}", is_fault=True))
    finally:
        await hooks.close()
    for origin, entry in config.credentials.items():
        if isinstance(entry, Credential) and not os.environ.get(entry.env):
            findings.append(Finding("credentials", f"${entry.env} is not set, so {origin} would get no key", True))
    return findings


def _calls_of(rule: Rule) -> str:
    tests = [f"{name} {value}" for name in rule.match.__struct_fields__ if (value := getattr(rule.match, name))]
    return f"calls with {' and '.join(tests)}" if tests else "every call"


def _objections(rule: Rule) -> Iterator[str]:
    routes = [each.set_target for each in listed(rule.on_request)]
    fallbacks = [each.fallback for each in (*listed(rule.on_error), *listed(rule.on_upstream_error))]
    formats = [each for each in FORMATS.values() if rule.match.protocol in (None, each.protocol)]
    for target in dict.fromkeys(filter(None, routes + fallbacks)):
        if objection := format_objection(target, *formats):
            yield f"skipped for some calls: {objection}"


async def _post_nothing(url: str, envelope: bytes) -> tuple[int, bytes]:
    raise HookError("a review sends no envelope")
