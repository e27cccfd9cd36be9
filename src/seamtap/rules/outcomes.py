"""How a hook or an operation can end, other than with an answer."""

_LONGEST_MESSAGE = 4000


class BlockedError(Exception):
    """The user's rule says no."""

    def __init__(self, reason: str, rule: str = "") -> None:
        super().__init__(reason)
        self.reason, self.rule = reason.strip()[:_LONGEST_MESSAGE], rule
        self.config_problem = ""  # the user may have saved a change to this very rule

    def sentence(self, what: str) -> str:
        sentence = f"{what} blocked by {self.rule}" + (f": {self.reason}" if self.reason else ".")
        return with_config_problem(sentence, self.config_problem)


class HookError(Exception):
    """The hook gave no usable answer, so its `onFailure` decides. The message says what it did."""


class UntrustedCodeError(HookError):
    def __init__(self) -> None:
        super().__init__("its code has changed since you trusted it. Review it, then run `seamtap trust`")


def with_config_problem(refusal: str, problem: str) -> str:
    """Adds to a refusal why the saved config is not in force. Notices wait until a launched harness has ended."""
    return f"{refusal} (The saved config is not in force: {problem})" if problem else refusal


def without_quotes(detail: str | None) -> str | None:
    """For where no mask follows. A hook's own words come after a colon, and can quote what it was given."""
    return detail and detail.partition(": ")[0]
