"""The keys of `providers`, and the providers that are built in.

In `Quirks` and `Limits`, None means "not said", so that the built-in tables, a config and what a refusal taught can be
laid over each other.
"""

from collections.abc import Mapping
from typing import Annotated, Literal, TypeVar

from msgspec import Meta
from msgspec.structs import asdict, replace

from seamtap.config.rules import Credential
from seamtap.config.section import Section, Url
from seamtap.errors import UserError

FormatName = Literal["anthropic", "chat", "responses", "gemini"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Tokens = Annotated[int, Meta(ge=1, le=2**31)]

# What `run --use` gives a harness that has no login. It marks the harness's key as none, and is never sent on.
STAND_IN_KEY = "seamtap-stand-in"


class Quirks(Section, frozen=True):
    """How a provider differs from others of its format."""

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    reasoning_field: Literal["reasoning_effort", "reasoning", "thinking"] | None = None
    stream_options: bool | None = None
    cache_key: bool | None = None
    cache_markers: bool | None = None
    top_k: bool | None = None
    documents: bool | None = None
    json_schema: bool | None = None
    web_search: bool | None = None
    rebuild: bool | None = None


class Limits(Section, frozen=True):
    """A model's limits and abilities."""

    vendor: Literal["anthropic", "openai", "google"] | None = None
    context_window: Tokens | None = None
    max_output: Tokens | None = None
    reasoning: Literal["none", "effort", "budget"] | None = None
    efforts: tuple[Effort, ...] | None = None
    min_budget: Annotated[int, Meta(ge=0, le=2**31)] | None = None
    max_budget: Tokens | None = None
    sampling: Literal["all", "one", "none"] | None = None
    images: bool | None = None
    json_schema: bool | None = None
    forced_tools: bool | None = None
    system_messages: bool | None = None
    reasoning_content: bool | None = None
    mistral_history: bool | None = None


class Provider(Section, frozen=True):
    """A server that `use` can name. Under the name of a built-in one, it need only say what differs."""

    url: Annotated[Url | None, Meta(description="The base, to which the format's path is added.")] = None
    format: FormatName | None = None
    key: Annotated[Credential | None, Meta(description="Leave it out for a server that needs none.")] = None
    quirks: Quirks = Quirks()
    models: Annotated[dict[str, Limits], Meta(description="Limits and abilities, by model name or glob.")] = {}


_D = TypeVar("_D", Quirks, Limits)


def overlay(base: _D, *others: _D) -> _D:
    """Lays what each of `others` says over `base`."""
    said = {name: value for other in others for name, value in asdict(other).items() if value is not None}
    return replace(base, **said)


_LOCAL = Quirks(max_tokens_field="max_tokens", documents=False, top_k=True)
PROVIDERS: dict[str, Provider] = {
    "anthropic": Provider("https://api.anthropic.com", "anthropic", Credential("ANTHROPIC_API_KEY")),
    "openai": Provider("https://api.openai.com", "responses", Credential("OPENAI_API_KEY")),
    "gemini": Provider("https://generativelanguage.googleapis.com", "gemini", Credential("GEMINI_API_KEY")),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        "chat",
        Credential("OPENROUTER_API_KEY"),
        Quirks(max_tokens_field="max_tokens", reasoning_field="reasoning", cache_markers=True, top_k=True),
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        "chat",
        Credential("DEEPSEEK_API_KEY"),
        Quirks(max_tokens_field="max_tokens", reasoning_field="thinking", documents=False, json_schema=False),
    ),
    "ollama": Provider("http://127.0.0.1:11434", "chat", None, overlay(_LOCAL, Quirks(top_k=False))),
    "lmstudio": Provider("http://127.0.0.1:1234", "chat", None, _LOCAL),
    "llamacpp": Provider("http://127.0.0.1:8080", "chat", None, _LOCAL),
}


def resolve(use: str, configured: Mapping[str, Provider]) -> tuple[Provider, str]:
    """Finds the provider and the model that PROVIDER/MODEL names. The provider has its `url` and its `format`."""
    name, _, model = use.partition("/")
    own, built_in = configured.get(name), PROVIDERS.get(name)
    if not model:
        raise UserError(f"{use!r} names no model. Write PROVIDER/MODEL, such as openai/gpt-5.4.")
    if own and built_in:
        quirks = overlay(built_in.quirks, own.quirks)
        own = Provider(
            own.url or built_in.url, own.format or built_in.format, own.key or built_in.key, quirks, own.models
        )
    if provider := own or built_in:
        return provider, model
    known = ", ".join(dict.fromkeys([*configured, *PROVIDERS]))
    raise UserError(f'there is no provider {name!r}. Add it under "providers" in the config, or name one of {known}.')


def key_of(provider: Provider, environ: Mapping[str, str]) -> str | None:
    """Returns None for a provider that needs no key. Raises UserError where its variable holds none."""
    if provider.key is None:
        return None
    key = environ.get(provider.key.env, "").strip()
    if not key or not key.isprintable() or key == STAND_IN_KEY:
        raise UserError(f"${provider.key.env} holds no API key. Set it, and start seamtap again.")
    return key
