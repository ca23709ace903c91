"""Gives the models of earlier releases today's form. A saved graph itself is run as it is.

| format | release | what differs from the next |
| --- | --- | --- |
| 1 | 0.1 | It lacks some settings and records, `turns.npz`, and outputs for its logits. |
| 2 | 0.2 | It lacks the same records, if it is a model of format 1 that was saved again. |
| 3 | 0.3 | Four dense layers have other names, which matters when training starts from it. |

Layers that only old models use stay in `layers/`, where Keras looks for them. Two readers elsewhere
allow for what format 2 stored: `Tokenizer` looks a rare word up by its hash, and the check for
training text in `scoring/` also hashes text with its numbers left in.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.saving.folder import SETTINGS_FILE, read_settings

if TYPE_CHECKING:
    import keras

# Format 1 had none of these settings. These values give its network.
NETWORK = {"subwords": False, "label_features": 100_000, "most_branches": 100_000}
BASELINES = {"commonest": "commonest labels", "previous": "previous label", "tfidf": "word TF-IDF"}
# The names of layers up to format 3, and their names now.
RENAMED = {
    "query": "match",
    "from_context": "understanding",
    "from_setting": "linear_path",
    "next_of_every_role": "next_action",
}


def upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    """Returns the content of a `role_slu.json`, with whatever its format lacks."""
    if saved["format_version"] > 2:
        return saved
    from role_slu.scoring.overlap import PACKED, packed

    if saved["format_version"] == 1:
        saved = saved | {"config": saved["config"] | NETWORK}
    training = saved["training"]
    training = {"labelled": training["utterances"], "cross_validated": False} | training
    _name_baselines(training["validation"])
    trained_on = [entry for entry in saved["trained_on"] if entry.startswith(PACKED)]
    if fingerprints := set(saved["trained_on"]) - set(trained_on):
        trained_on.append(packed(map(bytes.fromhex, fingerprints)))
    agreement = _agreement(training["validation"])
    return saved | {"training": training, "trained_on": trained_on, "agreement": agreement}


def _agreement(validation: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Works out each label's agreement with the annotators, from its precision and recall."""
    record = []
    understanding = (validation or {}).get("understanding") or {}
    for group, scores in understanding.get("groups", {}).items():
        rows = scores["rows"]
        own = []
        for label, found in scores["labels"].items():
            people = found["support"]  # rows with this label from people, the model, and both
            both = round(people * found["recall"])
            model = round(both / found["precision"]) if both else 0
            by_chance = people + model - 2 * people * model / rows  # rows that would disagree
            kappa = 1 - (people + model - 2 * both) / by_chance if by_chance else None
            counts = {"coders": people, "model": model, "both": both}
            own.append({"label": label, **counts, "f1": found["f1"], "kappa": kappa})
        whole = {name: sum(x[name] for x in own) for name in ("coders", "model", "both")}
        whole |= {"label": "(all)", "f1": scores["f1"], "kappa": scores.get("kappa")}
        record += [{"group": group, "rows": rows, **x} for x in (whole, *own)]
    return record


def _name_baselines(scores: Any) -> None:
    """Gives each baseline in the scores the name that reports show."""
    if isinstance(scores, dict):
        for key, name in BASELINES.items():
            if "model_lead" in scores.get("baselines", {}).get(key, ()):
                scores["baselines"][key].setdefault("name", name)
        for part in scores.values():
            _name_baselines(part)


def lacks_turns(folder: Path) -> bool:
    """Returns whether a model is of format 1, which learned neither units nor roles."""
    return read_settings(folder / SETTINGS_FILE)["format_version"] == 1


def with_sparse_weights(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Converts the linear baseline of format 1, which stored every weight under its task's name."""
    from scipy import sparse

    from role_slu.scoring.baselines.linear import weight_arrays

    for task in arrays.keys() & {"understanding", "next_action"}:
        weights = sparse.csc_matrix(arrays[task].astype(np.float32))
        arrays = arrays | weight_arrays(task, weights) | {task: np.array(weights.shape)}
    return arrays


def trainable(model: "keras.Model") -> "keras.Model":
    """Returns a graph of format 1 with its logits among its outputs, so that they have a loss."""
    from role_slu.layers import SelectRows, StretchModel

    layers = {layer.name: layer for layer in model.layers}
    heads = ("understanding", "linear_path", "next_action")
    logits = {name: layers[name].output for name in heads if name in layers}
    if "current_guidance" in layers:
        logits["guidance"] = layers["current_guidance"].output
    elif "guidance" in layers:
        current = SelectRows(name="current_guidance")
        logits["guidance"] = current(layers["guidance"].output, model.input["rows"])
    return StretchModel(model.input, model.output | logits, name=model.name)


def layers_by_name(model: "keras.Model") -> dict[str, "keras.Layer"]:
    """Returns the layers of a model of any format, under today's names."""
    layers = {layer.name: layer for layer in model.layers}
    if "next_of_every_role" not in layers:
        return layers
    renamed = {new: layers.pop(old) for old, new in RENAMED.items() if old in layers}
    return layers | renamed
