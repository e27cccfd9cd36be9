"""How long each model's prompt cache lasts, which the price list does not tell."""

import re

_MINUTE, _HOUR = 60, 3600
# The seconds that a model's cache lasts at least: by default, and after a write at the higher price. First match wins.
_LIFETIMES = (
    (re.compile(r"gpt-(5[.-]([6-9]|1\d)\b|[6-9]\b)"), 30 * _MINUTE, 12 * _HOUR),  # since gpt-5.6
    (re.compile(r"deepseek"), 2 * _HOUR, 2 * _HOUR),  # "a few hours to a few days"
    (re.compile(r""), 5 * _MINUTE, _HOUR),
)


def cache_ttl(model: str | None, *, extended: bool = False) -> int:
    name = (model or "").lower()
    return next(longer if extended else usual for names, usual, longer in _LIFETIMES if names.search(name))
