"""Where a call is to go, and whether a rule may send it elsewhere."""

from dataclasses import dataclass, field, replace
from typing import Any

from seamtap.config.loaded import ConfigFile
from seamtap.config.providers import resolve
from seamtap.config.schema import Config
from seamtap.errors import UserError
from seamtap.rules.matching import MatchedOperation
from seamtap.rules.outcomes import BlockedError
from seamtap.translate.target import WIRE_FORMATS
from seamtap.upstream.auth import Auth, ProviderAuth, login_of
from seamtap.upstream.target import Upstream
from seamtap.wire.format import Format
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.http.urls import origin_of
from seamtap.wire.http.vendors import formats_spoken_at, is_same_service, speaks


@dataclass(slots=True)
class Route:
    request: HttpRequest  # in the harness's format, and with its keys: each attempt starts from this
    upstream: Upstream
    harness_upstream: Upstream
    harness_model: str | None
    state_origin: str | None = None  # the URL of the provider that holds what the request continues
    rules: list[str] = field(default_factory=list)  # that changed its upstream
    chosen_by: ConfigFile | None = None  # the file of the rule that chose its origin

    @property
    def model(self) -> str | None:
        return self.upstream.model or self.request.model

    @property
    def label(self) -> str:
        return self.upstream.name or f"{self.model} at {self.upstream.origin}"

    def afresh(self, matched: MatchedOperation[Any]) -> "Route":
        """Returns the route as it was before any rule chose its target, model or key, for a fallback to start from."""
        request = self.request.with_model(self.harness_model) if self.harness_model else self.request
        own = self.harness_upstream
        return Route(request, own, own, self.harness_model, self.state_origin, [matched.rule], matched.file)

    def go_to(self, url: str, config: Config) -> None:
        """Keys that a hook set were for the origin before. The new one's come from `config`."""
        if self.upstream.provider:  # a URL is spoken to as the harness would
            self.upstream = self.harness_upstream
        auth = self.upstream.auth
        if origin_of(url) != self.upstream.origin:
            auth = Auth(self.harness_upstream.origin, config.credentials)
        if url != self.upstream.url:
            self.upstream = replace(self.upstream, url=url, auth=auth, is_harness_base=False)

    def reroute(self, matched: MatchedOperation[Any], url: str | None, request: HttpRequest) -> None:
        """Takes the target and the model that a rule chose."""
        before = self.upstream
        if url:
            self.go_to(url, matched.file.config)
        if self.upstream.origin != before.origin:
            self.chosen_by = matched.file
        if request.model != self.request.model:
            self.upstream = replace(self.upstream, model=request.model)
        if self.upstream is not before and matched.rule not in self.rules:
            self.rules.append(matched.rule)
        self.request = request

    def use(self, name: str, config: Config, rule: str) -> None:
        """Sends the call to PROVIDER/MODEL. Raises BlockedError where there is no such provider."""
        try:
            provider, model = resolve(name, config.providers)
        except UserError as error:
            raise BlockedError(str(error), rule) from None
        assert provider.url and provider.format
        own, format = self.harness_upstream, WIRE_FORMATS[provider.format]
        is_same_api = format is own.format or format.protocol == own.format.protocol == "gemini"
        login = login_of(self.request) if is_same_api and is_same_service(provider.url, own.url) else None
        base = own if login is not None else Upstream(provider.url, format)
        self.upstream = replace(base, model=model, auth=ProviderAuth(provider, login), provider=provider, name=name)
        if rule not in self.rules:
            self.rules.append(rule)

    def add_hook_keys(self, keys: Headers) -> None:
        if keys:
            auth = self.upstream.auth or Auth(self.harness_upstream.origin, {})
            (merged := auth.hook_keys.copy()).update(keys)
            self.upstream = replace(self.upstream, auth=replace(auth, hook_keys=merged))

    def objection_to_rule(self, matched: MatchedOperation[Any]) -> str | None:
        """A project that sends its calls to a model of its choice must not have an inherited rule send them on."""
        if not matched.may_route or (self.chosen_by and matched.file.depth < self.chosen_by.depth):
            return "the project routes its calls itself, so it inherits no routing or fallback"
        return None

    def objection_to(self, target: str) -> str | None:
        if origin_of(target) == origin_of(self.state_origin or self.upstream.url):
            return None
        if self.state_origin:
            return f"the call continues something that only {origin_of(self.state_origin)} holds"
        return format_objection(target, self.request.endpoint.format)


def format_objection(target: str, *formats: Format) -> str | None:
    if not (foreign := " or ".join(each.name for each in formats if not speaks(target, each))):
        return None
    spoken = " and ".join(formats_spoken_at(target) or ())
    return f"{origin_of(target)} speaks {spoken}, not {foreign}. To translate, name a provider with `use`"
