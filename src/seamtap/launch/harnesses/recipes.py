"""Picks the recipe for a command. Each is a module with `prepare(plan)`, imported only when it is needed."""

import os
from importlib import import_module

from seamtap.launch.nested import point_other_harnesses
from seamtap.launch.plan import Plan

_RECIPES = {name: name for name in ("claude", "codex", "pi", "gemini", "opencode")} | {"claude-code": "claude"}
# Claude Code's own installer names the program after its version, in this folder.
_CLAUDE_VERSIONS = os.path.join("claude", "versions")


def prepare_launch(plan: Plan) -> Plan:
    plan.harness = recipe_for(plan.program)
    import_module(f"seamtap.launch.harnesses.{plan.harness}").prepare(plan)
    if plan.calls_models:
        point_other_harnesses(plan)
    return plan


def recipe_for(program: str) -> str:
    folder, name = os.path.split(program)
    if folder.endswith(_CLAUDE_VERSIONS):
        return "claude"
    stem, extension = os.path.splitext(name.lower())
    return _RECIPES.get(stem, "other") if extension in ("", ".exe", ".cmd", ".js") else "other"
