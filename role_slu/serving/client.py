"""What the REST and gRPC clients share: finding a version, and keeping a conversation on it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np

from role_slu.errors import InputError
from role_slu.inference.conversation import Conversation, Request
from role_slu.model.inputs import refusal_in
from role_slu.saving.folder import FORMAT_VERSION
from role_slu.turns.cutting import by_sentences, by_signature

# The entries of labels.json that decide how a request is built and its answer read.
CONTRACT = (
    "groups",
    "labels",
    "roles",
    "people",
    "label_separator",
    "history",
    "window",
    "features",
)


class Client(ABC):
    """Threads may share a client, each with its own conversations.

    A request that the graph refuses raises `InputError`. Any other failure raises `ServerError`.
    """

    def __init__(self, address: str, model: str, timeout: float) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout < float("inf"):
            raise InputError(f"The time-out is {timeout!r}. Give a number of seconds above 0.")
        self.address, self.model, self.timeout = address, model, timeout

    @abstractmethod
    def call(
        self,
        inputs: Mapping[str, Any],
        signature: str = "serving_default",
        version: int | None = None,
    ) -> dict[str, np.ndarray]:
        """One request, by the signature's input names. Without `version`, the latest answers."""

    @abstractmethod
    def versions(self) -> list[int]:
        """The versions that are ready to answer."""

    @abstractmethod
    def close(self) -> None:
        """Closes the connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def describe(self, version: int | None = None) -> dict[str, Any]:
        """The export's labels.json, plus the `version` that it belongs to."""
        if version is None and (version := max(self.versions(), default=None)) is None:
            raise NotServedError(f"{self.address} has no version of {self.model!r} ready yet.")
        (answer,) = self.call({"ask": [""]}, "describe", version).values()
        description = json.loads(answer[0])
        if description["format_version"] > FORMAT_VERSION:
            raise ServerError(f"{self.model!r} is in a newer format. Upgrade role-slu to use it.")
        return {"features": []} | description | {"version": version}

    def conversation(self, version: int | None = None) -> Conversation:
        """A new live conversation, which stays on the version that is the latest now.

        If the server unloads that one, the conversation moves on to the latest, provided that it
        has the same labels, roles and window. With `version`, it never moves.
        """
        about = self.describe(version)

        def ask(request: Request, signature: str = "serving_default") -> dict[str, np.ndarray]:
            nonlocal about
            try:
                return self.call(request, signature, about["version"])
            except NotServedError as error:
                if version is not None:
                    raise
                latest = self.describe()
                if changed := [key for key in CONTRACT if latest[key] != about[key]]:
                    raise NotServedError(
                        f"Version {about['version']} of {self.model!r} is no longer served, and "
                        f"version {latest['version']} differs in {', '.join(changed)}. "
                        "Start a new conversation."
                    ) from error
                about = latest
                return self.call(request, signature, about["version"])

        def cut(texts: Sequence[str]) -> list[list[str]]:
            if about.get("split") != "units":
                return by_sentences(texts)
            return by_signature(partial(ask, signature="split"), texts)

        return Conversation(about, ask, cut=cut)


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
