"""`--use` for Gemini CLI."""

import re

from seamtap.config.providers import STAND_IN_KEY
from seamtap.launch import options
from seamtap.launch.harnesses.gemini_settings import GeminiSettings
from seamtap.launch.plan import EXTENSION, Plan
from seamtap.launch.use.model import UsedModel
from seamtap.wire.origins import CODE_ASSIST, GEMINI

_KEY, _WITH_KEY = "GEMINI_API_KEY", "gemini-api-key"
_ASSUMED_WINDOW = 1_048_576  # of every model


def variables(
    plan: Plan, use: UsedModel, login: str | None, env: dict[str, str], files: GeminiSettings
) -> dict[str, str]:
    """Returns what Gemini CLI needs. It would choose `login`, and sees the variables `env`."""
    options.remove(plan.args, "--model", "-m")
    ours = {"GEMINI_MODEL": re.sub(r"[^\w.-]", "-", use.model)}  # it becomes a part of the path
    if login == "oauth-personal" and not (files.has_google_login() or env.get("GOOGLE_CLOUD_ACCESS_TOKEN")):
        login = None
    if login in (None, _WITH_KEY, "gateway"):
        is_own = use.is_served_at(env.get("GOOGLE_GEMINI_BASE_URL") or GEMINI, "gemini")
        may_have_saved_key = login == _WITH_KEY and use.lacks_key  # /auth puts one in the system's keychain
        use.keeps_login = is_own and (bool(env.get(_KEY)) or may_have_saved_key)
        if not (env.get(_KEY) or use.keeps_login):
            ours[_KEY] = STAND_IN_KEY
        if not login or not files.get("security.auth.selectedType"):
            ours["GEMINI_CLI_AUTH_OVERRIDE"] = _WITH_KEY
    elif login != "vertex-ai":
        use.keeps_login = use.is_served_at(env.get("CODE_ASSIST_ENDPOINT") or CODE_ASSIST, "gemini")
    if (window := use.limits.context_window) and window != _ASSUMED_WINDOW:
        preload = f"--import={(EXTENSION / 'gemini_window.mjs').as_uri()}?tokens={window}"
        ours["NODE_OPTIONS"] = f"{plan.env.get('NODE_OPTIONS', '')} {preload}".strip()
    return ours
