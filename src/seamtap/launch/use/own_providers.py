"""Finds which of pi's or opencode's own providers, if any, has a login for the one that `--use` names."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from seamtap.config.providers import PROVIDERS, FormatName
from seamtap.launch.use.model import UsedModel


class OwnProvider(NamedTuple):
    url: str | None
    format: FormatName | None
    variables: tuple[str, ...] = ()  # that hold a login


def built_in(name: str, *variables: str) -> OwnProvider:
    provider = PROVIDERS[name]
    return OwnProvider(provider.url, provider.format, (*variables, *([provider.key.env] if provider.key else [])))


# By the names that both harnesses use.
COMMON = {
    "anthropic": built_in("anthropic"),
    "openai": built_in("openai"),
    "google": built_in("gemini"),
    "openrouter": built_in("openrouter"),
    "deepseek": built_in("deepseek"),
}


def choose(
    use: UsedModel, own: Mapping[str, OwnProvider], saved: Collection[str], env: Mapping[str, str]
) -> str | None:
    """Takes the names that have a saved login. The key of the provider itself is no login that needs keeping."""
    for name, each in own.items():
        has_login = name in saved or any(env.get(key) for key in each.variables if key != use.key_variable)
        if has_login and each.url and use.is_served_at(each.url, each.format):
            use.keeps_login = True
            return name
    return None


def tables(value: Any) -> dict[str, dict[str, Any]]:
    """Returns the objects in an object of a harness's settings, whatever else is there."""
    return {name: each for name, each in value.items() if isinstance(each, dict)} if isinstance(value, dict) else {}
