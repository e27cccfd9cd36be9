"""What the extension inside pi or opencode asks of its tap: POST /-/seamtap/ACTION, with the run's token.

No action gives out a hidden value, since the token is also in the environment of the agent's shell.
"""

import asyncio
import hmac
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from hashlib import sha256
from pathlib import PurePath
from typing import Any
from urllib.parse import urlsplit

import msgspec
from aiohttp import web

from seamtap.errors import UserError
from seamtap.privacy.request import NotCloakedError
from seamtap.privacy.text import Text
from seamtap.record.recorder import Recorder
from seamtap.report.summary import summarize
from seamtap.report.units import dollars
from seamtap.server.mounts import Mount
from seamtap.store.cloaked_sessions import was_cloaked
from seamtap.store.reader import Filter, read_calls
from seamtap.store.records import Hidden
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import endpoint_of
from seamtap.wire.harness.error_wording import unretried
from seamtap.wire.http.urls import is_http_url, origin_of

PATH = "/-/seamtap/"

Answer = dict[str, Any]

# The end of a model call's path. What comes before it is the base URL, which --target or a rule may replace.
_OWN_PART = re.compile(
    r"(/v\d[a-z\d]*)?/(chat/completions|(responses|messages)(/\w+)?|models/[^/]+:\w+|v1internal:\w+)/?$"
)
# pi's names for the APIs, and opencode's for the libraries, that are known to send through `fetch`.
_THROUGH_FETCH = re.compile(
    r"anthropic-messages|(azure-)?openai-(completions|(codex-)?responses)|mistral-conversations"
    r"|google-(generative-ai|vertex)|@ai-sdk/.+|@openrouter/ai-sdk-provider"
)
_PI_OWN_EXTENSIONS = ("llama.cpp",)


class Question(msgspec.Struct, rename="camel"):
    client: str
    session: str = ""
    parent: str = ""  # the file of the session that this one was forked from
    must_tap_all: bool = False  # the launch may resume a cloaked conversation, under any id
    provider: str = ""
    api: str = ""
    own_code: bool = False  # another extension makes this provider's calls
    shows_notices: bool = False  # the tap's own wait until a launched harness has ended
    url: str = ""
    text: str = ""


