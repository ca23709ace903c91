"""Writes a model as the next numbered SavedModel version."""

import json
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from role_slu.atomic import new_folder
from role_slu.errors import InputError
from role_slu.manifest import Manifest
from role_slu.serving.request import Tensors
from role_slu.serving.signature import Signature
from role_slu.storage import EXTRAS, LABELS_FILE, SETTINGS_FILE, versions, write_json
from role_slu.tracing import input_specs


def export(model: keras.Model, manifest: Manifest, commonest: dict[str, Any], base: Path) -> Path:
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base} is one version of an export. Give the folder above it.")
    if (base / SETTINGS_FILE).exists():
        raise InputError(f"{base} is a model folder. Give another folder for the export.")
    description = manifest.for_callers() | {"commonest": commonest}
    version = base / str(max((int(x.name) for x in versions(base)), default=0) + 1)
    with new_folder(version) as folder:
        _write_saved_model(model, manifest, description, folder)
        (folder / EXTRAS).mkdir()
        write_json(folder / EXTRAS / LABELS_FILE, description)
        write_json(folder / EXTRAS / SETTINGS_FILE, manifest.to_dict())
    return version


def _write_saved_model(
    model: keras.Model, manifest: Manifest, description: dict[str, Any], folder: Path
) -> None:
    signature = Signature(manifest.config, manifest.schema)
    archive = keras.export.ExportArchive()
    archive.track(model)
    archive.track(signature.reader)

    def add(name: str, function: Any, specs: dict[str, tf.TensorSpec]) -> None:
        archive.add_endpoint(name, function, input_signature=[specs])

    def network(inputs: Tensors) -> Tensors:
        return model({name: inputs[name] for name in model.input})

    add("serving_default", lambda request: signature.respond(network, request), signature.specs)
    # The network itself, which encodes each utterance once, for `predict` and Spark.
    add("tag_rows", network, input_specs(model))
    # The server doesn't give out assets, so clients ask the graph for labels.json.
    text = json.dumps(description)
    add(
        "describe",
        lambda request: {"labels_json": tf.fill(tf.shape(request["ask"]), text)},
        {"ask": tf.TensorSpec([None], tf.string, "ask")},
    )
    archive.write_out(str(folder), verbose=False)
