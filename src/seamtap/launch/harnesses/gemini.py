"""Gemini CLI: one variable for an API key, one for a Google login, and one for Vertex AI."""

import os
import re
import sys

from seamtap.launch import options
from seamtap.launch.harnesses.gemini_settings import GeminiSettings
from seamtap.launch.plan import NETWORK, Bypass, Plan
from seamtap.server.routes import MULTI_REGIONS, VERTEX, vertex_url
from seamtap.wire.origins import CODE_ASSIST

_API, _LOGIN, _VERTEX = "GOOGLE_GEMINI_BASE_URL", "CODE_ASSIST_ENDPOINT", "GOOGLE_VERTEX_BASE_URL"
# The logins whose calls one of those variables leads to the tap. /auth changes between them in mid-session.
LOGINS = {"oauth-personal", "compute-default-credentials", "cloud-shell", "gemini-api-key", "gateway", "vertex-ai"}
_OWN_VARIABLES = "GEMINI_|GOOGLE_(GE|VERTEX|CLOUD|API)|CODE_ASSIST|CLOUD_SHELL"
_FROM_ANY_FOLDER = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION")
_LOOPBACK_URL = r"https?://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)"
_AUTH_OVERRIDE = "GEMINI_CLI_AUTH_OVERRIDE"
_UTILITY_COMMANDS = {
    *("extension", "extensions", "gemma", "hook", "hooks", "mcp", "skill", "skills"),
    *("--delete-session", "--list-extensions", "--list-sessions"),
}


def prepare(plan: Plan) -> None:
    if options.is_utility_command(plan.args, _UTILITY_COMMANDS):
        plan.calls_models = False
        return
    flags, settings = options.flags_in(plan.args), GeminiSettings(plan.args, plan.env)
    dotenv = settings.dotenv("|".join((_OWN_VARIABLES, *NETWORK)))
    env = _as_gemini_sees(plan, settings, dotenv)
    if settings.is_trusted:
        plan.tap_env = {name: value for name, value in env.items() if name in NETWORK and name not in plan.env}
    elif ignored := sorted({_API, _LOGIN, _VERTEX} & dotenv.keys() - plan.env.keys()):
        plan.warnings.append(
            f"Gemini CLI does not trust this folder, so the {ignored[0]} in its .env file is not used. "
            "If you trust the folder now, start again."
        )
    plan.exempt_loopback(env)
    _point(plan, settings, env, can_ask=os.isatty(0) and flags.isdisjoint({"-p", "--prompt"}))
    _point_vertex(plan, env)
    if plan.use:
        from seamtap.launch.use import gemini as use_gemini

        plan.set_all(use_gemini.variables(plan, plan.use, _login(settings, env), env, settings))

    if (login := _login(settings, env)) and login not in LOGINS:
        cause = f"Gemini CLI's login, {login}, is unknown to seamtap"
        plan.bypasses.append(Bypass(cause, "Choose another with /auth, or update seamtap."))
    router = str(settings.get("experimental.gemmaModelRouter.classifier.host") or "http://localhost")
    if settings.get("experimental.gemmaModelRouter.enabled") and not re.match(_LOOPBACK_URL, router):
        cause = "Gemini CLI's Gemma router shows each prompt to a model on another machine"
        plan.bypasses.append(Bypass(cause, "Turn off experimental.gemmaModelRouter, or run it on this one."))
    sandbox = env.get("GEMINI_SANDBOX") or not flags.isdisjoint({"-s", "--sandbox"}) or settings.get("tools.sandbox")
    sandbox = sandbox.get("enabled") if isinstance(sandbox, dict) else sandbox
    on_this_network = ["none", "false", "0", "sandbox-exec", *["true", "1"] * (sys.platform == "darwin")]
    if str(sandbox).lower() not in on_this_network:
        cause = "Gemini CLI's sandbox is a container, which cannot reach this machine's loopback"
        plan.bypasses.append(Bypass(cause, "Set GEMINI_SANDBOX=false, or run seamtap inside the container."))


def point_from_a_shell(plan: Plan) -> None:
    settings = GeminiSettings([], plan.env)
    env = _as_gemini_sees(plan, settings, settings.dotenv(_OWN_VARIABLES))
    _point(plan, settings, env, can_ask=False)
    if plan.cloaks:  # with any base URL, Google's Python SDK stops looking for its default project
        _point_vertex(plan, env)


def _point_vertex(plan: Plan, env: dict[str, str]) -> None:
    # A call with a project names its location in its path, and the tap goes by that. One with a key does not.
    location = env.get("GOOGLE_CLOUD_LOCATION")
    plan.point(_VERTEX, VERTEX, env.get(_VERTEX) or (vertex_url(location) if location in MULTI_REGIONS else None))


def _point(plan: Plan, settings: GeminiSettings, env: dict[str, str], can_ask: bool) -> None:
    # Where no login is saved, a base URL makes Gemini CLI pick one called `gateway`, and then reject it.
    if not (can_ask or settings.get("security.auth.selectedType")) and (login := _login(settings, env)):
        plan.set(_AUTH_OVERRIDE, login, instead_of=plan.env.get(_AUTH_OVERRIDE))
    plan.point(_API, "gemini", env.get(_API))
    plan.point(_LOGIN, "gemini-login", env.get(_LOGIN) or CODE_ASSIST)


def _as_gemini_sees(plan: Plan, settings: GeminiSettings, dotenv: dict[str, str]) -> dict[str, str]:
    taken = {name: value for name, value in dotenv.items() if settings.is_trusted or name in _FROM_ANY_FOLDER}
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
