"""Opens a model of release 0.1, by giving its files the form of the next format.

Its own layers stay in `layers/`, where Keras looks for them.
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from role_slu.saving.folder import SETTINGS_FILE, read_settings

if TYPE_CHECKING:
    import keras

# The settings that give its network, which had none of them.
NETWORK = {"subwords": False, "label_features": 100_000, "most_branches": 100_000}
BASELINES = {"commonest": "commonest labels", "previous": "previous label", "tfidf": "word TF-IDF"}


def upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    """The content of its `role_slu.json`."""
    return completed(saved | {"config": saved["config"] | NETWORK})


def completed(saved: dict[str, Any]) -> dict[str, Any]:
    """With the records that it lacks. Release 0.2 saved such a model again without adding them."""
    from role_slu.scoring.overlap import PACKED, packed

    training = saved["training"]
    training = {"labelled": training["utterances"], "cross_validated": False} | training
    _name_baselines(training["validation"])
    trained_on = [entry for entry in saved["trained_on"] if entry.startswith(PACKED)]
    if fingerprints := set(saved["trained_on"]) - set(trained_on):
        trained_on.append(packed(map(bytes.fromhex, fingerprints)))
    agreement = _agreement(training["validation"])
    return saved | {"training": training, "trained_on": trained_on, "agreement": agreement}


def _agreement(validation: dict[str, Any] | None) -> list[dict[str, Any]]:
    """Each label's agreement with the coders, as far as its stored precision and recall give it."""
    record = []
    for group, scores in ((validation or {}).get("understanding") or {}).get("groups", {}).items():
        rows, own = scores["rows"], []
        for label, found in scores["labels"].items():
            coders, both = found["support"], round(found["support"] * found["recall"])
            model = round(both / found["precision"]) if both else 0
            by_chance = coders + model - 2 * coders * model / rows  # rows that would disagree
            kappa = 1 - (coders + model - 2 * both) / by_chance if by_chance else None
            counts = {"coders": coders, "model": model, "both": both}
            own.append({"label": label, **counts, "f1": found["f1"], "kappa": kappa})
        whole = {name: sum(x[name] for x in own) for name in ("coders", "model", "both")}
        whole |= {"label": "(all)", "f1": scores["f1"], "kappa": scores.get("kappa")}
        record += [{"group": group, "rows": rows, **x} for x in (whole, *own)]
    return record


def _name_baselines(scores: Any) -> None:
    if isinstance(scores, dict):
        for key, name in BASELINES.items():
            if "model_lead" in scores.get("baselines", {}).get(key, ()):
                scores["baselines"][key].setdefault("name", name)
        for part in scores.values():
            _name_baselines(part)


def lacks_turns(folder: Path) -> bool:
    """It learned neither units nor roles, and so has no file for them."""
    return read_settings(folder / SETTINGS_FILE)["format_version"] == 1


def with_sparse_weights(arrays: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Its linear baseline stores every weight, under the name of the task."""
    from scipy import sparse

    from role_slu.scoring.baselines.linear import weight_arrays

    for task in arrays.keys() & {"understanding", "next_action"}:
        weights = sparse.csc_matrix(arrays[task].astype(np.float32))
        arrays = arrays | weight_arrays(task, weights) | {task: np.array(weights.shape)}
    return arrays


def trainable(model: "keras.Model") -> "keras.Model":
    """The same graph, with the logits that have a loss among its outputs."""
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


RENAMED = {
    "query": "match",
    "from_context": "understanding",
    "from_setting": "linear_path",
    "next_of_every_role": "next_action",
}


def layers_by_name(model: "keras.Model") -> dict[str, "keras.Layer"]:
    """Any model's layers, under today's names."""
    layers = {layer.name: layer for layer in model.layers}
    if "next_of_every_role" not in layers:
        return layers
    renamed = {new: layers.pop(old) for old, new in RENAMED.items() if old in layers}
    return layers | renamed
