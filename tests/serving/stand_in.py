"""A loopback stand-in for TF Serving. It runs the real export, by the server's rules.

- It loads every child folder whose name is an integer, complete or not, and replays its warm-up.
- It feeds a graph-mode Session, without checking shapes against the signature.
- REST refuses missing inputs, ragged lists and nulls, and an empty list has no inner axes.
- Batching merges requests along the first axis, and doesn't pad.
"""

import json
import re
import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import numpy as np
import tensorflow as tf
from tensorflow.core.protobuf.config_pb2 import CallableOptions
from tensorflow_serving.apis import model_service_pb2_grpc, prediction_service_pb2_grpc
from tensorflow_serving.apis.get_model_status_pb2 import GetModelStatusResponse
from tensorflow_serving.apis.predict_pb2 import PredictResponse
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

BATCH_SECONDS = 0.02  # longer than in the config, so that concurrent requests do meet
IDLE_SECONDS = 60  # after which a connection that its client left open is closed


class Refused(Exception):
    def __init__(self, message, code=grpc.StatusCode.INVALID_ARGUMENT):
        super().__init__(message)
        self.code = code


class Servable:
    def __init__(self, folder, max_batch_size=None):
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with self.session.graph.as_default():
            loaded = tf.compat.v1.saved_model.load(self.session, ["serve"], str(folder))
        self.signatures, self.max_batch_size = loaded.signature_def, max_batch_size
        self.callables, self.queues, self.lock = {}, {}, threading.Lock()
        warmup = folder / "assets.extra" / "tf_serving_warmup_requests"
        self.warmup = [
            PredictionLog.FromString(record).predict_log.request
            for record in tf.data.TFRecordDataset(str(warmup)).as_numpy_iterator()
        ]
        assert len(self.warmup) <= 1000
        for request in self.warmup:
            self.answer(request)

    def answer(self, request):
        inputs = {name: tf.make_ndarray(tensor) for name, tensor in request.inputs.items()}
        return self.predict(request.model_spec.signature_name, inputs)

    def predict(self, signature, inputs):
        signature = signature or "serving_default"
        if signature not in self.signatures:
            raise Refused(f'Serving signature name: "{signature}" not found in signature def')
        if set(inputs) != set(self.signatures[signature].inputs):
            raise Refused(f"input size does not match signature: {sorted(inputs)}")
        return (self._batched if self.max_batch_size else self._run)(signature, inputs)

    def _run(self, signature, inputs):
        """`Session.run` would check the shapes in Python, which the server doesn't."""
        feeds, fetches = self.signatures[signature].inputs, self.signatures[signature].outputs
        given, taken = sorted(feeds), sorted(fetches)
        with self.lock:
            if signature not in self.callables:
                options = CallableOptions(
                    feed=[feeds[x].name for x in given], fetch=[fetches[x].name for x in taken]
                )
                self.callables[signature] = self.session._make_callable_from_options(options)
        arrays = [np.asarray(inputs[x], tf.as_dtype(feeds[x].dtype).as_numpy_dtype) for x in given]
        try:
            return dict(zip(taken, self.callables[signature](*arrays), strict=True))
        except tf.errors.OpError as error:
            raise Refused(error.message) from None

    def _batched(self, signature, inputs):
        if any(x.ndim == 0 for x in inputs.values()):
            raise Refused("Batching Run() input tensors must have at least one dimension")
        size, *others = {len(x) for x in inputs.values()}
        if others or size > self.max_batch_size:
            raise Refused("Batching Run() input tensors must have equal, allowed 0th dimensions")
        result = Future()
        with self.lock:
            self.queues.setdefault(signature, []).append((inputs, size, result))
        time.sleep(BATCH_SECONDS)
        with self.lock:
            tasks = self.queues.pop(signature, [])
        if tasks:
            self.run_together(signature, *zip(*tasks, strict=True))
        return result.result()

    def run_together(self, signature, requests, sizes, results):
        try:
            if any(len({x[name].shape[1:] for x in requests}) > 1 for name in requests[0]):
                raise Refused(
                    "Tensors from different tasks have different shapes and padding is turned "
                    "off. Set pad_variable_length_inputs to true."
                )
            merged = {name: np.concatenate([x[name] for x in requests]) for name in requests[0]}
            outputs = self._run(signature, merged)
            if any(x.shape[:1] != (sum(sizes),) for x in outputs.values()):
                raise Refused("Batched output tensor's 0th dimension is not the sum of the inputs'")
            for result, end, size in zip(results, np.cumsum(sizes), sizes, strict=True):
                result.set_result({name: x[end - size : end] for name, x in outputs.items()})
        except Refused as error:
            for result in results:
                result.set_exception(error)


