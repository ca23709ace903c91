"""Adapters that put a user's layer in the place of one of ours. Each holds it as `layer`."""

import inspect
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

# Every utterance has at least so much padding. A convolution up to this wide, with a maximum over
# time, then gives the same answer however long the batch's other utterances are.
LEAST_PADDING = 7


class OwnLayer(keras.layers.Wrapper):
    """What the adapters share. `key` is the key of `Tagger(layers=...)` that one stands for."""

    key: str

    def __init__(self, layer: keras.Layer, **kwargs: Any) -> None:
        super().__init__(layer, **kwargs)
        for part in layers_within(layer):
            if isinstance(part, keras.layers.RNN | keras.layers.Bidirectional):
                part.supports_masking = True  # or the next one in a stack would read the padding

    def build(self, *shapes: Any) -> None:
        """The user's layer is built by its first call, whatever arguments that takes."""

    def compute_mask(self, *arguments: Any) -> None:
        """The mask has done its work here."""

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "OwnLayer":
        return super().from_config(dict(config), custom_objects)  # which would empty the original

    def summarise(self, sequences: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        """One vector for each sequence. A bare `MultiHeadAttention` is averaged over the steps."""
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
    """Lets a layer that reads padded sequences stand in for `CnnEncoder`.

    Args:
        layer: It gets word vectors `[utterances, words, size]`, padded on the right with zeros,
            and a `mask` `[utterances, words]`. It gives `[utterances, n]`.

    Inputs and output: as for `CnnEncoder`.

    >>> sentences = OwnEncoder(Bidirectional(GRU(64)))(words, lengths)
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
    """Lets a layer stand in for `BidirectionalLSTM`, even where a role hasn't spoken yet.

    Such a row's window is all padding, of which an average would be NaN. The layer is shown one
    slot of zeros instead, and the summary is zeros whatever it gives.

    Args:
        layer: It gets a window `[rows, slots, size]`, padded on the left with zeros, and a `mask`
            `[rows, slots]`. It gives `[rows, n]`.

    Inputs and output: as for `BidirectionalLSTM`.
    """

    key = "history"

    def call(self, window: tf.Tensor, mask: tf.Tensor) -> tf.Tensor:
        spoke = tf.reduce_any(mask, axis=1, keepdims=True)
        last = tf.range(mask.shape[1]) == mask.shape[1] - 1
        return tf.where(spoke, self.summarise(window, mask | (last & ~spoke)), 0.0)


@keras.saving.register_keras_serializable(package="role_slu")
class OwnDecay(OwnLayer):
    """Lets a layer stand in for `TimeDecayAttention`, and gives padding a weight of 0.

    Args:
        layer: It is called as `TimeDecayAttention` is, with a `context` only if there is one.

    Inputs and outputs: as for `TimeDecayAttention`.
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
        (scaled, weights), real = outputs, distance > 0
        return tf.where(real[..., None], scaled, 0.0), tf.where(real, weights, 0.0)


def layers_within(layer: keras.Layer) -> Iterator[keras.Layer]:
    """The layer itself, and all that it is made of."""
    yield layer
    values = layer.layers if isinstance(layer, keras.Model) else list(vars(layer).values())
    parts = [x for value in values for x in (value if isinstance(value, list) else [value])]
    for part in dict.fromkeys(x for x in parts if isinstance(x, keras.Layer)):
        yield from layers_within(part)
