"""How a hook or an operation can end, other than with an answer."""

_LONGEST_MESSAGE = 4000


class BlockedError(Exception):
    """The user's rule says no."""

    def __init__(self, reason: str, rule: str = "") -> None:
        super().__init__(reason)
        self.reason, self.rule = reason.strip()[:_LONGEST_MESSAGE], rule

    def sentence(self, what: str) -> str:
        return f"{what} blocked by {self.rule}" + (f": {self.reason}" if self.reason else ".")


class HookError(Exception):
    """The hook gave no usable answer, so the call goes on without it. The message says what it did."""


def without_quotes(detail: str | None) -> str | None:
    """For where no mask follows. A hook's own words come after a colon, and can quote what it was given."""
    return detail and detail.partition(": ")[0]
