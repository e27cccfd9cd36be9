"""Telling what the user typed from what a harness adds in the user's name."""

import re

from seamtap.wire.model import Message

# Harnesses wrap their additions in tags with a compound name, such as <system-reminder> or <environment_context>.
# Translation puts <system> around a system message that it has to send as the user's.
_OPENING_TAG = re.compile(
    r"^[ \t]*<([a-z]+(?:[-_ ][a-z]+){1,4}|INSTRUCTIONS|skill|system)(?: [^<>\n]{0,200})?>", re.MULTILINE
)
_OPENING_WORDS = (
    "# AGENTS.md instructions",
    "This is the Gemini CLI.",
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "The conversation history before this point was compacted",
    "Caveat: The messages below were generated",
    "Base directory for this skill:",
    "[Request interrupted by user",
)


def split_typed(text: str) -> list[tuple[bool, str]]:
    """The text in runs, each with whether the user typed it."""
    if text.lstrip().startswith(_OPENING_WORDS):
        return [(False, text)]
    runs, done = [], 0
    while tag := _OPENING_TAG.search(text, done):
        end = text.find(closing := f"</{tag[1]}>", tag.end())
        if end < 0:
            break
        runs += [(True, text[done : tag.start()]), (False, text[tag.start() : (done := end + len(closing))])]
    return [(typed, run) for typed, run in [*runs, (True, text[done:])] if run.strip()]


def typed_text(message: Message) -> str:
    texts = (block.text for block in message.blocks if message.role == "user" and block.kind == "text")
    return "\n".join(run.strip() for text in texts for typed, run in split_typed(text) if typed)
