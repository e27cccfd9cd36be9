"""Local estimates of a prompt's tokens."""

from seamtap.translate.cache import Cache
from seamtap.wire import jsonio
from seamtap.wire.request import Part, Request
from seamtap.wire.weights import weight_of

_estimates: Cache[float] = Cache()


def estimate(prompt: Request) -> int:
    if inner := prompt.fields.get("generateContentRequest"):  # Gemini's count may wrap a whole request
        prompt = Request.parse(prompt.format, inner) if jsonio.as_object(jsonio.loads(inner)) else prompt
    return max(1, round(sum(_of_part(prompt, part) for part in prompt.parts)))


def _of_part(prompt: Request, part: Part) -> float:
    key = prompt.format.name, part.field, part.digest
    if (known := _estimates.get(key)) is not None:
        return known
    blocks = (block for block in prompt.message(part).blocks if block.kind != "thinking")
    return _estimates.put(key, sum(map(weight_of, blocks)), 0)
