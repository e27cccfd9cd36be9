"""Reads a provider's error, and learns from it what a model takes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from seamtap.config.providers import Limits, Quirks, overlay
from seamtap.translate.formats.base import Problem
from seamtap.translate.neutral import EFFORTS, Settings
from seamtap.translate.target import Target
from seamtap.wire import jsonio
from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.model import Failure

_LONGEST_MESSAGE = 4000
_LEAST_OUTPUT = 256
_NUMBER = r"(\d{1,3}(?:,\d{3}){1,3}|\d{1,10})"


def _patterns(*patterns: str) -> list[re.Pattern[str]]:
    return [re.compile(pattern.replace("#", _NUMBER), re.IGNORECASE) for pattern in patterns]


(_OVERFLOW,) = _patterns(
    r"(prompt|input) is too long|context[_ ](length|window|size|limit)|maximum prompt length|model token limit"
    r"|input token count|input tokens exceed|prompt too long|reduce the length of the (messages|prompt)"
)
_WINDOWS = _patterns(
    r"> # maximum",
    r"\d \+ \d+ > #",
    r"# maximum context",
    r"(?:context (?:length|window|size)|prompt length|tokens allowed|token limit|configured limit)"
    r"(?: is| of| only|:|\s|\()*#",
    r"n_ctx\W+#",
)
_PROMPTS = _patterns(
    r"too long: #",
    r"limit:\s+# \+",
    r"# (?:in the messages|in your prompt|input tokens|tokens from the input)",
    r"(?:resulted in|contains|request \(|token count \(|n_prompt_tokens\W+)\s*#",
)
_TOTALS = _patterns(r"requested(?: about|:)? #")
_OUTPUT_FIELD = re.compile(r"max_?(output_?|completion_|new_)?tokens|(output|completion) tokens|maximum tokens", re.I)
_BARE_NUMBER = re.compile(rf"(?<![\w.-]){_NUMBER}(?![\w-])( \(exclusive\))?")


class Lesson(NamedTuple):
    target: Target  # its `quirks` and `limits` hold for later calls too
    retry: bool  # whether the request, translated again for this target, is a different one


def read_error(target: Target, status: int, headers: Mapping[str, str], body: bytes) -> Failure:
    parsed = jsonio.loads_or_text(body)
    data = as_object(parsed[0] if isinstance(parsed, list) and parsed else parsed)  # Google may wrap it in a list
    failure = target.format.failure(data) or Failure(as_text(data.get("message")), status)
    message = failure.message or body[:_LONGEST_MESSAGE].decode(errors="replace").strip() or f"HTTP {status}"
    error = as_object(data.get("error"))
    if inner := as_text(as_object(error.get("metadata")).get("raw")):  # OpenRouter keeps the real words here
        message += f": {inner}"
    if error.get("code") == "context_length_exceeded" and not _OVERFLOW.search(message):
        message += " (context_length_exceeded)"
    if "n_ctx" in error and not _first(_WINDOWS, message):
        message += f" (n_prompt_tokens: {error.get('n_prompt_tokens')}, n_ctx: {error['n_ctx']})"
    waits = ((headers.get("retry-after-ms", ""), 1000), (headers.get("retry-after", ""), 1))
    wait = next((float(text) / unit for text, unit in waits if re.fullmatch(r"\d{1,9}(\.\d+)?", text)), failure.wait)
    return replace(failure, message=message[:_LONGEST_MESSAGE], status=status, wait=wait)


def as_problem(failure: Failure, target: Target, sent: Settings, estimate: int) -> Problem:
    """Words an error for the harness. The provider's own words always stay in it."""
    message = f"{target.model} at {target.origin}: {failure.message}"
    if not _is_overflow(failure):
        return Problem(replace(failure, message=message))
    window = _first(_WINDOWS, failure.message) or target.limits.context_window or estimate
    size = max(_prompt_size(failure.message, sent) or estimate, window + 1)
    message = f"prompt is too long: {size} tokens > {window} maximum ({message})"
    return Problem(replace(failure, message=message, status=400), is_overflow=True)


