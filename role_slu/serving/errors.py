"""How a request fails: the graph refuses it, or the server can't answer."""

from role_slu.model.refusals import refusal_in


class ServerError(RuntimeError):
    """The server was not reached, was too slow, or failed. Its own text is in the message."""


class NotServedError(ServerError):
    """The server has no such model, or no longer has that version of it."""


def failure(source: str, message: str, not_found: bool) -> Exception:
    """The error for the server's `message`, less its advice to pad, which corrupts answers."""
    if "pad_variable_length_inputs" in message:
        message = (
            "requests with histories of different lengths met in one batch. Have every caller pad "
            'its history to the model\'s window, with "" as the speaker, or turn batching off.'
        )
    error = NotServedError if not_found else ServerError
    return refusal_in(message) or error(f"{source}: {message}")
