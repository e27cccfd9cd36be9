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
    """The hook gave no usable answer, so its `onFailure` decides."""

    def __init__(self, summary: str, quote: str = "") -> None:
        """`quote` is the hook's own words. They can hold what it was given, so they go only where a mask follows."""
        super().__init__(f"{summary}: {quote}" if quote else summary)
        self.summary = summary


class UntrustedCodeError(HookError):
    def __init__(self) -> None:
        super().__init__("its code has changed since you trusted it. Review it, then run `seamtap trust`")


def with_config_problem(refusal: str, problem: str) -> str:
    """Adds to a refusal why the saved config is not in force. Notices wait until a launched harness has ended."""
    return f"{refusal} (The saved config is not in force: {problem})" if problem else refusal
