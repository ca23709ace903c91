"""The decay curves that a model has learned."""

import keras
import numpy as np

from role_slu.config import Config
from role_slu.model.history import branches
from role_slu.transcripts import Schema


def decay_curves(model: keras.Model, config: Config, schema: Schema) -> dict[str, list[float]]:
    """Each branch's weight at distances 1 to `window`, before any normalising.

    A curve that depends on its context is shown for a context of zeros.
    """
    titles = {f"time_decay_{name}": role for name, (role, _) in branches(config, schema).items()}
    titles["role_time_decay"] = "between roles"
    distances = np.arange(1, config.window + 1)[None]
    return {
        titles[layer.name]: layer.decay(distances).numpy()[0].astype(float).round(6).tolist()
        for layer in model.layers
        if layer.name in titles
    }
