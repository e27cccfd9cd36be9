"""opencode: a plugin turns each model call to the tap as it leaves, so no provider has to be known beforehand."""

import json

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.files import parse_json
from seamtap.launch.plan import EXTENSION, Bypass, Plan

_CONFIG, _WEBSOCKETS = "OPENCODE_CONFIG_CONTENT", "OPENCODE_EXPERIMENTAL_WEBSOCKETS"
# With any plugin, opencode first waits for a package from npm, and offline for minutes. Our plugin unsets these again.
_NPM_TIMEOUTS = {"npm_config_fetch_retries": "0", "npm_config_fetch_timeout": "15000"}
# opencode goes on without a plugin that fails to load. So this is its only provider until our plugin takes it out.
_NO_PROVIDER = "seamtap-plugin-not-loaded"
_UTILITY_COMMANDS = {
    *("auth", "completion", "db", "debug", "export", "import", "mcp", "models", "plug", "plugin", "providers"),
    *("session", "stats", "uninstall", "upgrade"),
}


def prepare(plan: Plan) -> None:
    if options.is_utility_command(plan.args, _UTILITY_COMMANDS):
        plan.calls_models = False
        return
    point(plan, only_with_plugin=plan.must_tap_all)
    if plan.must_tap_all:
        plan.no_call_hint = (
            "With cloaking or --use, opencode has no provider until it has loaded seamtap's plugin. "
            "If it failed though it works without seamtap, install seamtap again, or try the opencode version that "
            "seamtap's docs name."
        )
    for name in _NPM_TIMEOUTS.keys() - plan.env.keys():
        plan.set(name, _NPM_TIMEOUTS[name])
    words = options.flags_in(plan.args) | options.possible_commands(plan.args)
    if "--pure" in words or plan.env.get("OPENCODE_PURE", "").lower() not in ("", "0", "false", "no", "n", "off"):
        plan.bypasses.append(Bypass("opencode loads no plugin in pure mode", "Remove --pure and OPENCODE_PURE."))
    for word in words & {"attach", "--attach"}:
        fix = "Start that with `seamtap run opencode serve`."
        plan.bypasses.append(Bypass(f"`opencode {word}` leaves the work to a server", fix))


def point(plan: Plan, only_with_plugin: bool) -> None:
    theirs = plan.env.get(_CONFIG)
    try:
        config = parse_json(theirs or "{}")
        config["plugin"] = config.get("plugin", []) + [(EXTENSION / "opencode.ts").as_uri()]  # noqa: RUF005
    except (ValueError, TypeError):
        raise UserError(f'{_CONFIG} must be a JSON object, and its "plugin" a list. Correct it or unset it.') from None
    if plan.use and plan.harness == "opencode":
        from seamtap.launch.use import opencode as use_opencode

        use_opencode.prepare(plan, plan.use, config)
    if only_with_plugin:
        config["enabled_providers"] = [_NO_PROVIDER]
    plan.set(_CONFIG, json.dumps(config, ensure_ascii=False), instead_of=theirs)
    plan.set(_WEBSOCKETS, "false", instead_of=plan.env.get(_WEBSOCKETS))
