"""Reads the graph's reason for refusing a request. For the clients, it needs no TensorFlow."""

import re

from role_slu.errors import InputError


def refusal_in(message: str) -> InputError | None:
    """The error to raise, if a guard's words are among TensorFlow's escapes and stack trace."""
    found = re.search(r"assertion failed: \[(.*?Found:)\] (.*)", message)
    return InputError(re.sub(r"\\(['\"\\])", r"\1", f"{found[1]} {found[2]}")) if found else None
