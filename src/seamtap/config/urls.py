"""URLs that the user typed, which may hold a password or a key."""

import re

URL_PATTERN = r"^https?://[^\s/?#]+([/?][^\s#]*)?$"


def without_credentials(text: str) -> str:
    """Drops the user part and the query of each URL in the text, well formed or not."""
    return re.sub(r"""://(?:[^\s"']*@)?([^\s"'?]*)[^\s"']*""", r"://\1", text)
