"""`--use` for opencode: one of its own providers where that has the login, and else one that is added to its config."""

from pathlib import Path
from typing import Any

from seamtap.config.providers import STAND_IN_KEY
from seamtap.launch import options
from seamtap.launch.files import read_json
from seamtap.launch.plan import Plan
from seamtap.launch.use.model import PROVIDER_NAME, UsedModel
from seamtap.launch.use.own_providers import COMMON, choose, tables


def prepare(plan: Plan, use: UsedModel, config: dict[str, Any]) -> None:
    """Adds to `config`, which opencode lays over its files."""
    own = _with_login(plan, use)
    name = own or PROVIDER_NAME
    providers = config["provider"] = tables(config.get("provider"))
    provider = providers.setdefault(name, {})
    limit = {"context": use.limits.context_window or 0, "output": use.max_output}  # at 0 it waits for a refusal
    model: dict[str, Any]
    if own:
        model = {} if use.limits.vendor or not limit["context"] else {"limit": limit}
    else:
        address = {"baseURL": plan.route(PROVIDER_NAME, None, "/v1"), "apiKey": STAND_IN_KEY}
        provider |= {"npm": "@ai-sdk/anthropic", "options": address}
        takes = ["text"] if use.limits.images is False else ["text", "image", "pdf"]
        reasons = use.limits.reasoning not in (None, "none")
        model = {"limit": limit, "reasoning": reasons, "modalities": {"input": takes, "output": ["text"]}}
    provider["models"] = {use.model: model} | tables(provider.get("models"))
    config["model"] = config["small_model"] = f"{name}/{use.model}"
    plan.control["opencodeProvider"] = name

    # A resumed session, and an agent with a model of its own, give way only to the flag.
    options.remove(plan.args, "--model", "-m")
    if plan.args[:1] == ["run"]:
        plan.args[1:1] = ["--model", config["model"]]
    elif not plan.args or (
        plan.args[0].startswith("-") and not options.possible_commands(plan.args) & {"serve", "web", "acp"}
    ):
        plan.args[:0] = ["--model", config["model"]]


def _with_login(plan: Plan, use: UsedModel) -> str | None:
    data = Path(plan.env.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    saved, own = set(read_json(data / "opencode/auth.json")), dict(COMMON)
    for folder in (Path(plan.env.get("XDG_CONFIG_HOME") or Path.home() / ".config", "opencode"), Path.cwd()):
        for file in ("opencode.json", "opencode.jsonc"):
            for name, given in tables(read_json(folder / file).get("provider")).items():
                settings = tables(given).get("options", {})
                if name in own and settings.get("baseURL"):
                    own[name] = own[name]._replace(url=str(settings["baseURL"]))
                if settings.get("apiKey"):
                    saved.add(name)
    return choose(use, own, saved, plan.env)
