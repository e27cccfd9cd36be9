"""Claude Code: its settings files beat the shell, so the base URL goes in `--settings`, which beats them."""

import json
import os

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.harnesses import claude_settings
from seamtap.launch.plan import NETWORK, NO_PROXY, Bypass, Plan, proxies_loopback
from seamtap.wire.origins import ANTHROPIC

_BASE_URL = "ANTHROPIC_BASE_URL"

# What Claude Code does by itself when it talks to the vendor, and stops doing behind any other URL.
_AS_VENDOR = "_CLAUDE_CODE_ASSUME_FIRST_PARTY_BASE_URL"
_RESTORED = {
    _AS_VENDOR: "1",
    "CLAUDE_CODE_ENABLE_FINE_GRAINED_TOOL_STREAMING": "1",
    "ENABLE_TOOL_SEARCH": "true",
}
# Claude Code chooses its provider by variables that begin so. One that is in neither list may be a new provider.
SWITCH = "CLAUDE_CODE_USE_"
CLOUDS = {
    "CLAUDE_CODE_USE_BEDROCK": "Amazon Bedrock",
    "CLAUDE_CODE_USE_MANTLE": "Amazon Bedrock",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS": "Claude Platform on AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD": "Claude Platform on Google Cloud",
    "CLAUDE_CODE_USE_VERTEX": "Vertex AI",
    "CLAUDE_CODE_USE_FOUNDRY": "Microsoft Foundry",
}
TAPPED_SWITCHES = {
    SWITCH + name
    for name in ("CCR_V2", "COWORK_PLUGINS", "GATEWAY", "GATEWAY_AUTH", "NATIVE_FILE_SEARCH", "POWERSHELL_TOOL")
}
_REMOTE_COMMANDS = {"--cloud", "--environment", "--desktop", "ultrareview"}
_BACKGROUND = {"--bg", "--background", "--tmux", "agents", "attach", "respawn"}
_UTILITY_COMMANDS = {
    *("accept-program", "auth", "daemon", "doctor", "install", "kill", "logs", "mcp", "plugin", "plugins", "purge"),
    *("rm", "setup-token", "stop", "update", "upgrade"),
}


def prepare(plan: Plan) -> None:
    words = {*plan.args[:1], *options.flags_in(plan.args)}
    is_utility = options.is_utility_command(plan.args, _UTILITY_COMMANDS) and plan.args[1:2] not in (
        ["serve"],
        ["eval"],
    )
    if is_utility or {"agents", "--json"} <= words:
        plan.calls_models = False
        return
    for word in sorted(words & _BACKGROUND):
        raise UserError(
            f"`claude {word}` uses sessions that outlive this command and its tap. To record those, keep "
            f"`seamtap serve` running and put its URL in ~/.claude/settings.json, as env.{_BASE_URL}."
        )

    given = options.find(plan.args, "--settings")
    theirs = claude_settings.from_flag(given[-1].value) if given else {}  # Claude Code reads only the last
    managed = claude_settings.managed()
    configured = claude_settings.from_files(plan.args, plan.env) | claude_settings.env_of(theirs)
    env = plan.env | configured
    plan.tap_env = {name: value for name, value in (configured | managed).items() if name in NETWORK}

    ours: dict[str, str] = {}
    if plan.use:
        from seamtap.launch.use import claude as use_claude

        ours = use_claude.variables(plan, plan.use, env, claude_settings.merged(plan.args, plan.env) | theirs)
        plan.set_all(ours)
        env |= dict.fromkeys(CLOUDS, "")
    ours |= _point(plan, env)
    settings = json.dumps(theirs | {"env": claude_settings.env_of(theirs) | ours})
    # A file's secrets must stay out of the process list, and cmd.exe would mangle the quotes.
    if os.name == "nt" or (given and not claude_settings.is_inline(given[-1].value)):
        settings = str(plan.private_file(settings))
    options.remove(plan.args, "--settings")
    plan.args[:0] = ["--settings", settings]

    if policy := claude_settings.server_policy(plan.env):
        if _is_on((env | ours).get(_AS_VENDOR)):
            managed |= claude_settings.env_of(policy)
        else:
            plan.warnings.append(
                "your organisation has server-managed settings, and Claude Code does not fetch them behind a custom "
                "base URL. Check that your policy allows this."
            )
    _find_bypasses(plan, words | options.possible_commands(plan.args), env | managed, managed)


def _point(plan: Plan, env: dict[str, str]) -> dict[str, str]:
    """Sets our variables for the harness's children, and returns them for its settings."""
    upstream = env.get(_BASE_URL)
    # /bg and the agent view hand a session to a shared service, which would keep this run's port after it closes.
    ours = {"CLAUDE_CODE_DISABLE_AGENT_VIEW": "1"}
    ours["CLAUDE_CODE_DISABLE_ALT_HOSTS"] = "1"  # a reply can name other hosts to call
    goes_elsewhere = _clouds(env) or (plan.use and not plan.use.is_served_at(ANTHROPIC, "anthropic"))
    if (plan.target or upstream or ANTHROPIC).rstrip("/") == ANTHROPIC and not goes_elsewhere:
        ours |= {name: value for name, value in _RESTORED.items() if name not in env}
    for name, value in ours.items():
        plan.set(name, value, instead_of=env.get(name))
    ours[_BASE_URL] = plan.point(_BASE_URL, "anthropic", upstream)
    if plan.must_tap_all:  # Claude Code takes up a change to its settings in mid-session
        ours |= dict.fromkeys(CLOUDS, "")
    return ours | dict.fromkeys(NO_PROXY, plan.exempt_loopback(env))


def _clouds(env: dict[str, str]) -> list[str]:
    return [name for name in CLOUDS if _is_on(env.get(name))]


def _unknown_switches(env: dict[str, str]) -> list[str]:
    unknown = {name for name in env if name.startswith(SWITCH)} - CLOUDS.keys() - TAPPED_SWITCHES
    return sorted(name for name in unknown if env[name].strip().lower() not in ("", "0", "false", "no", "off"))


def _is_on(value: str | None) -> bool:
    return (value or "").strip().lower() in ("1", "true", "yes", "on")


def _find_bypasses(plan: Plan, words: set[str], env: dict[str, str], managed: dict[str, str]) -> None:
    found = plan.bypasses
    found += [Bypass(f"{name} selects {CLOUDS[name]}", "Unset it to use Anthropic's API.") for name in _clouds(env)]
    for name in _unknown_switches(env):
        found.append(Bypass(f"{name} may select a provider that seamtap does not know", "Unset it, or update seamtap."))
    found += [
        Bypass(f"`claude {word}` works outside this process", "Run it here.") for word in words & _REMOTE_COMMANDS
    ]
    if env.get("ANTHROPIC_UNIX_SOCKET"):
        found.append(Bypass("ANTHROPIC_UNIX_SOCKET overrides the base URL", "Unset it."))
    if _BASE_URL in managed:
        found.append(Bypass(f"managed settings override {_BASE_URL}", "Only an administrator can change that."))
    if claude_settings.requires_gateway():
        found.append(Bypass("managed settings require a gateway's sign-in", "Only an administrator can change that."))
    if proxies_loopback(env, managed):
        fix = "Ask an administrator to add 127.0.0.1 to their NO_PROXY."
        found.append(Bypass("managed settings send loopback calls to the corporate proxy", fix))
    if env.get("CLAUDE_CODE_CLIENT_CERT"):
        plan.warnings.append(
            "seamtap does not present CLAUDE_CODE_CLIENT_CERT, so a gateway that needs it will refuse."
        )
