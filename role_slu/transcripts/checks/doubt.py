"""A stop that an option settles."""

from typing import Any

from role_slu.errors import InputError


class Doubt(InputError):
    """The table can be read in two ways. `check` goes on with `assuming`, to report the rest."""

    def __init__(self, message: str, **assuming: Any) -> None:
        super().__init__(message)
        self.assuming = assuming
