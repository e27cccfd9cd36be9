"""Configs that send calls to strict providers, and what must hold of the requests that arrive."""

import json
from difflib import unified_diff
from functools import partial
from itertools import pairwise

from . import PROVIDERS, Chat

TARGETS = PROVIDERS | {dialect: partial(Chat, dialect=dialect) for dialect in ("deepseek", "kimi", "mistral")}


def config_for(up, *rules):
    """Names `up` as the provider "up", whose key is in $UP_KEY. With no rules, every call goes there."""
    provider = {"url": up.url, "format": up.format, "key": {"env": "UP_KEY"}}
    return {"providers": {"up": provider}, "rules": list(rules) or [{"onRequest": {"use": f"up/{up.model}"}}]}


def fallback_to(up):
    return {"onUpstreamError": {"retryOn": [429, 529], "max": 0, "fallback": [f"up/{up.model}"]}}


def assert_append_only(turns):
    for number, (before, after) in enumerate(pairwise(turns), 1):
        old, new = (json.dumps(turn.history[: len(before.history)], indent=0).splitlines() for turn in (before, after))
        assert old == new, "\n".join([f"Turn {number} rewrote the history:", *unified_diff(old, new, lineterm="")])


def assert_never_sent(up, *texts):
    for request in up.requests:
        assert not [text for text in texts if text in f"{request.path} {request.headers} {request.text}"]
