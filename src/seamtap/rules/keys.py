"""Where a key goes. To the upstream that the user named it goes untouched; this decides for any other origin."""

from urllib.parse import unquote

from seamtap.config.loaded import LoadedConfig
from seamtap.config.rules import Credential
from seamtap.rules.routing import Route
from seamtap.wire.credentials import is_credential
from seamtap.wire.formats import CHATGPT_ACCOUNT
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.urls import is_loopback, origin_of
from seamtap.wire.vendors import formats_spoken_at, owners_of

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key", "api-key")


def split_credentials(path: str) -> tuple[str, list[str]]:
    """A path without the credentials in its query, and those as `name=value`."""
    bare, _, query = path.partition("?")
    parameters = query.split("&")
    secret = [each for each in parameters if is_credential(unquote(each.partition("=")[0]))]
    return (
        (with_parameters(bare, [each for each in parameters if each not in secret]), secret) if secret else (path, [])
    )


def with_parameters(path: str, parameters: list[str]) -> str:
    return f"{path}{'&' if '?' in path else '?'}{'&'.join(parameters)}" if parameters else path


def request_with_keys(route: Route, own_origin: str, loaded: LoadedConfig) -> tuple[HttpRequest, str | None]:
    """The request with the keys that its origin may have, and what the record is to say of it."""
    request, set_by_hook, credentials = route.request, route.keys, (route.chosen_by or loaded).config.credentials
    origin = origin_of(request.target)
    entry = next((entry for url, entry in credentials.items() if origin_of(url) == origin), None)
    if origin == own_origin or (entry == "forward" and not set_by_hook):
        if not set_by_hook:
            return request, None
        headers = request.headers.copy()
        headers.update(set_by_hook)
        return request.readdressed(headers=headers), None

    is_login = CHATGPT_ACCOUNT in request.headers

    def may_go(key: str) -> bool:
        owners = owners_of(key, is_login)
        return not set_by_hook and entry is None and (origin in owners if owners else is_loopback(origin))

    path, parameters = split_credentials(request.path)
    kept = [each for each in parameters if may_go(unquote(each.partition("=")[2]))]
    headers = Headers(
        (name, value)
        for name, value in request.headers.items()
        if not (is_credential(name) or name.lower() == CHATGPT_ACCOUNT) or may_go(value)
    )
    is_dropped = len(kept) < len(parameters) or len(headers) < len(request.headers)
    note = f"The harness's key was dropped on the way to {origin}"
    if set_by_hook:
        headers.update(set_by_hook)
        note += ", for the one that a hook set."
    elif not isinstance(entry, Credential):
        note += '. To give it one, set "credentials".'
    elif (key := loaded.environ.get(entry.env, "").strip()) and key.isprintable():
        name = _key_header(request)
        headers[name] = f"Bearer {key}" if name == "authorization" else key
        note += f", for the one in ${entry.env}."
    else:
        is_dropped = True
        note = f"The call went to {origin} with no key, since ${entry.env} holds none. Set it, and start again."
    return request.readdressed(path=with_parameters(path, kept), headers=headers), note if is_dropped else None


def _key_header(request: HttpRequest) -> str:
    """The vendor's own, and for a gateway the one that the harness was set up to use."""
    usual = request.endpoint.format.key_header
    if formats_spoken_at(request.target):
        return usual
    return next((name for name in _KEY_HEADERS if name in request.headers), usual)
