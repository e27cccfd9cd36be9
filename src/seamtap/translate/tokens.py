"""Local estimates of a prompt's tokens."""

from seamtap.translate.cache import Cache
from seamtap.wire import jsonio
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.prompt.token_estimate import estimate_tokens

_estimates: Cache[float] = Cache()


def estimate(prompt: Prompt) -> int:
    if inner := prompt.fields.get("generateContentRequest"):  # Gemini's count may wrap a whole request
        prompt = Prompt.parse(prompt.format, inner) if jsonio.as_object(jsonio.loads(inner)) else prompt
    return max(1, round(sum(_of_part(prompt, part) for part in prompt.parts)))


def _of_part(prompt: Prompt, part: Part) -> float:
    key = prompt.format.name, part.field, part.digest
    if (known := _estimates.get(key)) is not None:
        return known
    blocks = (block for block in prompt.message(part).blocks if block.kind != "thinking")
    return _estimates.put(key, sum(map(estimate_tokens, blocks)), 0)
