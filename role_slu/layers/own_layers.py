"""Adapters that put a user's layer in the place of one of ours. Each holds it as `layer`."""

import inspect
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

# Every utterance gets at least this much padding. A convolution up to this wide, with a maximum
# over time, then gives the same result however long the batch's other utterances are.
LEAST_PADDING = 7


class OwnLayer(keras.layers.Wrapper):
    """The base of the adapters. `key` is the key of `Tagger(layers=...)` that an adapter serves."""

    key: str

    def __init__(self, layer: keras.Layer, **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        for part in layers_within(layer):
            if isinstance(part, keras.layers.RNN | keras.layers.Bidirectional):
                part.supports_masking = True  # or the next one in a stack would read the padding

    def build(self, *shapes: Any) -> None:
        """Does nothing, because the user's layer is built by its first call."""

    def compute_mask(self, *arguments: Any) -> None:
        """Passes no mask on, because the output has no padding left."""

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "OwnLayer":
        return super().from_config(dict(config), custom_objects)  # it empties the dict it gets

    def summarise(self, sequences: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """Returns the user's layer's one vector for each sequence.

        A bare `MultiHeadAttention` attends over its own input, and is then averaged over the steps.
        """
        if isinstance(self.layer, keras.layers.MultiHeadAttention):
            steps = self.layer(sequences, sequences, attention_mask=mask[:, None])
            real = tf.cast(mask, steps.dtype)[..., None]
            return tf.reduce_sum(steps * real, axis=1) / tf.reduce_sum(real, axis=1)
        takes_mask = "mask" in inspect.signature(self.layer.call).parameters
        vectors = self.layer(sequences, mask=mask) if takes_mask else self.layer(sequences)
        if not tf.is_tensor(vectors) or vectors.shape.rank != 2 or vectors.shape[1] is None:
            found = keras.tree.map_structure(lambda x: list(x.shape), vectors)
            raise ValueError(
                f"{self.key!r} must give one vector for each sequence, but gave {found}."
            )
        return tf.identity(vectors)  # without the mask that Keras may have attached


@keras.saving.register_keras_serializable(package="role_slu")
class OwnEncoder(OwnLayer):
    """Lets a layer that reads padded sequences take the place of `CnnEncoder`.

    Its inputs and output are those of `CnnEncoder`.

    Args:
        layer: Your layer. It gets word vectors `[utterances, words, size]`, padded on the right
            with zeros, and a `mask` `[utterances, words]`. It must give `[utterances, any width]`.

    Raises:
        ValueError: When it is called, if your layer doesn't give one vector for each utterance.

    Examples:
        >>> import keras
        >>> import tensorflow as tf
        >>> from role_slu.layers import OwnEncoder
        >>> words, lengths = tf.ones([5, 8]), tf.constant([3, 2])
        >>> OwnEncoder(keras.layers.GRU(16))(words, lengths).shape
        TensorShape([2, 16])
    """

    key = "sentence_encoder"

    def call(
        self, words: tf.Tensor, lengths: tf.Tensor, kinds: tf.Tensor | None = None
    ) -> tf.Tensor:
        mask = tf.sequence_mask(lengths, tf.maximum(tf.reduce_max(lengths), 1) + LEAST_PADDING)
        tokens = words if kinds is None else tf.gather(words, kinds)
        shape = tf.concat([tf.shape(mask, tf.int64), [words.shape[-1]]], axis=0)
        padded = tf.scatter_nd(tf.where(mask), tokens, shape)
        return self.summarise(tf.ensure_shape(padded, [None, None, words.shape[-1]]), mask)


@keras.saving.register_keras_serializable(package="role_slu")
class OwnHistory(OwnLayer):
    """Lets a layer take the place of `BidirectionalLSTM`, even where a role hasn't spoken yet.

    Its inputs and output are those of `BidirectionalLSTM`. The window of a role that hasn't spoken
    is all padding, and an average over it would be NaN. So your layer is shown one slot of zeros
    instead, and the summary is zeros whatever it gives.

    Args:
        layer: Your layer. It gets a window `[n, slots, size]`, padded on the left with zeros, and a
            `mask` `[n, slots]`. It must give `[n, any width]`.

    Raises:
        ValueError: When it is called, if your layer doesn't give one vector for each row.

    Examples:
        >>> import keras
        >>> import tensorflow as tf
        >>> from role_slu.layers import OwnHistory
        >>> window, mask = tf.ones([2, 2, 1]), tf.constant([[False, True], [False, False]])
        >>> OwnHistory(keras.layers.GlobalAveragePooling1D())(window, mask).numpy().tolist()
        [[1.0], [0.0]]
    """

    key = "history"

    def call(self, window: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        spoke = tf.reduce_any(mask, axis=1, keepdims=True)
        last = tf.range(mask.shape[1]) == mask.shape[1] - 1
        return tf.where(spoke, self.summarise(window, mask | (last & ~spoke)), 0.0)


@keras.saving.register_keras_serializable(package="role_slu")
class OwnDecay(OwnLayer):
    """Lets a layer take the place of `TimeDecayAttention`, and gives padding a weight of 0.

    Its inputs and outputs are those of `TimeDecayAttention`.

    Args:
        layer: Your layer. It is called with the values and the distances, and with a `context` if
            there is one. It must give the scaled values and the weights.

    Raises:
        ValueError: When it is called, if your layer doesn't give those two tensors.

    Examples:
        >>> import keras
        >>> import tensorflow as tf
        >>> from role_slu.layers import OwnDecay
        >>> class NoDecay(keras.Layer):
        ...     def call(self, values, distance):
        ...         return values, tf.ones_like(distance, "float32")
        >>> scaled, weights = OwnDecay(NoDecay())(tf.ones([1, 3, 8]), tf.constant([[0, 2, 1]]))
        >>> weights.numpy().tolist()
        [[0.0, 1.0, 1.0]]
    """

    key = "time_decay"

    def call(
        self, values: tf.Tensor, distance: tf.Tensor, context: tf.Tensor | None = None
    ) -> tuple[tf.Tensor, tf.Tensor]:
        arguments = (values, distance) if context is None else (values, distance, context)
        outputs = self.layer(*arguments)
        if not isinstance(outputs, tuple | list) or [x.shape.rank for x in outputs] != [3, 2]:
            raise ValueError(
                f"{self.key!r} must give two tensors: the scaled values, and the weights."
            )
        scaled, weights = outputs
        real = distance > 0
        return tf.where(real[..., None], scaled, 0.0), tf.where(real, weights, 0.0)


def layers_within(layer: keras.Layer) -> Iterator[keras.Layer]:
    """Yields a layer and every layer inside it. Keras has no public function for this."""
    yield layer
    values = layer.layers if isinstance(layer, keras.Model) else list(vars(layer).values())
    parts = [x for value in values for x in (value if isinstance(value, list) else [value])]
    for part in dict.fromkeys(x for x in parts if isinstance(x, keras.Layer)):
        yield from layers_within(part)
