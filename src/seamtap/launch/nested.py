"""What every launch sets, so that a harness that is started from another's shell is tapped too."""

import json
import os
from pathlib import Path

from seamtap.launch.harnesses import gemini, opencode
from seamtap.launch.plan import CONTROL, Plan


def point_other_harnesses(plan: Plan) -> None:
    """Sets the variables of each harness that has some. Codex has none, and pi needs its extension installed."""
    if not plan.has_set("ANTHROPIC_BASE_URL"):
        plan.point("ANTHROPIC_BASE_URL", "anthropic", plan.env.get("ANTHROPIC_BASE_URL"))
    if not plan.has_set("GOOGLE_GEMINI_BASE_URL"):
        gemini.point_from_a_shell(plan)
    if not plan.has_set("OPENCODE_CONFIG_CONTENT"):
        opencode.point(plan, only_with_plugin=plan.cloaks)
    control = {"url": plan.url, "token": plan.token, "cloak": plan.cloak, "cloaks": plan.cloaks} | plan.control
    plan.set(CONTROL, json.dumps(control | {"mustTapAll": plan.harness == "opencode" and plan.must_tap_all}))
    plan.exempt_loopback(plan.env)


def pass_on_use(plan: Plan, config_file: Path | None) -> None:
    if plan.use:
        plan.control |= {"use": plan.use.name, "config": config_file and os.path.abspath(config_file)}


def inherited_use(config_file: Path | None) -> tuple[str | None, Path | None]:
    """Returns the --use of the run whose agent started this one, and the --config that may define its provider."""
    outer = json.loads(os.environ.get(CONTROL) or "{}")
    return outer.get("use"), config_file or (Path(outer["config"]) if outer.get("config") else None)
