"""A client for TF Serving's gRPC port. The server's protocol buffers import TensorFlow."""

from collections.abc import Callable
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from role_slu.serving.client import Client, Inputs, Outputs, failure

# Like the REST client, it takes responses of any size, and ignores proxy variables.
OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0))


class GrpcClient(Client):
    """Talks to one model on TF Serving, over gRPC. It imports TensorFlow, unlike `RestClient`.

    Args:
        address: `host:port`.
        model: The name under which the server has the export.
        timeout: How many seconds to wait for each response.
        credentials: For TLS, such as `grpc.ssl_channel_credentials()`.

    Raises:
        InputError: If `timeout` is not a number above 0.

    Examples:
        >>> from role_slu.serving import GrpcClient
        >>> with GrpcClient("127.0.0.1:8500", "mine") as client:  # doctest: +SKIP
        ...     conversation = client.conversation()
        ...     conversation.hear("guide", "Shall I book it for you?")
        ...     reply = conversation.hear("tourist", "Okay.")
    """

    def __init__(
        self,
        address: str,
        model: str,
        timeout: float = 10.0,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        super().__init__(address, model, timeout)
        if credentials:
            self._channel = grpc.secure_channel(address, credentials, OPTIONS)
        else:
            self._channel = grpc.insecure_channel(address, OPTIONS)
        self._predictions = PredictionServiceStub(self._channel)
        self._models = ModelServiceStub(self._channel)

    def _predict(self, inputs: Inputs, signature: str, version: int | None) -> Outputs:
        request = predict_request(signature, inputs)
        if version is not None:
            request.model_spec.version.value = version
        outputs = self._send(self._predictions.Predict, request).outputs
        return {name: _as_text(tf.make_ndarray(tensor)) for name, tensor in outputs.items()}

    def versions(self) -> list[int]:
        """Returns the numbers of the model's versions that are ready, lowest first."""
        response = self._send(self._models.GetModelStatus, GetModelStatusRequest())
        return sorted(x.version for x in response.model_version_status if x.state == x.AVAILABLE)

    def close(self) -> None:
        """Closes the connection."""
        self._channel.close()

    def _send(self, method: Callable[..., Any], request: Any) -> Any:
        request.model_spec.name = self.model
        try:
            return method(request, timeout=self.timeout)
        except grpc.RpcError as error:
            source = f"{self.address}: {error.code().name}"
            not_found = error.code() == grpc.StatusCode.NOT_FOUND
            raise failure(source, error.details() or "", not_found) from None


def predict_request(signature: str, inputs: Inputs) -> PredictRequest:
    """Returns the protocol buffer for a request, whose inputs are arrays or lists of strings."""
    tensors = {name: tf.make_tensor_proto(np.array(x, object)) for name, x in inputs.items()}
    return PredictRequest(model_spec={"signature_name": signature}, inputs=tensors)


def _as_text(values: np.ndarray) -> np.ndarray:
    """Decodes strings, which arrive as bytes, so that both clients give text."""
    return np.char.decode(values.astype(bytes), "utf-8") if values.dtype == object else values
