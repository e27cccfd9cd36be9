"""Restores the reply to a request that is no model call, but may fetch what went out cloaked earlier."""

import asyncio
from contextlib import suppress
from dataclasses import replace

from seamtap.pipeline.lookahead import Lookahead
from seamtap.privacy.reply import Restoring
from seamtap.rules.outcomes import BlockedError
from seamtap.store.records import Step
from seamtap.upstream.errors import UnreachableError
from seamtap.wire.http.messages import HttpReply


async def restore_side_reply(reply: HttpReply, restoring: Restoring | None, steps: list[Step]) -> HttpReply:
    """Restores the reply's placeholders. Raises BlockedError where some could reach the harness."""
    if not (restoring and restoring.reads_side_reply and 200 <= reply.status < 300):
        return reply
    ahead = Lookahead(reply)
    if await ahead.is_stream():
        raise BlockedError("it is a stream that seamtap does not know. To get it, start with --no-cloak.", "cloaking")
    whole = await ahead.whole()
    if ahead.broke_off:
        raise UnreachableError("the provider's reply broke off. Try again.")
    if whole is not None:
        with suppress(UnicodeError):
            data = await asyncio.to_thread(restoring.side_reply, whole.data, steps)
            return ahead.again() if data is whole.data else replace(whole, data=data).as_http()
    raise BlockedError("its placeholders cannot be restored. To get it, start with --no-cloak.", "cloaking")
