"""Credentials that their place in a URL or connection string gives away."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.phrases import Phrase
from seamtap.privacy.detect.reading import Cue, Hit, Span
from seamtap.privacy.detect.values import Shape, is_secret

# Each starts with a fixed text, which RE2 skips to many times faster than it reads.
_USER_INFO = r"""(?:[^\s/@"`\x01]+@|[^\s/:"'`\x01]*:[^\s/"'`\x01\d][^\s/"'`\x01]*/[^\s"'`@\x01]*@)"""
_URL_CUES = Cue("://" + _USER_INFO), Cue(r":\\/\\/" + _USER_INFO)
_GO_CUE = Cue(r"@(?:tcp|unix)\(")

# A password may hold an unescaped @, so the host is what follows the last one.
_LOGIN = re.compile(
    rb""":\\?/\\?/[^\s/:"'`\[(]*+:(?P<value>[^\s"`]+?)@(?!\w*/[^\s@/]*@\w)(?=[\w.\[\]${}%:,<>-]*+(?:[/?\s"'`;)\\]|$))"""
)
_TOKEN_LOGIN = re.compile(rb"://(?P<value>[\w.~%-]{16,}+)(?::[\w-]{0,14})?@")
_GO_LOGIN = re.compile(rb"""(?:^|[\s"'`=(])[\w.-]++:(?P<value>[^\s"'`]++)$""")
_NO_PASSWORD = re.compile(rb"\d+[/?,]|x-oauth-basic")
_NOBODY = re.compile(rb"(?i)@(?:[\w-]+\.)*(?:example\.\w+|host(?:name)?)\b(?![.-])")

_ONE_TIME = r"/(?:(?:reset|verify|magic|[\w-]*password)[\w-]*|invite|invitations?|confirm|activate|token)/"
_WEBHOOK = r"://(?:[\w-]+\.)*(?:discord(?:app)?\.com/api/webhooks|hooks\.[\w.]+/\w+|(?:chat|mattermost)[\w.-]*/hooks)/"
URL_PHRASES = [
    Phrase(_ONE_TIME, r"(?P<value>[\w-]{20,}+)(?![./]\w)", Shape.LONG_RANDOM),
    Phrase(_WEBHOOK, r"(?:[\w-]+/)*(?P<value>[\w-]{20,}+)", Shape.LONG_RANDOM),
    Phrase(r"[?&]u=[\w.@%-]+&p=", ""),
    Phrase(r"jdbc:oracle:\w+:\w+/", r"""(?P<value>[^\s"']+)@"""),
]


def find_url_credentials(lines: Lines) -> Iterator[Hit]:
    data = lines.data
    for start, _ in (span for cue in _URL_CUES for span in cue.spans(data)):
        yield from ((*span, "the password in a URL") for span in _in_login(data, start))
    for at, _ in _GO_CUE.spans(data):
        if (match := _GO_LOGIN.search(lines.at(at).lead(at))) and is_secret(match["value"], Shape.WORDS):
            yield at - len(match["value"]), at, "the password in a connection string"


def _in_login(data: bytes, start: int) -> Iterator[Span]:
    if (token := _TOKEN_LOGIN.match(data, start, start + 400)) and is_secret(token["value"], Shape.LONG_RANDOM):
        yield token.span("value")
    login = _LOGIN.match(data, start, start + 2048)
    if login and not _NO_PASSWORD.match(login["value"]):
        least = Shape.MIXED if _NOBODY.match(data, login.end() - 1, login.end() + 80) else Shape.WORDS
        if is_secret(login["value"], least):
            yield login.span("value")
