"""Keeps what a provider said that the harness cannot carry, and puts it back when the step returns in a history.

The harness's history decides what text and which calls there were, since a rule or the user may have changed them. A
saved step adds the reasoning, the provider's own ids, the order, and the exact spelling of text and arguments.
"""

from hashlib import sha256
from typing import Protocol

import msgspec
from msgspec.structs import replace

from seamtap.translate.neutral import Call, Opaque, Said, Text
from seamtap.translate.target import Target
from seamtap.translate.tools import as_input, free_text
from seamtap.wire import jsonio


class ReasoningStore(Protocol):
    """One conversation's saved steps. `get` is called for every step of the history, so it must be quick."""

    def get(self, key: bytes, /) -> bytes | None: ...

    def put(self, key: bytes, value: bytes, /) -> None: ...


def key_prefix(target: Target) -> bytes:
    """The model counts too, since a gateway has many vendors behind one origin."""
    return sha256(f"{target.origin} {target.format.name} {target.model}".encode(errors="replace")).digest()[:12]


def call_key(call_id: str) -> bytes:
    return b"c" + call_id.encode(errors="replace")


def text_digest(text: str) -> bytes:
    return sha256(_squeezed(text).encode(errors="replace")).digest()[:12]


def text_key(digest: bytes, place: str) -> bytes:
    """A step with no calls is known by its words and its place, since a model may say "Done." twice."""
    return b"t%b%b" % (digest, place.encode())


def save(store: ReasoningStore, prefix: bytes, place: str, said: list[Said], shown: str) -> None:
    """`shown` is the text that the harness got."""
    # The harness sends the input again, so it is kept only where its spelling matters.
    small = [replace(each, input={}) if isinstance(each, Call) else each for each in said]
    value = jsonio.dumps(msgspec.to_builtins(small))
    keys = [prefix + call_key(each.id) for each in said if isinstance(each, Call)]
    first, *others = keys or [prefix + text_key(text_digest(shown), place)]
    store.put(first, value)
    for key in others:  # a rule may drop the first call
        store.put(key, first)


def load(store: ReasoningStore, prefix: bytes, key: bytes) -> bytes | None:
    value = store.get(prefix + key)
    return store.get(value) if value and value.startswith(prefix) else value


def restored(blocks: list[Text | Call], saved: bytes | None) -> list[Said]:
    texts = [each for each in blocks if isinstance(each, Text) and each.text.strip()]
    calls = [each for each in blocks if isinstance(each, Call)]
    if not (said := _decoded(saved)):
        return [*texts, *calls]
    own_texts = [each.text for each in said if isinstance(each, Text)]
    same_text = _squeezed("".join(own_texts)) == _squeezed("".join(each.text for each in texts))
    texts = [] if same_text else texts
    result: list[Said] = []
    lost_first_call = False
    for own in said:
        if isinstance(own, Opaque) or (isinstance(own, Text) and same_text):
            result.append(own)
            continue
        result += texts
        texts = []
        if isinstance(own, Call):
            call = next((each for each in calls if each.id == own.id), None)
            is_first = not any(isinstance(each, Call) for each in result)
            if call is None:
                lost_first_call |= is_first
                continue
            calls.remove(call)
            # A call that has become the first lacks the first's signature, as another model's would.
            result.append(call if is_first and lost_first_call else _as_made(call, own))
    return [*result, *texts, *calls]


def _as_made(call: Call, own: Call) -> Call:
    made = as_input(own.arguments) if own.arguments else None
    is_same = made == call.input or (made and len(made) == 1 and call.input == {"input": free_text(made)})
    spelling = {"input": made, "arguments": own.arguments} if is_same else {}
    return replace(call, own_id=own.own_id, extra=own.extra, **spelling)


def _decoded(saved: bytes | None) -> list[Said]:
    try:
        return msgspec.convert(jsonio.loads(saved), list[Said]) if saved else []
    except (jsonio.UnreadableError, msgspec.ValidationError):
        return []  # the step then counts as another model's


def _squeezed(text: str) -> str:
    """Harnesses trim and join texts."""
    return "".join(text.split())
