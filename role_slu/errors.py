"""The one error that a user's mistake raises."""


class InputError(ValueError):
    """Bad input. The message says what was found, where, and what to do about it."""
