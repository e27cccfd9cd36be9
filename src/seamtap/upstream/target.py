"""Where one attempt at a call goes."""

from dataclasses import dataclass, field

from seamtap.upstream.auth import Auth
from seamtap.wire.format import Format
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.http.urls import origin_of, upstream_url


@dataclass(frozen=True, slots=True)
class Upstream:
    url: str  # the base, to which a request's path is added
    format: Format  # that it is spoken to in
    model: str | None = None  # None for the one that the harness asked for
    auth: Auth | None = None  # None for the harness's own keys, as they came
    is_harness_base: bool = field(default=False, kw_only=True)  # so the harness's paths fit it as they are

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    def url_for(self, request: HttpRequest) -> str:
        return upstream_url(self.url, request.path, "" if self.is_harness_base else self.format.version)
