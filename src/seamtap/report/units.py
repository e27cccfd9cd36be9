"""Figures as people read them. What is unknown reads as `?`."""

UNKNOWN = "?"
COST_MARKS: dict[str | None, str] = {"lower_bound": ">", "estimate": "~"}


def count(value: int | None) -> str:
    return UNKNOWN if value is None else f"{value:,}"


def short_count(value: int | None) -> str:
    """Formats a count in at most five characters, up to ten billion."""
    if value is None:
        return UNKNOWN
    if value < 10_000:
        return str(value)
    size, suffix = (value / 1e3, "k") if value < 999_500 else (value / 1e6, "M")
    return f"{size:.{1 if size < 99.95 else 0}f}{suffix}"


def dollars(value: float | None) -> str:
    if value is None:
        return UNKNOWN
    if 0 < value < 0.00005:
        return "<$0.0001"
    return f"${value:,.{4 if value < 10 else 2}f}"


def cost(value: float | None, basis: str | None) -> str:
    """Formats dollars, with `>` before a lower bound and `~` before an estimate."""
    mark = COST_MARKS.get(basis, "") if value is not None else ""
    return mark + dollars(round(value, 4) if mark and value else value)


def basis_of_sum(estimated_calls: int, lower_bound_calls: int, unpriced_calls: int) -> str:
    return "estimate" if estimated_calls else "lower_bound" if lower_bound_calls or unpriced_calls else "reported"


def duration(ms: float | None) -> str:
    if ms is None:
        return UNKNOWN
    if ms < 999.5:
        return f"{ms:.0f}ms"
    if ms < 99_950:
        return f"{ms / 1000:.1f}s"
    return f"{ms / 1000:.0f}s" if ms < 600_000 else f"{ms / 60_000:.0f}m"


def plural(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float | None) -> str:
    if share is None:
        return UNKNOWN
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def span(seconds: float) -> str:
    """Formats a time span in the largest unit that gives at least two, or exactly one."""
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return plural(round(seconds / size), unit)
    return plural(round(seconds), "second")
