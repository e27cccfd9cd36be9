"""Credentials that their place in a URL or connection string gives away."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.reading import Cue, Span, line_before
from seamtap.privacy.detect.values import Shape, is_secret

_CUE = Cue(
    r"""(?:://|:\\/\\/)(?:[^\s/@"`\x01]+@|[^\s/:"'`\x01]*:[^\s/"'`\x01\d][^\s/"'`\x01]*/[^\s"'`@\x01]*@)""",
    r"@(?:tcp|unix)\(",
    r"jdbc:oracle:\w+:\w+/",
    r"/(?:api/webhooks|hooks|webhook|webhooks|services)/[\w/-]{20}",
)
# A password may hold an unescaped @, so the host is what follows the last one.
_LOGIN = re.compile(
    rb"""(?:://|:\\/\\/)(?P<user>[^\s/:"'`]*+)(?::(?P<value>[^\s"`]+?))?@(?=[\w.\[\]${}%:,<>-]*+(?:[/?\s"'`;)\\]|$))"""
)
_TOKEN_LOGIN = re.compile(rb"://(?P<value>[\w.~%-]{16,}+)(?::[\w-]{0,14})?@")
_GO_LOGIN = re.compile(rb"""(?:^|[\s"'`=(])[\w.-]++:(?P<value>[^\s"'`]++)$""")
_ORACLE_LOGIN = re.compile(rb"""jdbc:oracle:\w+:\w+/(?P<value>[^\s"']+)@""")
_WEBHOOK = re.compile(rb"/[\w/-]*/(?P<value>[\w-]{20,}+)(?![./])")
_HOOK_HOST = re.compile(rb"://[\w.-]*(?:discord|hooks\.|chat|mattermost)[\w.-]*$")
_NOBODY = re.compile(rb"(?i)[\w.-]*@(?:[\w-]+\.)*(?:example\.\w+|host(?:name)?)\b(?![.-])")


def find_url_credentials(data: bytes) -> Iterator[Span]:
    for start, _ in _CUE.spans(data):
        if data[start] == ord(":"):
            yield from _in_login(data, start)
        elif data[start] == ord("@"):
            lead = line_before(data, start)
            if (match := _GO_LOGIN.search(lead)) and is_secret(match["value"], Shape.WORDS):
                yield start - len(match["value"]), start
        elif data[start] == ord("j"):
            if (match := _ORACLE_LOGIN.match(data, start, start + 200)) and is_secret(match["value"], Shape.WORDS):
                yield match.span("value")
        elif match := _WEBHOOK.match(data, start, start + 200):
            if _HOOK_HOST.search(line_before(data, start, 80)) and is_secret(match["value"], Shape.LONG_RANDOM):
                yield match.span("value")


def _in_login(data: bytes, start: int) -> Iterator[Span]:
    if (token := _TOKEN_LOGIN.match(data, start, start + 400)) and is_secret(token["value"], Shape.LONG_RANDOM):
        yield token.span("value")
    login = _LOGIN.match(data, start, start + 2048)
    if (
        not login
        or not login["value"]
        or re.match(rb"\d+[/?]|x-oauth-basic", login["value"])
        or b"[" in login["user"]
        or b"(" in login["user"]
    ):
        return
    least = Shape.MIXED if _NOBODY.match(data, login.end() - 1, login.end() + 80) else Shape.WORDS
    if is_secret(login["value"], least):
        yield login.span("value")
