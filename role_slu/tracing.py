"""Ways to run a functional model: in part, or as one traced graph for batches of any size."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.inference.running import Network


class Part(keras.Model):
    """The part of a functional graph between some of its tensors. It shares the graph's weights.

    `keras.Model(inputs, outputs)` can cut a graph too, but then the whole can't be saved.
    """

    def __init__(self, inputs: dict[str, keras.KerasTensor], outputs: dict[str, Any]) -> None:
        super().__init__()
        self.function = keras.Function(inputs, outputs)
        self.takes, self.gives = tuple(inputs), tuple(outputs)
        self.steps = [x for x in self.function.operations if isinstance(x, keras.layers.Layer)]
        self.built = True

    def call(self, inputs: dict[str, tf.Tensor], training: bool = False) -> dict[str, tf.Tensor]:
        return self.function({name: inputs[name] for name in self.takes})


def input_specs(model: keras.Model) -> dict[str, tf.TensorSpec]:
    return {name: tf.TensorSpec(x.shape, x.dtype, name) for name, x in model.input.items()}


def traced(model: keras.Model) -> Network:
    """Calls the model on a batch, leaving out the entries that it has no input for."""
    specs = input_specs(model)
    function = tf.function(lambda inputs: model(inputs), input_signature=[specs], autograph=False)

    def network(batch: dict[str, Any]) -> dict[str, Any]:
        return function(
            {name: tf.convert_to_tensor(batch[name], x.dtype) for name, x in specs.items()}
        )

    return network
