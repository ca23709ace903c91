"""Writes a model as the next numbered SavedModel version."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from role_slu.errors import InputError
from role_slu.plumbing.atomic import new_folder
from role_slu.saving.folder import EXTRAS, LABELS_FILE, SETTINGS_FILE, versions, write_json
from role_slu.saving.manifest import Manifest
from role_slu.serving.deployment import write_configs
from role_slu.serving.exported import only_warnings
from role_slu.serving.guards import Tensors, check_asks
from role_slu.serving.messages import predict_request, write_warmup
from role_slu.serving.probe import Probe
from role_slu.serving.signature import Signature
from role_slu.tracing import input_specs

MAX_FOLDED_WEIGHTS = 50_000


def export(model: keras.Model, manifest: Manifest, commonest: dict[str, Any], base: Path) -> Path:
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base} is one version of an export. Give the folder above it.")
    if (base / SETTINGS_FILE).exists():
        raise InputError(f"{base} is a model folder. Give another folder for the export.")
    description = manifest.for_callers() | {"commonest": commonest}
    version = base / str(max((int(x.name) for x in versions(base)), default=0) + 1)
    probe = Probe.of(manifest)
    with new_folder(version) as folder:
        try:
            _write_saved_model(model, manifest, description, folder)
            _write_extras(manifest, description, probe, folder / EXTRAS)
        except tf.errors.OpError as error:  # TensorFlow's file errors have a type for each cause
            raise OSError(error.message.splitlines()[0]) from error
        if wrong := probe.differences(model, manifest, folder):
            raise InputError(
                f"The export's answers are not the model's ({', '.join(wrong)}), so {version} was "
                "not written. Check that `predict` works with this model, or train it again."
            )
    write_configs(base)
    return version


def _write_extras(
    manifest: Manifest, description: dict[str, Any], probe: Probe, folder: Path
) -> None:
    folder.mkdir()
    write_json(folder / LABELS_FILE, description)
    write_json(folder / SETTINGS_FILE, manifest.to_dict())
    # One row each, so that they fit any `max_batch_size`: no history, and a full window.
    rows = ({name: x[[row]] for name, x in probe.request.items()} for row in (0, -1))
    requests = [predict_request("serving_default", row) for row in rows]
    write_warmup(folder, [*requests, predict_request("describe", {"ask": [""]})])


def _write_saved_model(
    model: keras.Model, manifest: Manifest, description: dict[str, Any], folder: Path
) -> None:
    signature = Signature(manifest.config, manifest.schema)
    small = [(x, x.numpy()) for x in model.weights if x.shape.num_elements() <= MAX_FOLDED_WEIGHTS]

    def network(inputs: Tensors) -> Tensors:
        return model({name: inputs[name] for name in model.input})

    def serving_default(request: Tensors) -> Tensors:
        """Small weights are constants here, which saves a request three ops for each of them."""
        with keras.StatelessScope(small):
            return signature.respond(network, request)

    def tag_rows(batch: Tensors) -> Tensors:
        """The network itself, which encodes each utterance once, for `predict` and Spark.

        Its rows read one another, so a server must never merge two requests. It can't merge
        scalars, which is why the rows to tag are given by `first_row`.
        """
        return network(batch | {"rows": tf.range(batch["first_row"], tf.size(batch["text"]))})

    def describe(request: Tensors) -> Tensors:
        """The server doesn't give out assets, so clients ask the graph for labels.json."""
        rows = tf.size(request["ask"])
        with tf.control_dependencies([check_asks(rows)]):
            return {"labels_json": tf.fill([rows], json.dumps(description))}

    row_specs = {name: spec for name, spec in input_specs(model).items() if name != "rows"}
    endpoints: dict[Callable[[Tensors], Tensors], dict[str, tf.TensorSpec]] = {
        serving_default: signature.specs,
        tag_rows: row_specs | {"first_row": tf.TensorSpec([], tf.int32, "first_row")},
        describe: {"ask": tf.TensorSpec([None], tf.string, "ask")},
    }
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.track(signature.reader)
    for function, specs in endpoints.items():
        archive.add_endpoint(function.__name__, function, input_signature=[specs])
    with only_warnings():
        archive.write_out(str(folder), verbose=False)
