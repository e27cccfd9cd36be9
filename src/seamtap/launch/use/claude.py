"""`--use` for Claude Code."""

from typing import Any

from seamtap.config.providers import STAND_IN_KEY
from seamtap.launch import options
from seamtap.launch.harnesses import claude_settings
from seamtap.launch.plan import Plan
from seamtap.launch.use.model import UsedModel
from seamtap.wire.origins import ANTHROPIC

_MODELS = ("ANTHROPIC_MODEL", *(f"ANTHROPIC_DEFAULT_{alias}_MODEL" for alias in ("FABLE", "OPUS", "SONNET", "HAIKU")))
_LOGINS = (
    *("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_FEDERATION_RULE_ID", "ANTHROPIC_PROFILE", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("CLAUDE_CODE_OAUTH_TOKEN_FILE_DESCRIPTOR", "CLAUDE_CODE_API_KEY_FILE_DESCRIPTOR"),
)
_SMALLEST_COMPACT_WINDOW = 100_000  # that Claude Code accepts


def variables(plan: Plan, use: UsedModel, env: dict[str, str], settings: dict[str, Any]) -> dict[str, str]:
    """Returns what Claude Code needs. `env` holds the variables as it sees them, and `settings` its settings."""
    options.remove(plan.args, "--model")
    is_one_shot = not options.flags_in(plan.args).isdisjoint({"-p", "--print"})
    is_own = use.is_served_at(env.get("ANTHROPIC_BASE_URL") or ANTHROPIC, "anthropic")
    ours = dict.fromkeys(_MODELS, use.model)
    if _has_login(plan, env, settings, takes_any_key=is_one_shot or (is_own and use.lacks_key)):
        use.keeps_login = is_own
    else:
        ours["ANTHROPIC_AUTH_TOKEN"] = STAND_IN_KEY  # unlike a key, it needs no approval
        if env.get("ANTHROPIC_API_KEY"):
            ours["ANTHROPIC_API_KEY"] = ""
    if not (is_one_shot or settings.get("hasCompletedOnboarding")):
        ours["IS_DEMO"] = "1"  # skips the first-run screens. The question whether to trust the folder stays
    if use.keeps_login and use.limits.vendor == "anthropic":  # it knows these, and what the user's plan allows
        return ours
    ours["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = env.get("CLAUDE_CODE_MAX_OUTPUT_TOKENS") or str(use.max_output)
    if window := use.limits.context_window:
        ours["CLAUDE_CODE_MAX_CONTEXT_TOKENS"] = str(window)  # counts only for a name that it does not know
        if use.limits.vendor == "anthropic" and "CLAUDE_CODE_AUTO_COMPACT_WINDOW" not in env:
            ours["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = str(max(window, _SMALLEST_COMPACT_WINDOW))
    return ours


def _has_login(plan: Plan, env: dict[str, str], settings: dict[str, Any], takes_any_key: bool) -> bool:
    """A login may rest in the system's keychain, but its account is always named in .claude.json."""
    answers = settings.get("customApiKeyResponses")
    approved = answers.get("approved") or () if isinstance(answers, dict) else ()
    key = env.get("ANTHROPIC_API_KEY", "")
    return (
        any(map(env.get, _LOGINS))
        or any(map(settings.get, ("oauthAccount", "primaryApiKey", "apiKeyHelper")))
        or claude_settings.has_saved_login(plan.env)
        or (bool(key) and (takes_any_key or key[-20:] in approved))
    )