class Model(prediction_service_pb2_grpc.PredictionServiceServicer):
    """One entry of a ModelServerConfig."""

    def __init__(self, config, base, max_batch_size):
        self.config, self.base, self.max_batch_size = config, base, max_batch_size
        self.loaded, self.lock = {}, threading.Lock()

    def versions(self, name):
        if name != self.config.name:
            raise Refused(f"Could not find any versions of model {name}", grpc.StatusCode.NOT_FOUND)
        found = sorted(int(x.name) for x in self.base.iterdir() if x.name.isdigit())
        return found[-(self.config.model_version_policy.latest.num_versions or 1) :]

    def servable(self, name, version):
        versions = self.versions(name)
        if (version := versions[-1] if version is None else int(version)) not in versions:
            message = f"Servable not found for request: Specific({name}, {version})"
            raise Refused(message, grpc.StatusCode.NOT_FOUND)
        with self.lock:
            if version not in self.loaded:
                self.loaded[version] = Servable(self.base / str(version), self.max_batch_size)
            return self.loaded[version]

    def Predict(self, request, context):
        spec = request.model_spec
        with _as_status(context):
            version = spec.version.value if spec.HasField("version") else None
            outputs = self.servable(spec.name, version).answer(request)
            return PredictResponse(outputs={k: tf.make_tensor_proto(x) for k, x in outputs.items()})

    def GetModelStatus(self, request, context):
        with _as_status(context):
            return GetModelStatusResponse(**self.status(request.model_spec.name, int))

    def HandleReloadConfigRequest(self, request, context):
        raise NotImplementedError

    def status(self, name, number=str):
        states = [{"version": number(x), "state": "AVAILABLE"} for x in self.versions(name)]
        return {"model_version_status": states}

    def rest_predict(self, name, version, body):
        by_row = "instances" in body
        columns = body.get("inputs")
        if by_row:
            rows = body["instances"]
            if not rows or any(row.keys() != rows[0].keys() for row in rows):
                raise Refused("Every instance must have the same inputs")
            columns = {key: [row[key] for row in rows] for key in rows[0]}
        inputs = {key: np.array(values, object) for key, values in columns.items()}
        if any(x is None or isinstance(x, list) for array in inputs.values() for x in array.flat):
            raise Refused("JSON Value: a list is ragged, or holds null")
        outputs = self.servable(name, version).predict(body.get("signature_name"), inputs)
        assert not any(key.endswith("_bytes") for key in outputs)  # it would be base64
        lists = {key: x.tolist() for key, x in outputs.items()}
        if len(lists) == 1:
            return {"predictions" if by_row else "outputs": lists.popitem()[1]}
        if not by_row:
            return {"outputs": lists}
        if any(x.shape[:1] != (len(rows),) for x in outputs.values()):
            raise Refused("Tensor has inconsistent batch size")
        return {"predictions": [{k: x[i] for k, x in lists.items()} for i in range(len(rows))]}


@contextmanager
def _as_status(context):
    try:
        yield
    except Refused as error:
        context.abort(error.code, str(error))


class RestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    timeout = IDLE_SECONDS

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = re.fullmatch(r"/v1/models/([^/:]+)(?:/versions/(\d+))?(:predict)?", self.path)
        try:
            if not path or bool(path[3]) != (self.command == "POST"):
                raise Refused(f"Malformed request: {self.command} {self.path}")
            model, status = self.server.model, 200
            if path[3]:
                answer = model.rest_predict(path[1], path[2], json.loads(body))
            else:
                answer = model.status(path[1])
        except Refused as error:
            status = 404 if error.code == grpc.StatusCode.NOT_FOUND else 400
            answer = {"error": str(error)}
        # The server would write NaN, which is not JSON.
        content = json.dumps(answer, default=bytes.decode, allow_nan=False).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextmanager
def stand_in(model):
    """Yields its REST and gRPC ports, and waits for all its threads when it stops.

    A thread that frees a Session while Python exits would abort the process.
    """
    with (
        ThreadPoolExecutor(8) as workers,
        ThreadingHTTPServer(("127.0.0.1", 0), RestHandler) as rest,
    ):
        rpc = grpc.server(workers)
        prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(model, rpc)
        model_service_pb2_grpc.add_ModelServiceServicer_to_server(model, rpc)
        port = rpc.add_insecure_port("127.0.0.1:0")
        rest.model, rest.daemon_threads = model, False
        rpc.start()
        workers.submit(rest.serve_forever, 0.01)
        try:
            yield rest.server_port, port
        finally:
            rest.shutdown()
            rpc.stop(None).wait()
