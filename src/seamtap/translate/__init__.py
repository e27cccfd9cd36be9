"""Translates calls between Anthropic Messages, Chat Completions, Responses and Gemini. There is no I/O here.

    target = target_for(PROVIDERS["openrouter"], "moonshotai/kimi-k2")
    translation = translate_request(request, target, store, own_url)   # may raise UntranslatableError
    if isinstance(translation, Answer):                       # a token count, answered here
        return translation
    send(translation.request)                                 # it has no key yet; `changes` lists the losses

Then, by what the provider answers:

    an error     translation.learn(status, body)              # a Lesson: if `retry`, translate for its `target`
                 translation.error(status, headers, body)     # an Answer in the harness's shape
    a stream     stream = translation.stream()                # feed(event), keep_alive() and close() give events
    a body       translation.reply(body)                      # an Answer

A request that already has the target's format is only fitted to the model. `converts_reply` is then false, and its
reply passes as it is. If it also goes to `own_url`, the harness's own upstream, it keeps its headers and its login.

`store` is one conversation's `ReasoningStore`. Reasoning and the provider's own ids rest there, and return only to the
model that made them. The request depends on nothing but the history, the target and the store, and grows only at its
end. Parts that were sent before are the same objects again.

`open_compactions(request)` belongs on every request that is not translated, since a summary that seamtap made for
Codex outlives the rule that led to it.

To find your way: `formats/` reads each format into `neutral` and writes it back; `rebuild` and `history` make a
request, and `fit` adjusts one that keeps its format; `stream` makes the reply; `catalog` holds the data.
"""

from seamtap.translate.catalog import target_for
from seamtap.translate.compaction import open_compactions
from seamtap.translate.neutral import Change, UntranslatableError
from seamtap.translate.refusals import Lesson
from seamtap.translate.saved import ReasoningStore
from seamtap.translate.stream import StreamTranslator
from seamtap.translate.target import Target
from seamtap.translate.translation import Answer, Translation, translate_request

__all__ = [
    "Answer",
    "Change",
    "Lesson",
    "ReasoningStore",
    "StreamTranslator",
    "Target",
    "Translation",
    "UntranslatableError",
    "open_compactions",
    "target_for",
    "translate_request",
]
