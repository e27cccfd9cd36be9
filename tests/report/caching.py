"""A provider's prompt cache, written from the vendors' references and with none of seamtap's code."""

import json
from dataclasses import replace

from seamtap.demo.provider import Usage


class Cache:
    """Serves the longest run of opening blocks that an earlier request to the same model began with."""

    def __init__(self):
        self._requests = []

    def counted(self, seen, say):
        body = seen.json
        blocks = [json.dumps(block, sort_keys=True) for block in _blocks(body)]
        shared = max((_shared(blocks, old) for model, old in self._requests if model == seen.model), default=0)
        self._requests.append((seen.model, blocks))
        read, rest = (sum(len(block) // 4 for block in each) for each in (blocks[:shared], blocks[shared:]))
        is_anthropic = seen.endpoint.format.name == "anthropic"
        return replace(say, usage=Usage(3, 50, read, rest) if is_anthropic else Usage(rest, 50, read))

    def forget(self):
        self._requests.clear()


def _blocks(body):
    yield from map(_bare, body.get("tools", []))
    yield from (block for block in _content(body.get("system", [])) if "x-anthropic-billing" not in block["text"])
    for message in body.get("messages", []):
        yield from _content(message.get("content") or [])
        yield from message.get("tool_calls", [])
    yield from body.get("input", []) + body.get("contents", [])


def _content(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(map(_bare, content))


def _bare(block):
    return {key: value for key, value in block.items() if key != "cache_control"}


def _shared(one, other):
    return next(
        (n for n, pair in enumerate(zip(one, other, strict=False)) if pair[0] != pair[1]), min(len(one), len(other))
    )
