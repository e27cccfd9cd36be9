"""Decides which API key a request carries, where it does not go as the harness sent it. It runs last."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from seamtap.config.providers import STAND_IN_KEY, Provider, key_of
from seamtap.config.rules import Credential
from seamtap.wire.formats.registry import CHATGPT_ACCOUNT
from seamtap.wire.http.credentials import credential_parameters, is_credential, with_parameters
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.http.urls import is_loopback, origin_of
from seamtap.wire.http.vendors import formats_spoken_at, owners_of

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


@dataclass(frozen=True, slots=True)
class Auth:
    harness_origin: str  # that the harness's own key is meant for
    credentials: Mapping[str, Credential | str]  # by origin, from the config
    hook_keys: Headers = field(default_factory=Headers)

    def apply(self, request: HttpRequest, url: str, environ: Mapping[str, str]) -> tuple[HttpRequest, str | None]:
        """Returns the request with the keys that the base `url` may have, and a note for the record."""
        origin = origin_of(url)
        entry = next((entry for url, entry in self.credentials.items() if origin_of(url) == origin), None)
        if origin == self.harness_origin or (entry == "forward" and not self.hook_keys):
            headers = request.headers.copy()
            headers.update(self.hook_keys)
            return request.with_address(headers=headers), None

        is_login = CHATGPT_ACCOUNT in request.headers

        def may_go(key: str) -> bool:
            owners = owners_of(key, is_login)
            return not self.hook_keys and entry is None and (origin in owners if owners else is_loopback(origin))

        path, parameters = credential_parameters(request.path)
        kept = [parameter for parameter, key in parameters.items() if may_go(key)]
        headers = Headers(
            (name, value)
            for name, value in request.headers.items()
            if not (is_credential(name) or name.lower() == CHATGPT_ACCOUNT) or may_go(value)
        )
        is_dropped = len(kept) < len(parameters) or len(headers) < len(request.headers)
        note = f"The harness's key was dropped on the way to {origin}"
        if self.hook_keys:
            headers.update(self.hook_keys)
            note += ", for the one that a hook set."
        elif not isinstance(entry, Credential):
            note += '. To give it one, set "credentials".'
        elif (key := environ.get(entry.env, "").strip()) and key.isprintable():
            name = _key_header(request, url)
            headers[name] = f"Bearer {key}" if name == "authorization" else key
            note += f", for the one in ${entry.env}."
        else:
            is_dropped = True
            note = f"The call went to {origin} with no key, since ${entry.env} holds none. Set it, and start again."
        return request.with_address(path=with_parameters(path, kept), headers=headers), note if is_dropped else None


@dataclass(frozen=True, slots=True)
class ProviderAuth:
    """For a provider that `use` names. A request that is made for it has no key of the harness's."""

    provider: Provider
    login: Headers | None = None  # the harness's, where the provider is the harness's own upstream
    hook_keys: Headers = field(default_factory=Headers)

    def apply(self, request: HttpRequest, url: str, environ: Mapping[str, str]) -> tuple[HttpRequest, str | None]:
        """Raises UserError where the provider's variable holds no key."""
        headers = request.headers.copy()
        headers.update(self.keys(request.endpoint.format.key_header, environ))
        return request.with_address(headers=headers), None

    def keys(self, header: str, environ: Mapping[str, str]) -> Headers:
        if self.hook_keys or self.login is not None:
            return self.hook_keys or self.login or Headers()
        key = key_of(self.provider, environ)
        return Headers({header: f"Bearer {key}" if header == "authorization" else key} if key else {})


def login_of(request: HttpRequest) -> Headers | None:
    """Returns the headers with which a harness logs in, or None where it has no login."""
    login = Headers(
        each for each in request.headers.items() if is_credential(each[0]) or each[0].lower() == CHATGPT_ACCOUNT
    )
    keys = [*login.values(), *credential_parameters(request.path)[1].values()]
    return login if keys and not any(STAND_IN_KEY in key for key in keys) else None


def _key_header(request: HttpRequest, url: str) -> str:
    """The vendor's own, and for a gateway the one that the harness was set up to use."""
    usual = request.endpoint.format.key_header
    if formats_spoken_at(url):
        return usual
    return next((name for name in _KEY_HEADERS if name in request.headers), usual)
