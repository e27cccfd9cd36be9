"""pi: an extension turns each model call to the tap as it leaves, so no provider has to be known beforehand."""

from seamtap.launch import options
from seamtap.launch.files import read_json
from seamtap.launch.harnesses import pi_install
from seamtap.launch.plan import EXTENSION, Plan

_UTILITY_COMMANDS = {
    "auth",
    "config",
    "install",
    "list",
    "mcp",
    "remove",
    "uninstall",
    "update",
    "--export",
    "--list-models",
}


def prepare(plan: Plan) -> None:
    if options.is_utility_command(plan.args, _UTILITY_COMMANDS):
        plan.calls_models = False
        return
    folder = pi_install.agent_dir(plan.env, options.last_value(plan.args, "--agent-dir"))
    if plan.cloak is None and pi_install.cloaks(folder):
        plan.cloak = True
    if proxy := str(read_json(folder / "settings.json").get("httpProxy") or "").strip():
        plan.tap_env = {name: proxy for name in ("HTTP_PROXY", "HTTPS_PROXY") if name not in plan.env}
    if plan.use:
        from seamtap.launch.use import pi as use_pi

        use_pi.prepare(plan, plan.use, folder)
    plan.args[:0] = ["--extension", str(EXTENSION)]
