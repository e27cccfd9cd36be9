"""`--use` for any other program. The vendors' SDKs do not start without a key."""

from seamtap.config.providers import STAND_IN_KEY, FormatName
from seamtap.launch.plan import Plan
from seamtap.launch.use.model import UsedModel
from seamtap.wire.origins import ANTHROPIC, GEMINI, OPENAI

# Each SDK's base URL, its default, its formats, and the variables that it takes a key from.
_SDKS: list[tuple[str, str, tuple[FormatName, ...], tuple[str, ...]]] = [
    ("ANTHROPIC_BASE_URL", ANTHROPIC, ("anthropic",), ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")),
    ("OPENAI_BASE_URL", OPENAI, ("chat", "responses"), ("OPENAI_API_KEY",)),
    ("GOOGLE_GEMINI_BASE_URL", GEMINI, ("gemini",), ("GEMINI_API_KEY", "GOOGLE_API_KEY")),
]


def prepare(plan: Plan, use: UsedModel) -> None:
    for base_url, vendor, formats, keys in _SDKS:
        if not any(map(plan.env.get, keys)):
            plan.set(keys[0], STAND_IN_KEY)
        elif any(use.is_served_at(plan.env.get(base_url) or vendor, format) for format in formats):
            use.keeps_login = True
