"""Fits a request's settings to what a model takes."""

from dataclasses import replace

from seamtap.translate.neutral import EFFORTS, Change, Settings
from seamtap.translate.target import Target

_BUDGETS: dict[str, int] = dict(zip(EFFORTS, (0, 1024, 2048, 8192, 16_384, 32_768, 63_999), strict=True))
_USUAL_EFFORTS = ("low", "medium", "high")
_USUAL_OUTPUT = 32_000
_LEAST_CLAUDE_BUDGET = 1024
_LEAST_RESPONSES_OUTPUT = 16
_SAMPLING = {
    "anthropic": ("temperature", "top_p", "top_k"),
    "openai-responses": ("temperature", "top_p"),
    "openai-chat": ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty"),
}


def fitted(asked: Settings, target: Target, changes: list[Change], room: int | None, may_think: bool) -> Settings:
    """`room` is what the window leaves for output. `may_think` is false in a tool loop that began without thinking."""
    settings = replace(asked, max_tokens=_output_limit(asked.max_tokens, target, room))
    if asked.max_tokens and settings.max_tokens and settings.max_tokens < asked.max_tokens:
        changes.append(Change("lowered", "output limit", f"{asked.max_tokens} to {settings.max_tokens}"))
    elif settings.max_tokens != asked.max_tokens:
        changes.append(Change("added", "output limit", str(settings.max_tokens)))
    if settings.tool_choice == "required" and target.limits.forced_tools is False:
        settings.tool_choice, settings.chosen_tool = "auto", None
        changes.append(Change("lowered", "tool choice", "the model cannot be forced to call a tool"))
    settings.effort, settings.budget = _reasoning(settings, target, may_think)
    if (before := _reasoning_text(asked)) and (after := _reasoning_text(settings)) != before:
        if not settings.reasons and asked.reasons:
            changes.append(Change("dropped", "reasoning setting", before))
        elif after:
            changes.append(Change("lowered" if _rank(settings) < _rank(asked) else "renamed", before, after))
    settings.sampling = _sampling(settings, target)
    for name, value in asked.sampling.items():
        if name not in settings.sampling:
            changes.append(Change("dropped", name))
        elif settings.sampling[name] != value:
            changes.append(Change("lowered", name, f"{value} to {settings.sampling[name]}"))
    settings.stop = _stops(asked.stop, target)
    if settings.stop != asked.stop:
        changes.append(Change("dropped", "stop sequences", f"{len(asked.stop) - len(settings.stop)}"))
    return settings


def _output_limit(asked: int | None, target: Target, room: int | None) -> int | None:
    if asked is None and target.format.protocol == "anthropic":
        asked = min(target.limits.max_output or _USUAL_OUTPUT, 2 * _USUAL_OUTPUT)
    if asked is None:
        return None
    limit = min(filter(None, (asked, target.limits.max_output, room, target.room)), default=1)
    return max(limit, _LEAST_RESPONSES_OUTPUT) if target.format.name == "openai-responses" else limit


def _reasoning(settings: Settings, target: Target, may_think: bool) -> tuple[str | None, int | None]:
    limits, protocol = target.limits, target.format.protocol
    if limits.reasoning == "none" or (settings.effort is None and settings.budget is None):
        return None, None
    is_forced = protocol == "anthropic" and settings.tool_choice == "required"  # refused together with thinking
    if protocol == "openai" or limits.reasoning == "effort":
        efforts = limits.efforts or _USUAL_EFFORTS
        if target.quirks.reasoning_field == "thinking":
            efforts = ("none", *efforts)
        if is_forced or (not settings.reasons and not limits.reasoning and "none" not in efforts):
            return None, None
        rank = _rank(settings)
        choices = [each for each in efforts if each != "none" or not rank] or efforts
        return min(choices, key=lambda each: (abs(EFFORTS.index(each) - rank), -EFFORTS.index(each))), None
    budget = _BUDGETS[settings.effort or "none"] if settings.budget is None else settings.budget
    budget = min(budget, limits.max_budget or budget)
    if settings.max_tokens and (settings.budget is None or budget >= settings.max_tokens):
        budget = min(budget, settings.max_tokens // 2)  # the answer needs room too
    if protocol != "anthropic":
        return None, max(budget, limits.min_budget or 0)
    if not settings.reasons or is_forced or not may_think or (settings.max_tokens or 0) <= _LEAST_CLAUDE_BUDGET:
        return None, None
    return None, max(budget, _LEAST_CLAUDE_BUDGET)


def _rank(settings: Settings) -> int:
    if settings.effort or not settings.budget:
        return EFFORTS.index(settings.effort or "none")
    return EFFORTS.index("low" if settings.budget <= 4096 else "medium" if settings.budget <= 12_000 else "high")


def _reasoning_text(settings: Settings) -> str:
    if settings.budget is not None:
        return f"reasoning budget {settings.budget}"
    return f"reasoning effort {settings.effort}" if settings.effort else ""


def _sampling(settings: Settings, target: Target) -> dict[str, float]:
    limits, name = target.limits, target.format.name
    is_claude = name == "anthropic" or limits.vendor == "anthropic"
    if limits.sampling == "none" or (is_claude and settings.reasons):
        return {}
    known = _SAMPLING.get(name, ("temperature", "top_p", "top_k", "seed"))
    kept = {key: value for key, value in settings.sampling.items() if key in known}
    if name == "openai-chat" and not target.quirks.top_k:
        kept.pop("top_k", None)
    if limits.mistral_history:
        kept.pop("seed", None)
    if "temperature" in kept and (limits.sampling == "one" or (is_claude and limits.sampling is None)):
        kept.pop("top_p", None)
    if "temperature" in kept and is_claude:
        kept["temperature"] = min(kept["temperature"], 1)
    return kept


def _stops(stops: list[str], target: Target) -> list[str]:
    limits = target.limits
    if target.format.name == "openai-responses" or (limits.vendor == "openai" and limits.sampling == "none"):
        return []
    if target.format.protocol == "anthropic":
        return [each for each in stops if each.strip()]
    return stops[: 4 if target.format.protocol == "openai" else 5]