def lesson_from(failure: Failure, target: Target, sent: Settings) -> Lesson | None:
    """Each lesson lowers or removes something that was sent, so that trying again comes to an end."""
    if _is_overflow(failure) and (window := _first(_WINDOWS, failure.message)):
        taught = replace(target, limits=overlay(target.limits, Limits(context_window=window)))
        room = window - (_prompt_size(failure.message, sent) or window)
        fits = _LEAST_OUTPUT <= room < (sent.max_tokens or 0)
        return Lesson(replace(taught, room=room) if fits else taught, fits)
    if failure.status not in (400, 422) or _is_overflow(failure):
        return None
    quirks, limits = _refused(failure.message, target, sent)
    taught = replace(target, quirks=overlay(target.quirks, quirks), limits=overlay(target.limits, limits))
    return Lesson(taught, True) if taught != target else None


def _refused(message: str, target: Target, sent: Settings) -> tuple[Quirks, Limits]:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, message, re.IGNORECASE))

    is_chat = target.format.name == "openai-chat"
    is_unknown = says(r"unsupported|not supported|unknown|unrecognized|not permitted|extra|not allowed")
    if is_chat and says(r"reasoning_content") and says(r"missing|must be passed|required"):
        return Quirks(), Limits(reasoning_content=True)
    if is_chat and says(r"tool.call.id") and says(r"length of 9|9 (alphanumeric|char)"):
        return Quirks(), Limits(mistral_history=True)
    if sent.max_tokens and _OUTPUT_FIELD.search(message) and not says(r"budget"):
        numbers = (_as_int(found[1]) - bool(found[2]) for found in _BARE_NUMBER.finditer(message))
        if most := max((n for n in numbers if _LEAST_OUTPUT <= n < sent.max_tokens), default=None):
            return Quirks(), Limits(max_output=most)
        if is_chat and is_unknown and says(r"max_completion_tokens") and not target.quirks.max_tokens_field:
            return Quirks("max_tokens" if target.has_vendors_model else "max_completion_tokens"), Limits()
        if says(r"too (large|high|big)|exceed|range") and sent.max_tokens > 4096:  # it names no figure
            return Quirks(), Limits(max_output=8192 if sent.max_tokens > 8192 else 4096)
    if sent.sampling and says(r"temperature|top_?[pk]\b"):
        return Quirks(), Limits(sampling="one" if says(r"both") and target.limits.sampling != "one" else "none")
    if sent.tool_choice == "required" and says(r"tool_choice"):
        return Quirks(), Limits(forced_tools=False)
    if sent.schema and says(r"response_format|json_schema|output_config\.format|output format"):
        return Quirks(), Limits(json_schema=False)
    if is_unknown and says(r"stream_options|prompt_cache_key"):
        return Quirks(stream_options=False) if says(r"stream_options") else Quirks(cache_key=False), Limits()
    if says(r"signature|reasoning_content|messages\.\d|input\[\d|item"):  # about the history, not about a setting
        return Quirks(), Limits()
    if says(r"encrypted.content is not supported"):
        return Quirks(), Limits(reasoning="none")
    if (sent.effort or sent.budget is not None) and says(r"reasoning|thinking|effort"):
        return Quirks(), _reasoning_instead(message, target, sent)
    return Quirks(), Limits()


def _reasoning_instead(message: str, target: Target, sent: Settings) -> Limits:
    listed = re.split(r"supported (?:values|levels)|one of|should be", message, maxsplit=1, flags=re.IGNORECASE)[1:]
    named = tuple(each for each in EFFORTS if listed and re.search(rf"\b{each}\b", listed[0]))
    if named and sent.effort and sent.effort not in named:
        return Limits(efforts=named)
    if sent.budget and target.limits.reasoning is None and re.search(r"adaptive|thinking_?level", message, re.I):
        return Limits(reasoning="effort")
    return Limits(reasoning="none")


def _is_overflow(failure: Failure) -> bool:
    """A limit on tokens a minute is worded much like one on the prompt."""
    is_about_output = re.search(r"maximum value for `max_(completion_)?tokens`", failure.message)  # Groq names both
    return failure.status != 429 and bool(_OVERFLOW.search(failure.message)) and not is_about_output


def _prompt_size(message: str, sent: Settings) -> int | None:
    total = _first(_TOTALS, message)
    return _first(_PROMPTS, message) or (total and max(total - (sent.max_tokens or 0), 1))


def _first(patterns: list[re.Pattern[str]], message: str) -> int | None:
    return next((_as_int(found[1]) for pattern in patterns if (found := pattern.search(message))), None)


def _as_int(digits: str) -> int:
    return int(digits.replace(",", ""))
