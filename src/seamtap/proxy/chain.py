"""Shares the work between two taps that one call crosses, as when a launched harness is pointed at `seamtap serve`.

The first tap knows the project and the run, so it records the call. It tells the next one in a header what it has done,
and the next one does only the rest, and answers with the provider's URL, which the price depends on. Each header goes
only to a tap that is running for this state folder, and that tap takes it off.
"""

import hmac
import os
from collections.abc import Sequence
from hashlib import sha256
from urllib.parse import urlsplit

import msgspec
from aiohttp import web

from seamtap.config.inherit import rule_identity
from seamtap.config.loaded import LoadedConfig, LoadedRule
from seamtap.config.urls import without_credentials
from seamtap.proxy.running_taps import RunningTap, listing_path, tap_on
from seamtap.proxy.settings import Settings
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.urls import is_http_url, is_loopback

HANDOVER, PROVIDER_URL = "x-seamtap-handover", "x-seamtap-provider-url"


class Handover(msgspec.Struct, frozen=True):
    """What the taps before this one have done to a call."""

    secret: str = ""
    taps: int = 0
    rules: frozenset[str] = frozenset()
    privacy: frozenset[str] = frozenset()  # the settings with which they cloaked it

    def remaining(self, rules: Sequence[LoadedRule]) -> list[LoadedRule]:
        return [each for each in rules if _rule_digest(each) not in self.rules]

    def has_cloaked_for(self, loaded: LoadedConfig) -> bool:
        return _privacy_digest(loaded) in self.privacy


class Chain:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._listings: dict[str, tuple[int, str] | None] = {}  # for each upstream, where a tap there would be listed

    def received(self, incoming: web.Request) -> Handover | None:
        """None for a call that comes straight from a harness."""
        if HANDOVER not in incoming.headers:
            return None
        try:
            handover = msgspec.json.decode(incoming.headers[HANDOVER], type=Handover)
        except (msgspec.MsgspecError, UnicodeError):
            return None
        own = tap_on(incoming.get_extra_info("sockname", ("", 0))[1])
        return handover if own and hmac.compare_digest(handover.secret.encode(), own.secret.encode()) else None

    def is_bound_for_cloaking(self, request: HttpRequest, incoming: web.Request) -> bool:
        """Whether the harness's own upstream is a tap that cloaks. --target or a rule may lead the call past it."""
        own = self._settings.routes.get(incoming.raw_path[2:].partition("/")[0])
        return any((tap := self._tap_at(target)) and tap.cloaks for target in (request.target, own) if target)

    def passed_on(self, request: HttpRequest, before: Handover | None, is_cloaked: bool) -> HttpRequest:
        """The request to send: the same one, unless it goes to another tap."""
        if not (tap := self._tap_at(request.target)):
            return request
        loaded, before = self._settings.loaded, before or Handover()
        rules = before.rules | set(map(_rule_digest, loaded.rules))
        privacy = before.privacy | {_privacy_digest(loaded)} if is_cloaked else before.privacy
        headers = request.headers.copy()
        headers[HANDOVER] = msgspec.json.encode(Handover(tap.secret, before.taps + 1, rules, privacy)).decode()
        return request.readdressed(headers=headers)

    def _tap_at(self, target: str) -> RunningTap | None:
        if target not in self._listings:
            port = urlsplit(target).port if is_http_url(target) and is_loopback(target) else None
            self._listings[target] = (port, str(listing_path(port))) if port else None
        listing = self._listings[target]
        return tap_on(listing[0]) if listing and os.access(listing[1], os.F_OK) else None


def with_provider_url(headers: Headers, url: str) -> Headers:
    """A reply's headers for the tap before this one."""
    headers = headers.copy()
    headers[PROVIDER_URL] = without_credentials(url.partition("?")[0])
    return headers


def _rule_digest(loaded: LoadedRule) -> str:
    return sha256(repr(rule_identity(loaded.rule, loaded.file.folder)).encode()).hexdigest()[:12]


def _privacy_digest(loaded: LoadedConfig) -> str:
    settings = msgspec.structs.replace(loaded.config.privacy, enabled=True)
    return sha256(msgspec.json.encode(settings, order="sorted")).hexdigest()[:12]
