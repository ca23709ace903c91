"""Finds the layers inside a layer, for which Keras has no public function."""

from collections.abc import Iterator

import keras


def layers_within(layer: keras.Layer) -> Iterator[keras.Layer]:
    """The layer itself, and all that it is made of."""
    yield layer
    values = layer.layers if isinstance(layer, keras.Model) else list(vars(layer).values())
    parts = [x for value in values for x in (value if isinstance(value, list) else [value])]
    for part in dict.fromkeys(x for x in parts if isinstance(x, keras.Layer)):
        yield from layers_within(part)