class Control:
    def __init__(self, mount: Mount, recorder: Recorder, port: int, reload: Callable[[], Awaitable[None]]) -> None:
        self._mount, self._recorder, self._port = mount, recorder, port
        self._reload = reload
        self._actions: dict[str, Callable[[Question], Awaitable[Answer]]] = {
            "provider": self._provider,
            "route": self._route,
            "hide": self._hide,
            "status": self._status,
            "sniff": self._sniff,
            "privacy": self._privacy,
        }

    async def handle(self, incoming: web.Request, name: str) -> web.Response:
        given = incoming.headers.get("authorization", "").encode(errors="replace")
        if not hmac.compare_digest(given, f"Bearer {self._mount.token}".encode()):
            return _reply(401, {"error": "this needs the token of the run that is listening here."})
        if not (action := self._actions.get(name)):
            return _reply(404, {"error": "the extension and seamtap are not of one version. Install it again."})
        try:
            question = msgspec.convert(jsonio.loads(await incoming.read()), Question)
        except (msgspec.ValidationError, jsonio.UnreadableError, jsonio.LimitError):
            return _reply(400, {"error": "the question cannot be read."})
        try:
            await self._reload()  # a saved config may have turned cloaking on
            return _reply(200, await action(question))
        except (UserError, NotCloakedError) as error:
            return _reply(400, {"error": str(error)})

    async def _provider(self, asked: Question) -> Answer:
        """Whether the tap can read this provider's calls, before one is made."""
        if not _THROUGH_FETCH.fullmatch(asked.api):
            return self._untapped(asked, asked.provider, f"its API, {asked.api}, is none that seamtap knows")
        if asked.own_code and asked.provider not in _PI_OWN_EXTENSIONS:
            return self._untapped(asked, asked.provider, "another extension makes its calls") | {"tapped": True}
        return {"tapped": True}

    async def _route(self, asked: Question) -> Answer:
        """The address on the tap that stands for a URL."""
        if not is_http_url(asked.url):
            raise UserError("the provider's base URL must start with http:// or https://. Correct it.")
        mount, url = self._mount, urlsplit(asked.url)
        own = _OWN_PART.search(url.path)
        if not (own and endpoint_of("POST", url.path, {}).has_prompt):
            if url.path.endswith("/token"):  # a login is being renewed
                return {}
            return self._untapped(asked, origin_of(asked.url), "its API is none that seamtap knows")
        base: str | None = f"{url.scheme}://{url.netloc}{url.path[: own.start()]}"
        if url.port == self._port and url.path.startswith("/~"):  # one of our variables has led it here already
            base = mount.routes.get(url.path[2:].partition("/")[0])
        name = sha256(jsonio.dumps([base, asked.client, asked.session])).hexdigest()[:16]
        mount.routes[name], mount.caller_hints[name] = base, (asked.client, asked.session)
        return {"path": f"/~{name}{own[0]}" + (f"?{url.query}" if url.query else "")}

    def _untapped(self, asked: Question, name: str, cause: str) -> Answer:
        if use := self._mount.scope.use:
            refusal = f"--use sends every call to {use}, and {name} cannot be tapped: {cause}. Choose another provider."
            raise UserError(unretried(refusal, asked.client))
        if self._cloaks(asked) or asked.must_tap_all:
            why, other_way = "cloaking is on", ""
            if not self._mount.scope.cloaks:
                why, other_way = "this conversation may be cloaked", ", or start with `seamtap run --no-cloak`"
            refusal = f"{why}, and {name} cannot be tapped: {cause}. Choose another provider{other_way}."
            raise UserError(unretried(refusal, asked.client))
        if not self._mount.scope.notices.is_first(("untapped", name)):
            return {}
        notice = f"calls to {name} may bypass the tap: {cause}."
        if asked.shows_notices:
            return {"notice": f"seamtap: {notice}"}
        self._mount.scope.notices.say(notice)
        return {}

    def _cloaks(self, asked: Question) -> bool:
        """Whether this session is cloaked: by the flag or the config, or because it was before."""
        if self._mount.scope.cloaks or self._mount.scope.cloak is False:
            return self._mount.scope.cloaks
        parent = PurePath(asked.parent).stem.partition("_")[2]  # pi names its files TIME_ID.jsonl
        return any(was_cloaked(session) for session in (asked.session, parent) if session)

    async def _hide(self, asked: Question) -> Answer:
        """A message as the harness should save it."""
        if not self._cloaks(asked):
            return {"text": asked.text}
        text, counts = await asyncio.to_thread(self._hidden, asked)
        if counts and self._mount.scope.config.privacy.audit:
            hidden = self._mount.hidden_ahead.setdefault(asked.session, [])
            hidden += [Hidden(kind, count, "a message, as it was typed") for kind, count in counts.items()]
        return {"text": text}

    def _hidden(self, asked: Question) -> tuple[str, Counter[str]]:
        from seamtap.privacy.cloaker import cloaker_for

        scope = self._mount.scope
        cloaked = cloaker_for(scope.config.privacy).cloak([Text(asked.text)], scope.project, asked.session or None)
        return cloaked.texts[0], cloaked.hidden[0]

    async def _status(self, asked: Question) -> Answer:
        await self._recorder.caught_up()
        cost = await asyncio.to_thread(_cost_of, asked.session)
        text = f"seamtap {cost} · cloaking {'on' if self._cloaks(asked) else 'off'}"
        return {"text": text, "strict": self._mount.scope.config.privacy.strict}

    async def _sniff(self, asked: Question) -> Answer:
        from seamtap.report.sniff import sniff

        await self._recorder.caught_up()
        scope = self._mount.scope
        return {"text": await asyncio.to_thread(sniff, asked.text.split(), asked.session, scope, "/httpsniff")}

    async def _privacy(self, asked: Question) -> Answer:
        from seamtap.privacy.status import status_text

        scope = self._mount.scope
        return {"text": await asyncio.to_thread(status_text, scope.config.privacy, self._cloaks(asked))}


def _cost_of(session: str) -> str:
    try:
        with read_calls() as reader:
            summary = summarize(reader, Filter(session=session))
    except UserError:  # a broken store must not stop pi
        return dollars(None)
    return summary.cost_text if summary.calls else dollars(0)


def _reply(status: int, answer: Answer) -> web.Response:
    return web.Response(status=status, body=jsonio.dumps(answer), content_type="application/json")
