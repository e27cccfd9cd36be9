"""Guesses at how many tokens a block takes. They are scaled to the provider's count, so only their ratios matter."""

from seamtap.wire import jsonio
from seamtap.wire.model import Block

_BYTES_A_TOKEN = 4
_FRAMING = 4
_MEDIA = 1500  # a screenshot, once the provider has scaled it down; its bytes tell nothing


def estimate_tokens(block: Block) -> float:
    if block.kind == "media":
        return _MEDIA
    if block.kind in ("text", "thinking", "tool_result"):
        # Thinking that is not disclosed travels in its signature, as base64.
        size = max(len(block.text.encode(errors="replace")), len(block.signature) // 2)
    else:
        size = len(jsonio.dumps(block.input if block.kind == "tool_call" else block.node))
    return _FRAMING + size / _BYTES_A_TOKEN + _MEDIA * len(block.media)


def is_bookkeeping(block: Block) -> bool:
    """Claude Code's billing line opens its system prompt, but the provider takes it off before the model and cache."""
    return block.kind == "text" and block.text.startswith("x-anthropic-billing-header:")
