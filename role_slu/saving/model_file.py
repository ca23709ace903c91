"""A folder's `model.keras`, in any format that was ever released."""

from pathlib import Path

import keras

from role_slu.layers import StretchModel, WordVectors
from role_slu.model.network import build_model
from role_slu.saving.folder import MODEL_FILE, SETTINGS_FILE, reading
from role_slu.saving.manifest import Manifest


def load_model(folder: Path, manifest: Manifest) -> keras.Model:
    with reading(folder / MODEL_FILE):
        # An absolute path, because Keras takes some relative ones for addresses to download.
        model = keras.saving.load_model((folder / MODEL_FILE).resolve(), compile=False)
        found = tuple(model.output["next_scores"].shape[1:])
        if found != (len(manifest.schema.roles), manifest.schema.n_labels):
            raise ValueError(f"its roles and labels are not those of {SETTINGS_FILE}")
        if not isinstance(model, StretchModel):  # format 1 has no outputs to train on
            model = build_model(manifest.config, manifest.schema, map(_reusable, model.layers))
    return model


def _reusable(layer: keras.layers.Layer) -> keras.layers.Layer:
    """Format 1's words had one output. Keras takes every call of a layer to have as many."""
    if not isinstance(layer, WordVectors):
        return layer
    copy = WordVectors.from_config(layer.get_config())
    copy.build((None,))
    copy.set_weights(layer.get_weights())
    return copy


def save_model(model: keras.Model, folder: Path) -> None:
    """Without its optimiser, which would triple the size and need more than the layers to open."""
    StretchModel(model.input, model.output, name=model.name).save(folder / MODEL_FILE)
