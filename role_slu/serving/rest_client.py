"""A client for TF Serving's REST port. It imports neither TensorFlow nor pandas."""

import json
from http import HTTPStatus
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np
import urllib3

from role_slu.errors import InputError
from role_slu.serving.client import Client, Inputs, Outputs, ServerError, failure


class RestClient(Client):
    """Talks to one model on TF Serving, in JSON. It imports neither TensorFlow nor pandas.

    Args:
        address: `host:port`, or a URL such as `https://host/prefix`.
        model: The name under which the server has the export.
        timeout: How many seconds to wait for each response.

    Raises:
        InputError: If `address` is neither of those, or `timeout` is not a number above 0.

    Examples:
        >>> from role_slu.serving import RestClient
        >>> with RestClient("127.0.0.1:8501", "mine") as client:  # doctest: +SKIP
        ...     conversation = client.conversation()
        ...     conversation.hear("guide", "Shall I book it for you?")
        ...     reply = conversation.hear("tourist", "Okay.")
    """

    def __init__(self, address: str, model: str, timeout: float = 10.0) -> None:
        super().__init__(address, model, timeout)
        root = address if "://" in address else f"http://{address}"
        try:
            self._pool = urllib3.connection_from_url(
                root, maxsize=16, retries=False, timeout=urllib3.Timeout(total=timeout)
            )
        except urllib3.exceptions.LocationValueError as error:
            raise InputError(f"The address is {address!r}. Give `host:port`, or a URL.") from error
        self._path = f"{urlsplit(root).path.rstrip('/')}/v1/models/{quote(model, safe='')}"

    def _predict(self, inputs: Inputs, signature: str, version: int | None) -> Outputs:
        lists = {name: np.array(values, object).tolist() for name, values in inputs.items()}
        path = ":predict" if version is None else f"/versions/{version}:predict"
        outputs = self._send(path, "outputs", {"signature_name": signature, "inputs": lists})
        if not isinstance(outputs, dict):  # the server leaves out the name of a lone output
            outputs = {"outputs": outputs}
        return {name: np.array(values) for name, values in outputs.items()}

    def versions(self) -> list[int]:
        """Returns the numbers of the model's versions that are ready, lowest first."""
        statuses = self._send("", "model_version_status")
        return sorted(int(x["version"]) for x in statuses if x["state"] == "AVAILABLE")

    def close(self) -> None:
        """Closes the connections."""
        self._pool.close()

    def _send(self, path: str, field: str, body: dict[str, Any] | None = None) -> Any:
        """Sends a request, and returns one field of the server's response."""
        try:
            response = self._pool.request("POST" if body else "GET", self._path + path, json=body)
        except urllib3.exceptions.HTTPError as error:
            raise ServerError(f"No answer from {self.address}: {error}") from error
        try:
            content = dict(json.loads(response.data))
        except (ValueError, TypeError):  # such as a proxy's error page
            content = {}
        if response.status == HTTPStatus.OK and field in content:
            return content[field]
        text = str(content.get("error") or response.data[:500].decode(errors="replace"))
        not_found = response.status == HTTPStatus.NOT_FOUND
        raise failure(f"{self.address} answered {response.status}", text, not_found)
