"""Parses --since."""

import re
import time
from datetime import date, datetime, timedelta

from seamtap.errors import UserError

_UNITS = {"m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_since(text: str) -> float:
    """Seconds since the epoch. A date or a time with no zone is local."""
    word = text.strip().lower()
    if found := re.fullmatch(r"(\d{1,6}(?:\.\d+)?) ?(m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?|w(?:eeks?)?)", word):
        return time.time() - float(found[1]) * _UNITS[found[2][0]]
    moment = (date.today() - timedelta(_DAYS_AGO[word])).isoformat() if word in _DAYS_AGO else word.upper()
    try:
        return datetime.fromisoformat(moment).timestamp()
    except (ValueError, OverflowError, OSError):
        raise UserError(
            f"{text!r} is not a valid time. --since takes today, yesterday, a span such as 30m, 12h, 7d or 2w, "
            "or a date such as 2027-01-31 or 2027-01-31T09:00."
        ) from None
