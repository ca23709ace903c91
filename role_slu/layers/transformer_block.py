"""One layer of a BERT encoder, on packed tokens."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable(package="role_slu")
class TransformerBlock(keras.layers.Layer):
    """Self-attention and a feed-forward network, each followed by a residual and a layer norm.

        x = LayerNorm(x + softmax(Q K' / sqrt(head size)) V W)
        x = LayerNorm(x + activation(x W1) W2)

    The tokens of all sentences lie end to end, so the dense layers never see padding. Only
    attention lays them out as padded rows, one bucket of sentences at a time.

    Args:
        heads: The number of attention heads, which must divide the tokens' width.
        intermediate: The width inside the feed-forward network.
        activation: The feed-forward network's activation.
        dropout: The rate on the attention weights and on both residual branches.
        epsilon: The layer norms' epsilon.

    Inputs:
        - `tokens`: `[tokens, hidden]`, bucket by bucket and then sentence by sentence.
        - `masks`: for each bucket, booleans `[sentences, length]`, true where there is a token.

    Output:
        `[tokens, hidden]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers.transformer_block import TransformerBlock
        >>> masks = [tf.sequence_mask([2, 1]), tf.sequence_mask([9])]
        >>> TransformerBlock(heads=2, intermediate=32)(tf.ones([12, 8]), masks).shape
        TensorShape([12, 8])

    Reference:
        Vaswani et al., 2017, "Attention Is All You Need".
    """

    def __init__(
        self,
        heads: int,
        intermediate: int,
        activation: str = "gelu",
        dropout: float = 0.1,
        epsilon: float = 1e-12,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.heads = heads
        self.intermediate = intermediate
        self.activation = activation
        self.dropout = dropout
        self.epsilon = epsilon

    def build(self, tokens_shape: tuple[int | None, int]) -> None:
        hidden = tokens_shape[-1]
        if hidden % self.heads:
            raise ValueError(f"{self.heads} heads don't divide a width of {hidden}.")
        layers = keras.layers
        self.query_key_value = layers.Dense(3 * hidden, name="query_key_value")
        self.attention_output = layers.Dense(hidden, name="attention_output")
        self.attention_norm = layers.LayerNormalization(epsilon=self.epsilon, name="attention_norm")
        self.expand = layers.Dense(self.intermediate, self.activation, name="expand")
        self.contract = layers.Dense(hidden, name="contract")
        self.output_norm = layers.LayerNormalization(epsilon=self.epsilon, name="output_norm")
        self.drop = layers.Dropout(self.dropout, name="dropout")
        for layer in (self.query_key_value, self.attention_output, self.expand):
            layer.build(tokens_shape)
        for layer in (self.attention_norm, self.output_norm):
            layer.build(tokens_shape)
        self.contract.build((None, self.intermediate))

    def call(
        self, tokens: tf.Tensor, masks: Sequence[tf.Tensor], training: bool = False
    ) -> tf.Tensor:
        slots = [tf.where(mask) for mask in masks]
        sizes = tf.stack([tf.shape(bucket)[0] for bucket in slots])
        buckets = tf.split(self.query_key_value(tokens), sizes, num=len(masks))
        attended = [
            self._attend(*bucket, training) for bucket in zip(buckets, slots, masks, strict=True)
        ]
        update = self.attention_output(tf.ensure_shape(tf.concat(attended, 0), tokens.shape))
        tokens = self.attention_norm(tokens + self.drop(update, training=training))
        update = self.contract(self.expand(tokens))
        return self.output_norm(tokens + self.drop(update, training=training))

    def compute_output_shape(self, tokens_shape: tuple[int | None, int]) -> tuple[int | None, int]:
        return tokens_shape

    def get_config(self) -> dict[str, Any]:
        names = ("heads", "intermediate", "activation", "dropout", "epsilon")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _attend(
        self, projected: tf.Tensor, slots: tf.Tensor, mask: tf.Tensor, training: bool
    ) -> tf.Tensor:
        """Attention within each sentence of a bucket, from packed tokens to packed tokens."""
        hidden = self.attention_output.units
        size = hidden // self.heads
        sentences, length = tf.unstack(tf.shape(mask, tf.int64))
        projected = tf.reshape(projected, [-1, 3, self.heads, size])
        padded = tf.scatter_nd(slots, projected, [sentences, length, 3, self.heads, size])
        query, key, value = tf.unstack(tf.transpose(padded, [2, 0, 3, 1, 4]), num=3)
        scores = tf.matmul(query * size**-0.5, key, transpose_b=True)
        weights = tf.nn.softmax(scores + tf.where(mask, 0.0, -1e9)[:, None, None, :])
        mixed = tf.matmul(self.drop(weights, training=training), value)
        return tf.reshape(tf.gather_nd(tf.transpose(mixed, [0, 2, 1, 3]), slots), [-1, hidden])
