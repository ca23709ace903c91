"""Writes a model as the next numbered SavedModel version."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from role_slu.errors import InputError
from role_slu.inference.conversation import Request, Utterance, build_request
from role_slu.inference.keras_network import KerasNetwork, folded, input_specs
from role_slu.inference.running import ANSWERS
from role_slu.model.guards import MAX_ASKS, Tensors, check_stretch, require
from role_slu.model.inputs import network_inputs
from role_slu.plumbing.atomic import numbered_folder
from role_slu.saving.contents import Contents, write_turns
from role_slu.saving.folder import EXTRAS, LABELS_FILE, SETTINGS_FILE, write_json
from role_slu.saving.manifest import Manifest
from role_slu.serving.deployment import write_configs, write_request
from role_slu.serving.exported import Exported, only_warnings, plain_path
from role_slu.serving.grpc_client import predict_request
from role_slu.turns.splitter import SPECS as SPLIT_SPECS
from role_slu.turns.splitter import Splitter

WARMUP_FILE = "tf_serving_warmup_requests"
TEXTS = ("Hello, how can I help you?", "is it far from here", "", "yes", "Okay, thank you!")
TOLERANCE = 0.01  # a GPU, on which the model may be, multiplies with less precision


class Probe:
    """A made-up dialogue that warms a server up, and shows that an export predicts rightly.

    It is longer than the window, and is held in both the forms that an export takes: a stretch, and
    the utterances of a request. Any input besides text, speakers and labels is left unknown.
    """

    def __init__(self, manifest: Manifest) -> None:
        self.manifest = manifest
        schema = manifest.schema
        length = max(manifest.config.reach + 2, 2 * len(schema.roles), len(TEXTS))
        turn = np.arange(length, dtype=np.int32)
        speaker = (2 * turn // 3) % len(schema.roles)  # some speak twice running
        text = np.resize(np.array(TEXTS, object), length)
        chosen = np.zeros((length, schema.n_labels), np.float32)
        for span in schema.slices:
            chosen[turn, span.start + turn % (span.stop - span.start)] = 1
        cells = np.column_stack(list(schema.cells(chosen, "").values())).tolist()
        names = np.array(schema.roles, object)[speaker]
        if schema.people and "*" in manifest.config.role_map:  # then both are one person
            speaker = np.zeros_like(speaker)
        shapes = network_inputs(manifest.config, schema).items()
        blank = {name: np.full((length, *shape), "", object) for name, (shape, _) in shapes}
        given = {"text": text, "speaker": speaker, "turn": turn, "rows": turn, "labels": chosen}
        self.batch = blank | given
        self.turns = list(map(Utterance, names, text, cells))

    def request(self, rows: Sequence[int]) -> Request:
        """Returns a request with an example for each of these utterances. -1 is the last."""
        dialogues = [self.turns[: row % len(self.turns) + 1] for row in rows]
        return build_request(self.manifest.for_callers(), dialogues)

    def differences(self, network: KerasNetwork, folder: Path) -> list[str]:
        """Runs the export on a CPU, and names the outputs that are not the model's."""
        schema = self.manifest.schema
        wanted = network.tag_rows(self.batch)
        exported = Exported(folder, cpu_only=True)
        with exported.session:
            responses = {
                "serving_default": exported.answer(self.request(range(len(self.turns)))),
                "tag_rows": exported.tag_rows(self.batch),
            }
        wrong = [
            f"{name} of {signature}"
            for signature, response in responses.items()
            for name in ("scores", "next_scores")
            if not np.allclose(response[name], wanted[name], rtol=0, atol=TOLERANCE)
        ]
        for name, source in {"labels": "chosen", "next_labels": "next_chosen"}.items():
            chosen = wanted[source].reshape(-1, schema.n_labels)
            cells = schema.cells(chosen, self.manifest.config.label_separator)
            found = [cell.decode() for cell in responses["serving_default"][name].flat]
            # One score may lie on a threshold, and be rounded either way.
            if np.sum(np.column_stack(list(cells.values())).ravel() != found) > 1:
                wrong.append(f"{name} of serving_default")
        return wrong


