"""Lets training start from a model of release 0.3 or before, whose dense layers had other names.

Nothing else needs a change: a saved graph is run as it is.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import keras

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
