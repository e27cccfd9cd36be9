"""The one kind of error that users see."""


class UserError(Exception):
    """A problem that the user can fix. Its message names the cause and the next step, and shows with no traceback."""