def export(network: KerasNetwork, contents: Contents, base: Path) -> Path:
    """Writes the next version under `base`, if it predicts as the model does. Returns its path."""
    if (base / "saved_model.pb").exists():
        raise InputError(f"{base} is one version of an export. Give the folder above it.")
    if (base / SETTINGS_FILE).exists():
        raise InputError(f"{base} is a model folder. Give another folder for the export.")
    manifest = contents.manifest_to_write()
    description = manifest.for_callers() | {"commonest": contents.baselines.commonest}
    description["split"] = "units" if contents.splitter.weights else "sentences"
    probe = Probe(manifest)
    with numbered_folder(base) as version, plain_path() as draft:
        try:
            _write_saved_model(network, contents.splitter, description, draft)
            _write_extras(description, probe, draft / EXTRAS)
            write_turns(contents.roles, contents.splitter.weights, draft / EXTRAS)
        except tf.errors.OpError as error:  # TensorFlow's file errors have a type for each cause
            raise OSError(error.message.splitlines()[0]) from error
        if wrong := probe.differences(network, draft):
            raise InputError(
                f"The export's outputs are not the model's ({', '.join(wrong)}), so it was not "
                "written. Check that `predict` works with this model, or train it again."
            )
        shutil.copytree(draft, version.path, dirs_exist_ok=True)
    write_configs(base)
    return version.path


def _write_extras(description: dict[str, Any], probe: Probe, folder: Path) -> None:
    """Writes the files that callers and the server read beside the graph."""
    folder.mkdir()
    write_json(folder / LABELS_FILE, description)
    write_json(folder / SETTINGS_FILE, probe.manifest.without_names().to_dict())
    write_request(folder, description)
    # One row each, so that they fit any `max_batch_size`: no history, and a full window.
    requests = [predict_request("serving_default", probe.request([row])) for row in (0, -1)]
    with tf.io.TFRecordWriter(str(folder / WARMUP_FILE)) as writer:
        for request in [*requests, predict_request("describe", {"ask": [""]})]:
            log = PredictionLog(predict_log={"request": request})
            writer.write(log.SerializeToString(deterministic=True))


def _write_saved_model(
    network: KerasNetwork, splitter: Splitter, description: dict[str, Any], folder: Path
) -> None:
    model, served = network.model, network.serving_model

    def tag_rows(batch: Tensors) -> Tensors:
        """Runs the network itself, which encodes each utterance once, for `predict` and Spark.

        Its rows read one another, so a server must never merge two requests. It can't merge
        scalars, which is why the rows to predict are given by `first_row`.
        """
        with tf.control_dependencies(check_stretch(batch)):
            inputs = {name: tf.identity(batch[name]) for name in model.input if name != "rows"}
            inputs["rows"] = tf.range(batch["first_row"], tf.size(batch["text"]))
        return {name: x for name, x in model(inputs).items() if name in ANSWERS}

    def describe(request: Tensors) -> Tensors:
        """Gives labels.json, which clients can't ask the server for as a file."""
        rows = tf.size(request["ask"])
        too_many = f"Ask once: every row gets the same copy. The limit is {MAX_ASKS} rows. Found:"
        with tf.control_dependencies([require(rows <= MAX_ASKS, too_many, rows)]):
            return {"labels_json": tf.fill([rows], json.dumps(description))}

    row_specs = {name: spec for name, spec in input_specs(model).items() if name != "rows"}
    row_specs["first_row"] = tf.TensorSpec([], tf.int32, "first_row")
    archive = keras.export.ExportArchive()
    archive.track(served)
    archive.track(splitter.layer)
    archive.add_endpoint("serving_default", folded(served), [input_specs(served)])
    archive.add_endpoint("tag_rows", tag_rows, [row_specs])
    archive.add_endpoint("split", splitter.split, [SPLIT_SPECS])
    archive.add_endpoint("describe", describe, [{"ask": tf.TensorSpec([None], tf.string, "ask")}])
    with only_warnings(), _without_random_state(served):
        archive.write_out(str(folder), verbose=False)


@contextmanager
def _without_random_state(model: keras.Model) -> Iterator[None]:
    """Sets dropout's unused seeds to zero meanwhile, so that equal models give equal exports."""
    weights = set(map(id, model.weights))
    seeds = [(x, x.numpy()) for x in model.variables if id(x) not in weights]
    for seed, state in seeds:
        seed.assign(0 * state)
    try:
        yield
    finally:
        for seed, state in seeds:
            seed.assign(state)
