"""Requests as the server's protocol buffers, for gRPC and the warm-up file."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.predict_pb2 import PredictRequest
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

WARMUP_FILE = "tf_serving_warmup_requests"


def predict_request(signature: str, inputs: Mapping[str, Any]) -> PredictRequest:
    """Every input is an array or nested list of strings."""
    tensors = {name: tf.make_tensor_proto(np.array(x, object)) for name, x in inputs.items()}
    return PredictRequest(model_spec={"signature_name": signature}, inputs=tensors)


def write_warmup(folder: Path, requests: Iterable[PredictRequest]) -> None:
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for request in requests:
            writer.write(PredictionLog(predict_log={"request": request}).SerializeToString())
