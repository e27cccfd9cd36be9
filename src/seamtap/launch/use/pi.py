"""`--use` for pi: one of its own providers where that has the login, and else one that the extension registers."""

from pathlib import Path

from seamtap.config.providers import STAND_IN_KEY, FormatName
from seamtap.launch import options
from seamtap.launch.files import read_json
from seamtap.launch.plan import Plan
from seamtap.launch.use.model import PROVIDER_NAME, UsedModel
from seamtap.launch.use.own_providers import COMMON, OwnProvider, built_in, choose, tables
from seamtap.wire.origins import CHATGPT

_FORMATS: dict[str, FormatName] = {
    "anthropic-messages": "anthropic",
    "openai-completions": "chat",
    "openai-responses": "responses",
    "google-generative-ai": "gemini",
}
_USUAL_WINDOW = 128_000  # pi's own default


def prepare(plan: Plan, use: UsedModel, folder: Path) -> None:
    options.remove(plan.args, "--provider")
    options.remove(plan.args, "--model")
    provider = _with_login(plan, use, folder)
    plan.args[:0] = ["--provider", provider or PROVIDER_NAME, "--model", use.model]
    if provider:
        return
    limits = use.limits
    model = {
        "id": use.model,
        "name": use.name,
        "reasoning": limits.reasoning not in (None, "none"),
        "input": ["text"] if limits.images is False else ["text", "image"],
        "cost": dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0),
        "contextWindow": limits.context_window or _USUAL_WINDOW,
        "maxTokens": use.max_output,
    }
    url = plan.route(PROVIDER_NAME, None)
    plan.control["piProvider"] = {
        "baseUrl": url,
        "apiKey": STAND_IN_KEY,
        "api": "anthropic-messages",
        "models": [model],
    }


def _with_login(plan: Plan, use: UsedModel, folder: Path) -> str | None:
    own = {"openai-codex": OwnProvider(CHATGPT, "responses"), **COMMON}  # a subscription before a key
    own["anthropic"] = built_in("anthropic", "ANTHROPIC_OAUTH_TOKEN", "ANTHROPIC_AUTH_TOKEN")
    saved = set(read_json(folder / "auth.json"))
    for name, given in tables(read_json(folder / "models.json").get("providers")).items():
        url, format, variables = own.get(name, OwnProvider(None, None))
        own[name] = OwnProvider(
            str(given.get("baseUrl") or url), _FORMATS.get(str(given.get("api")), format), variables
        )
        if given.get("apiKey"):
            saved.add(name)
    return choose(use, own, saved, plan.env)
