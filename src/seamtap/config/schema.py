"""Every key of the config file. The checks, their messages and the JSON Schema all come from these types."""

from typing import Annotated, Literal

from msgspec import Meta, field

from seamtap.config.privacy import Privacy
from seamtap.config.providers import PROVIDERS, Provider
from seamtap.config.rules import Credential, Rule
from seamtap.config.section import Dollars, Protocol, Section, Url, Words

ProviderName = Annotated[str, Meta(pattern=r"^[^/:\s]+$", examples=["up"])]


class Retention(Section, frozen=True):
    """How long requests and replies are kept. Token counts and costs stay. A project's covers only its own calls."""

    days: Annotated[float, Meta(ge=0, le=100_000, description="Delete bodies older than this.")] = 30
    max_gb: Annotated[float, Meta(ge=0, le=1_000_000, description="Delete the oldest bodies beyond this size.")] = 2


class Price(Section, frozen=True):
    """What a model costs, in dollars per million tokens."""

    input: Dollars
    output: Dollars
    cache_read: Annotated[Dollars | None, Meta(description="If left out, the price of input.")] = None
    cache_write: Annotated[Dollars | None, Meta(description="If left out, the price of input.")] = None
    cache_write_1h: Annotated[Dollars | None, Meta(description="If left out, the price of cacheWrite.")] = field(
        default=None, name="cacheWrite1h"
    )
    web_search: Annotated[Dollars | None, Meta(description="Dollars per thousand searches by the provider.")] = None


class Config(Section, frozen=True):
    """The settings of seamtap."""

    schema: Annotated[str | None, Meta(description="Where editors find the JSON Schema of this file.")] = field(
        default=None, name="$schema"
    )
    port: Annotated[int, Meta(ge=0, le=65535, description="The port of `seamtap serve`; 0 picks a free one.")] = 8787
    target: Annotated[
        Url | None, Meta(description="Where `seamtap serve` sends calls. If left out, to the vendor of their format.")
    ] = None
    protocol: Annotated[
        Protocol | None, Meta(description="The format of calls to `seamtap serve`. If left out, it is detected.")
    ] = None
    retention: Retention = Retention()
    prices: Annotated[
        dict[str, Price], Meta(description="Prices by model name or glob. They override the built-in ones.")
    ] = {}
    rules: list[Rule] = []
    inherit_rules: Annotated[
        bool, Meta(description="If false, the rules of your own file and of parent folders do not apply here.")
    ] = True
    credentials: Annotated[
        dict[Url, Credential | Literal["forward"]],
        Meta(description="The key for each origin that a rule sends calls to; `forward` passes on the harness's."),
    ] = {}
    providers: Annotated[dict[ProviderName, Provider], Meta(description="Servers that `use` can name.")] = {}
    privacy: Privacy = field(default_factory=Privacy)
    log_dir: Annotated[Words | None, Meta(description="Also write the event log into this folder.")] = None
    model_filter: Annotated[
        Words | None, Meta(description="The model whose bodies are kept, or `all`. If left out, as `sniff` says.")
    ] = None
    pretty_print: Annotated[bool | None, Meta(description="Indent the event log. If left out, as `sniff` says.")] = None

    def __post_init__(self) -> None:
        for name, provider in self.providers.items():
            if name not in PROVIDERS and not (provider.url and provider.format):
                raise ValueError(f"the provider `{name}` is not built in, so it needs a `url` and a `format`")
