"""How config files add up: the user's own, then the project's from its root down."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from seamtap.config.loaded import ConfigFile, LoadedRule
from seamtap.config.privacy import merge_privacy
from seamtap.config.rules import Rule


def merge_settings(outer: dict[str, Any], inner: dict[str, Any]) -> dict[str, Any]:
    """Fills the gaps of a file from the one before it. Rules stay with their own file."""
    merged = outer | {"rules": [], "inheritRules": True} | inner
    merged["privacy"] = merge_privacy(outer.get("privacy", {}), inner.get("privacy", {}))
    for key in ("prices", "credentials", "providers"):
        own = inner.get(key, {})  # first, since the first entry that fits is used
        merged[key] = own | {name: entry for name, entry in outer.get(key, {}).items() if name not in own}
    return merged


def rules_in_force(files: Sequence[ConfigFile]) -> tuple[LoadedRule, ...]:
    rules: list[LoadedRule] = []
    for file in files:
        if file.kind == "named" or not file.config.inherit_rules:
            rules = []
        elif any(rule.routes for rule in file.config.rules):
            rules = [replace(each, may_route=False) for each in rules]
        inherited = {rule_identity(each.rule, each.file.folder): each for each in rules}
        for index, rule in enumerate(file.config.rules):
            twin = inherited.get(rule_identity(rule, file.folder)) if inherited else None
            if twin and not twin.may_route and rule.routes:
                rules = [each for each in rules if each is not twin]
            elif twin:
                continue
            name = rule.name or f"rules[{index}]" + ("" if file is files[-1] else f" of {file.path}")
            rules.append(LoadedRule(rule, name, file))
    return tuple(rules)


def rule_identity(rule: Rule, folder: Path) -> object:
    """Returns a key that is equal for rules that do the same. `./hooks.py` is another hook in each folder."""
    from seamtap.config.hook_files import named_paths

    named = (path for hook in rule.hooks for path in named_paths(hook, folder) if os.path.isfile(path))
    return msgspec.json.encode(replace(rule, name=None), order="sorted"), *map(os.path.realpath, named)
