"""Gemini CLI: one variable for an API key, and another for a Google login."""

import os
import sys

from seamtap.launch import options
from seamtap.launch.gemini_settings import GeminiSettings
from seamtap.launch.plan import NETWORK, Bypass, Plan

_API, _LOGIN = "GOOGLE_GEMINI_BASE_URL", "CODE_ASSIST_ENDPOINT"
_LOGIN_VENDOR = "https://cloudcode-pa.googleapis.com"
_AUTH_OVERRIDE = "GEMINI_CLI_AUTH_OVERRIDE"
_ERRANDS = {
    *("extension", "extensions", "gemma", "hook", "hooks", "mcp", "skill", "skills"),
    *("--delete-session", "--list-extensions", "--list-sessions"),
}


def prepare(plan: Plan) -> None:
    if options.is_errand(plan.args, _ERRANDS):
        plan.calls_models = False
        return
    flags, settings = options.flags_in(plan.args), GeminiSettings(plan.args, plan.env)
    env = _as_gemini_sees(plan, settings)
    if settings.is_trusted:
        plan.tap_env = {name: value for name, value in env.items() if name in NETWORK and name not in plan.env}
    elif ignored := sorted({_API, _LOGIN} & settings.dotenv.keys() - plan.env.keys()):
        plan.cautions.append(
            f"Gemini CLI does not trust this folder, so the {ignored[0]} in its .env file is not used. "
            "If you trust the folder now, start again."
        )
    plan.skip_company_proxy(env)
    _point(plan, settings, can_ask=os.isatty(0) and flags.isdisjoint({"-p", "--prompt"}))

    if _login(settings, env) == "vertex-ai":
        plan.bypasses.append(Bypass("Gemini CLI is signed in to Vertex AI", "Choose another login with /auth."))
    sandbox = env.get("GEMINI_SANDBOX") or not flags.isdisjoint({"-s", "--sandbox"}) or settings.get("tools.sandbox")
    sandbox = sandbox.get("enabled") if isinstance(sandbox, dict) else sandbox
    on_this_network = ["none", "false", "0", "sandbox-exec", *["true", "1"] * (sys.platform == "darwin")]
    if str(sandbox).lower() not in on_this_network:
        cause = "Gemini CLI's sandbox is a container, which cannot reach this machine's loopback"
        plan.bypasses.append(Bypass(cause, "Set GEMINI_SANDBOX=false, or run seamtap inside the container."))


def point_from_a_shell(plan: Plan) -> None:
    _point(plan, GeminiSettings([], plan.env), can_ask=False)


def _point(plan: Plan, settings: GeminiSettings, can_ask: bool) -> None:
    env = _as_gemini_sees(plan, settings)
    # Where no login is saved, a base URL makes Gemini CLI pick one called `gateway`, and then reject it.
    if not (can_ask or settings.get("security.auth.selectedType")) and (login := _login(settings, env)):
        plan.set(_AUTH_OVERRIDE, login, instead_of=plan.env.get(_AUTH_OVERRIDE))
    plan.point(_API, "gemini", env.get(_API))
    plan.point(_LOGIN, "gemini-login", env.get(_LOGIN) or _LOGIN_VENDOR)


def _as_gemini_sees(plan: Plan, settings: GeminiSettings) -> dict[str, str]:
    taken = {name: value for name, value in settings.dotenv.items() if settings.is_trusted or name == "GEMINI_API_KEY"}
    return taken | plan.env


def _login(settings: GeminiSettings, env: dict[str, str]) -> str | None:
    implied = {
        "oauth-personal": env.get("GOOGLE_GENAI_USE_GCA") == "true",
        "vertex-ai": env.get("GOOGLE_GENAI_USE_VERTEXAI") == "true",
        "gemini-api-key": bool(env.get("GEMINI_API_KEY")),
        "compute-default-credentials": "true" in (env.get("CLOUD_SHELL"), env.get("GEMINI_CLI_USE_COMPUTE_ADC")),
    }
    chosen: str | None = env.get(_AUTH_OVERRIDE) or settings.get("security.auth.selectedType")
    return chosen or next((login for login, is_implied in implied.items() if is_implied), None)
