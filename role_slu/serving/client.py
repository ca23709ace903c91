"""What the REST and gRPC clients share: errors, and keeping a conversation on one version."""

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

# The entries of labels.json that decide how a request is built and its response is read.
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

Inputs = Mapping[str, Any]
Outputs = dict[str, np.ndarray]


class ServerError(RuntimeError):
    """The server could not be reached, was too slow, or failed. The message has its own words.

    Examples:
        >>> from role_slu.serving import RestClient, ServerError
        >>> try:  # doctest: +SKIP
        ...     RestClient("127.0.0.1:8501", "mine").describe()
        ... except ServerError as error:
        ...     print(error)
    """


class NotServedError(ServerError):
    """The server has no such model, or no longer has that version of it."""


class Client(ABC):
    """The methods of `RestClient` and `GrpcClient`.

    Threads may share a client, each with its own conversations. In a `with` statement, a client
    closes itself at the end.
    """

    def __init__(self, address: str, model: str, timeout: float) -> None:
        if not isinstance(timeout, int | float) or not 0 < timeout < float("inf"):
            raise InputError(f"The time-out is {timeout!r}. Give a number of seconds above 0.")
        self.address, self.model, self.timeout = address, model, timeout

    @abstractmethod
    def _predict(self, inputs: Inputs, signature: str, version: int | None) -> Outputs:
        """Sends the request of `call` by the client's own protocol."""

    def call(
        self, inputs: Inputs, signature: str = "serving_default", version: int | None = None
    ) -> Outputs:
        """Sends one raw request to the server.

        Args:
            inputs: An array or nested list of strings for each of the signature's inputs.
            signature: "serving_default", "split" or "describe".
            version: The version of the export to ask. By default, it is the latest.

        Returns:
            An array for each of the signature's outputs, by name.

        Raises:
            InputError: If the model refuses the request, as it does for an unknown speaker.
            ServerError: If the request fails in any other way.

        Examples:
            >>> client.call({"text": ["Okay. Is it far?"]}, "split")["count"]  # doctest: +SKIP
            array([2])
        """
        return self._predict(inputs, signature, version)

    @abstractmethod
    def versions(self) -> list[int]:
        """Asks the server which versions of the model are ready.

        Returns:
            Their numbers, lowest first.

        Raises:
            ServerError: If the server can't be reached, or has no such model.
        """

    @abstractmethod
    def close(self) -> None:
        """Closes the connections."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def describe(self, version: int | None = None) -> dict[str, Any]:
        """Asks the server for the model's labels, roles and other facts.

        Args:
            version: The version to describe. By default, it is the latest.

        Returns:
            The content of the export's `labels.json`, with its `version` added.

        Raises:
            ServerError: If the server can't be reached, has no such version, or has one in a format
                that is newer than this release.

        Examples:
            >>> client.describe()["roles"]  # doctest: +SKIP
            ['guide', 'tourist']
        """
        if version is None:
            version = max(self.versions(), default=None)
        if version is None:
            raise NotServedError(f"{self.address} has no version of {self.model!r} ready yet.")
        (copies,) = self.call({"ask": [""]}, "describe", version).values()
        description = json.loads(copies[0])
        if description["format_version"] > FORMAT_VERSION:
            raise ServerError(f"{self.model!r} is in a newer format. Upgrade role-slu to use it.")
        return {"features": []} | description | {"version": version}

    def conversation(self, version: int | None = None) -> Conversation:
        """Starts a live conversation, which keeps its own history and sends it with each utterance.

        Args:
            version: The version to use throughout. By default, the conversation stays on the one
                that is the latest now. If the server unloads that one, it moves on to the latest,
                provided that this has the same labels, roles, features and window.

        Returns:
            The same kind of object as `Tagger.conversation` gives.

        Raises:
            ServerError: If the server can't be reached, or has no such version.

        Examples:
            >>> reply = client.conversation().hear("tourist", "Is it far?")  # doctest: +SKIP
        """
        about = self.describe(version)

        def ask(request: Request, signature: str = "serving_default") -> Outputs:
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


def failure(source: str, message: str, not_found: bool) -> Exception:
    """Returns the error to raise for the server's `message`.

    The server's advice to turn its own padding on is replaced, because that corrupts predictions.
    """
    if "pad_variable_length_inputs" in message:
        message = (
            "requests with histories of different lengths met in one batch. Have every caller pad "
            'its history to the model\'s window, with "" as the speaker, or turn batching off.'
        )
    error = NotServedError if not_found else ServerError
    return refusal_in(message) or error(f"{source}: {message}")
