"""What every launch sets, so that a harness that is started from another's shell is tapped too."""

import json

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
    control = {"url": plan.url, "token": plan.token, "cloak": plan.cloak, "cloaks": plan.cloaks}
    plan.set(CONTROL, json.dumps(control | {"mustTapAll": plan.harness == "opencode" and plan.must_tap_all}))
    plan.exempt_loopback(plan.env)
