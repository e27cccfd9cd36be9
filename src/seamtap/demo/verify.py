"""The checks of `cloak verify`. The user's rules stay out, since a rule could send a call to a real provider."""

import socket
from collections.abc import AsyncIterator

from msgspec.structs import replace

from seamtap.config.privacy import Privacy
from seamtap.demo.cloaked import Side, cloaked_session, made_up_password, model
from seamtap.demo.harness import CallFailedError
from seamtap.demo.provider import ScriptedProvider
from seamtap.home import state_dir
from seamtap.privacy.placeholders import placeholders_in
from seamtap.store.reader import Filter, read_calls
from seamtap.store.vault import Vault


async def checks(privacy: Privacy) -> AsyncIterator[tuple[bool, str]]:
    """Whether each claim holds. Run it in a temporary home."""
    password = made_up_password()
    if "secret" not in privacy.kinds:
        Vault().add([password])
    async with ScriptedProvider(model) as provider:
        try:
            got, shown = await cloaked_session(provider, privacy, password)
        except CallFailedError as error:
            yield False, str(error)
            return
        has_leaked = any(password.encode() in seen.plain for seen in provider.seen)
        is_hidden = bool(placeholders_in(shown.file.encode())) and not has_leaked
        yield is_hidden, "the provider got a placeholder, and never the password"
        yield got.command == Side.of(password).command, "a streamed tool call came back with the real password"
        yield got.answer == Side.of(password).answer, "streamed text came back with the real password"
        yield not _is_stored_in_plain_text(password.encode()), "none of seamtap's files has the password in plain text"
        yield (
            await _is_blocked_without_cloakpipe(provider, privacy),
            "in strict mode, a CloakPipe that is down blocks the call",
        )


def _is_stored_in_plain_text(value: bytes) -> bool:
    with read_calls() as reader:
        stored = [bodies for call in list(reader.calls(Filter())) if (bodies := reader.bodies(call))]
    files = [path.read_bytes() for path in state_dir().iterdir() if path.is_file()]
    return any(value in data for data in (*files, *(each.request + each.response for each in stored)))


async def _is_blocked_without_cloakpipe(provider: ScriptedProvider, privacy: Privacy) -> bool:
    provider.seen.clear()
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))  # held, so that nothing else can answer there
        down = replace(privacy, strict=True, cloakpipe=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        try:
            await cloaked_session(provider, down, made_up_password())
        except CallFailedError:
            return not provider.seen
    return False
