"""The exception whose message is shown to the user, without a traceback."""


class UserError(Exception):
    """An error that the user can correct. The message is one line that names the cause."""
