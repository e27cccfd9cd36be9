"""Where one attempt at a call goes."""

from dataclasses import dataclass, field

from seamtap.config.providers import Provider
from seamtap.upstream.auth import Auth, ProviderAuth
from seamtap.wire.format import Format
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.http.urls import origin_of, upstream_url


@dataclass(frozen=True, slots=True)
class Upstream:
    url: str  # the base, to which a request's path is added
    format: Format  # that it is spoken to in
    model: str | None = None  # None for the one that the harness asked for
    auth: Auth | ProviderAuth | None = None  # None for the harness's own keys, as they came
    is_harness_base: bool = field(default=False, kw_only=True)  # so the harness's paths fit it as they are
    provider: Provider | None = field(default=None, kw_only=True)  # that `use` named. The request is made to fit it
    name: str | None = field(default=None, kw_only=True)  # PROVIDER/MODEL, as the user wrote it

    @property
    def keeps_login(self) -> bool:
        """Whether a `use` names the harness's own upstream."""
        return isinstance(self.auth, ProviderAuth) and self.auth.login is not None

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    def url_for(self, request: HttpRequest) -> str:
        return upstream_url(self.url, request.path, "" if self.is_harness_base else self.format.version)
