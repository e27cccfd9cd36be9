"""Shares the work between two taps that one call crosses, as when a launched harness is pointed at `seamtap serve`.

The first tap knows the project and the run, so it records the call. It tells the next one in a header what it has done,
and the next one does only the rest, and answers with the provider's URL, which the price depends on. Each header goes
only to a tap that is running for this state folder, and that tap takes it off.
"""

import hmac
import os
from urllib.parse import urlsplit

import msgspec
from aiohttp import web

from seamtap.call import Attempt, Call
from seamtap.config.urls import without_credentials
from seamtap.server.running_taps import RunningTap, listing_path, tap_on
from seamtap.upstream.handover import Handover
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.http.urls import is_http_url, is_loopback

HANDOVER, PROVIDER_URL = "x-seamtap-handover", "x-seamtap-provider-url"


class Chain:
    def __init__(self) -> None:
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

    def has_cloaking_tap(self, *targets: str | None) -> bool:
        return any((tap := self._tap_at(target)) and tap.cloaks for target in targets if target)

    def passed_on(self, call: Call) -> HttpRequest:
        """Returns the last attempt's request, with the handover if it goes to another tap."""
        attempt = call.last_attempt
        if not (tap := self._tap_at(attempt.upstream.url)):
            return attempt.sent
        handover = (call.handover or Handover()).after(call.scope.loaded, attempt.is_cloaked, tap.secret)
        headers = attempt.sent.headers.copy()
        headers[HANDOVER] = msgspec.json.encode(handover).decode()
        return attempt.sent.with_address(headers=headers)

    def _tap_at(self, target: str) -> RunningTap | None:
        if target not in self._listings:
            port = urlsplit(target).port if is_http_url(target) and is_loopback(target) else None
            self._listings[target] = (port, str(listing_path(port))) if port else None
        listing = self._listings[target]
        return tap_on(listing[0]) if listing and os.access(listing[1], os.F_OK) else None


def with_provider_url(headers: Headers, attempt: Attempt) -> Headers:
    """A reply's headers for the tap before this one."""
    headers = headers.copy()
    headers[PROVIDER_URL] = without_credentials((attempt.provider_url or attempt.url).partition("?")[0])
    return headers
