"""The one error that users see as a message and not as a traceback."""


class InputError(Exception):
    """Bad input or a missing tool. The message names the cause."""
