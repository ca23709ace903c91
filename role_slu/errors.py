"""The errors that a user's mistake raises."""

from typing import Any


class InputError(ValueError):
    """A mistake in a table, a setting or a path, which the user can correct.

    The message says what was found, where, and what to do about it. It is a `ValueError`. A command
    prints it without a traceback, and exits with status 2.

    Examples:
        >>> from role_slu import Config, InputError
        >>> try:
        ...     Config(windwo=8)
        ... except InputError as error:
        ...     print(error)
        There is no setting 'windwo'. Did you mean 'window'?
    """


class AmbiguityError(InputError):
    """A table can be read in two ways, and an option must say which is meant.

    `assuming` has table options for one of the ways. `role-slu check` reads on with those, so that
    one run reports all of a table's problems.
    """

    def __init__(self, message: str, **assuming: Any) -> None:
        super().__init__(message)
        self.assuming = assuming
