"""URLs that the user typed, which may hold a password or a key."""

import re

URL_PATTERN = r"^https?://[^\s/?#]+([/?][^\s#]*)?$"


def without_credentials(text: str) -> str:
    """Drops the user part and the query of each URL in the text, well formed or not."""
    return re.sub(r"[^\s\"']+", lambda word: _bare(word[0]), text)


def _bare(word: str) -> str:
    scheme, slashes, rest = word.partition("://")
    if not slashes:
        return word
    return scheme + slashes + rest.rpartition("@")[2].partition("?")[0]
