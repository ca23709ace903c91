"""A client for TF Serving's gRPC port. The server's protocol buffers import TensorFlow."""

from collections.abc import Callable, Mapping
from typing import Any

import grpc
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusRequest
from tensorflow_serving.apis.model_service_pb2_grpc import ModelServiceStub
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_service_pb2_grpc import PredictionServiceStub

from role_slu.serving.client import Client, failure

# Like the REST client, it takes answers of any size and goes straight to the address.
OPTIONS = (("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0))


class GrpcClient(Client):
    """Talks to one model on TF Serving, over gRPC.

    >>> call = GrpcClient("localhost:8500", "task_dialogue").conversation()

    Args:
        address: `host:port`.
        model: The name under which the server has the export.
        timeout: Seconds to wait for each answer.
        credentials: For TLS, such as `grpc.ssl_channel_credentials()`.
    """

    def __init__(
        self,
        address: str,
        model: str,
        timeout: float = 10.0,
        credentials: grpc.ChannelCredentials | None = None,
    ) -> None:
        super().__init__(address, model, timeout)
        self._channel = (
            grpc.secure_channel(address, credentials, OPTIONS)
            if credentials
            else grpc.insecure_channel(address, OPTIONS)
        )
        self._predict = PredictionServiceStub(self._channel).Predict
        self._status = ModelServiceStub(self._channel).GetModelStatus

    def call(
        self,
        inputs: Mapping[str, Any],
        signature: str = "serving_default",
        version: int | None = None,
    ) -> dict[str, np.ndarray]:
        request = predict_request(signature, inputs)
        if version is not None:
            request.model_spec.version.value = version
        outputs = self._send(self._predict, request).outputs
        return {name: _as_text(tf.make_ndarray(tensor)) for name, tensor in outputs.items()}

    def versions(self) -> list[int]:
        statuses = self._send(self._status, GetModelStatusRequest()).model_version_status
        return sorted(x.version for x in statuses if x.state == x.AVAILABLE)

    def close(self) -> None:
        self._channel.close()

    def _send(self, method: Callable[..., Any], request: Any) -> Any:
        request.model_spec.name = self.model
        try:
            return method(request, timeout=self.timeout)
        except grpc.RpcError as error:
            code, text = error.code(), error.details() or ""
            not_found = code == grpc.StatusCode.NOT_FOUND
            raise failure(f"{self.address}: {code.name}", text, not_found) from None


def predict_request(signature: str, inputs: Mapping[str, Any]) -> PredictRequest:
    """Every input is an array or nested list of strings."""
    tensors = {name: tf.make_tensor_proto(np.array(x, object)) for name, x in inputs.items()}
    return PredictRequest(model_spec={"signature_name": signature}, inputs=tensors)


def _as_text(values: np.ndarray) -> np.ndarray:
    """Strings arrive as bytes. The REST client gives text."""
    return np.char.decode(values.astype(bytes), "utf-8") if values.dtype == object else values
