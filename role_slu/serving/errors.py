"""How a request fails: the graph refuses it, or the server can't answer."""

import re

from role_slu.errors import InputError


class ServerError(RuntimeError):
    """The server was not reached, was too slow, or failed. Its own text is in the message."""


class NotServedError(ServerError):
    """The server has no such model, or no longer has that version of it."""


def refusal_in(message: str) -> InputError | None:
    """The graph's reason for refusing a request, out of TensorFlow's escapes and stack trace."""
    found = re.search(r"assertion failed: \[(.*?Found:)\] (.*)", message)
    return InputError(re.sub(r"\\(['\"\\])", r"\1", f"{found[1]} {found[2]}")) if found else None
