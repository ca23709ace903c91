"""The errors that a user's mistake raises."""

from typing import Any


class InputError(ValueError):
    """Bad input. The message says what was found, where, and what to do about it."""


class AmbiguityError(InputError):
    """A table can be read in two ways. `check` goes on with `assuming`, to report the rest."""

    def __init__(self, message: str, **assuming: Any) -> None:
        super().__init__(message)
        self.assuming = assuming
