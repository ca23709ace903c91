"""Runs under TensorFlow 2.15 with Addons, where role-slu is not installed."""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import tensorflow_addons as tfa


def request_for(rows, about):
    """A row for each utterance, with its dialogue's last `window`, padded on the left."""

    def history(column):
        earlier, windows = {}, []
        for row in rows:
            said = earlier.setdefault(row["dialogue_id"], [""] * about["window"])
            windows.append(said[len(said) - about["window"] :])
            said.append(row[column])
        return np.array(windows, object)

    request = {
        "utterance": [row["text"] for row in rows],
        "speaker": [row["speaker"] for row in rows],
        "history_utterances": history("text"),
        "history_speakers": history("speaker"),
    }
    if about["history"] in ("labels", "both"):
        request["history_labels"] = history("labels")[..., None]
        request["known_labels"] = [[row["labels"]] for row in rows]
    return request


def answer(version, request):
    """In a Session, as TF Serving runs it. The eager loader must agree."""
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        loaded = tf.compat.v1.saved_model.load(session, ["serve"], str(version))
        signature = loaded.signature_def["serving_default"]
        feed = {signature.inputs[name].name: x for name, x in request.items()}
        outputs = session.run({name: x.name for name, x in signature.outputs.items()}, feed)
    model = tf.saved_model.load(str(version))
    eager = model.signatures["serving_default"](**{k: tf.constant(x) for k, x in request.items()})
    np.testing.assert_array_equal(eager["labels"].numpy(), outputs["labels"])
    return outputs


def check_f1(true_cells, found_cells, ours):
    names = sorted({name for cell in true_cells + found_cells for name in cell.split(";")} - {""})
    truth, found = (
        np.array([[name in cell.split(";") for name in names] for cell in cells], np.float32)
        for cells in (true_cells, found_cells)
    )
    assert ours["f1"] > 0.1, "The model has learned too little for this to test anything."
    for average, key in {"micro": "f1", "macro": "macro_f1"}.items():
        theirs = tfa.metrics.F1Score(len(names), average, threshold=0.5)(truth, found)
        np.testing.assert_allclose(ours[key], theirs, atol=1e-5, err_msg=average)
    return ours["f1"]


for base in map(Path, sys.argv[1:]):
    about = json.loads((base / "1/assets.extra/labels.json").read_text())
    expected = json.loads((base / "expected.json").read_text())
    rows, scores = expected["rows"], expected["scores"]
    outputs = answer(base / "1", request_for(rows, about))

    labels = [cell.decode() for cell in outputs["labels"][:, 0]]
    np.testing.assert_array_equal(labels, [row["predicted_labels"] for row in rows])
    later = [n for n in range(1, len(rows)) if rows[n]["dialogue_id"] == rows[n - 1]["dialogue_id"]]
    roles = [about["roles"].index(row["speaker"]) for row in rows]
    forecasts = [outputs["next_labels"][n - 1, roles[n], 0].decode() for n in later]
    np.testing.assert_array_equal(forecasts, [rows[n]["forecast_labels"] for n in later])

    now = check_f1([row["labels"] for row in rows], labels, scores["understanding"])
    then = check_f1([rows[n]["labels"] for n in later], forecasts, scores["next_action"])
    print(
        f"{base.name}: TensorFlow {tf.__version__} gives the same labels on {len(rows)} rows, "
        f"and Addons {tfa.__version__} the same F1 ({now:.4f}; next action {then:.4f})."
    )
