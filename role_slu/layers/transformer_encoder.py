"""A BERT encoder that turns each sentence into one vector."""

from itertools import pairwise
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.transformer_block import TransformerBlock

BUCKET_BOUNDS = (16, 32)


@keras.saving.register_keras_serializable(package="role_slu")
class TransformerEncoder(keras.layers.Layer):
    """Encodes token ids with a stack of `TransformerBlock`s, and averages over the tokens.

    Tokens are packed: the dense layers see no padding, and attention pads a sentence only to the
    longest one in its bucket of similar lengths. A sentence with no tokens gives zeros.

    The word embeddings are frozen. They are half of a small BERT's weights, an optimiser would
    update every row at every step, and words that training never saw should stay comparable with
    those that it did. `role_slu.pretrained.transformer.load_transformer` loads a checkpoint.

    Args:
        vocabulary_size: The number of token ids.
        max_tokens: The number of positions. A row's later tokens are ignored.
        hidden: The width of a token's vector, and of the result.
        depth: The number of blocks.
        heads: The number of attention heads, which must divide `hidden`.
        intermediate: The width inside each block's feed-forward network.
        activation: The feed-forward network's activation.
        dropout: The rate on the embeddings, the attention weights and the residual branches.
        epsilon: The epsilon of the layer norms.

    Inputs:
        - `ids`: every sentence's token ids, end to end, `[tokens]`.
        - `lengths`: the number of tokens in each sentence, `[sentences]`.

    Output:
        `[sentences, hidden]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import TransformerEncoder
        >>> encoder = TransformerEncoder(100, 16, hidden=8, depth=2, heads=2, intermediate=32)
        >>> encoder(tf.constant([2, 7, 3, 2, 3]), tf.constant([3, 2])).shape
        TensorShape([2, 8])

    Reference:
        Devlin et al., 2019, "BERT: Pre-training of Deep Bidirectional Transformers".
    """

    def __init__(
        self,
        vocabulary_size: int,
        max_tokens: int,
        hidden: int,
        depth: int,
        heads: int,
        intermediate: int,
        activation: str = "gelu",
        dropout: float = 0.1,
        epsilon: float = 1e-12,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.vocabulary_size = vocabulary_size
        self.max_tokens = max_tokens
        self.hidden = hidden
        self.depth = depth
        self.heads = heads
        self.intermediate = intermediate
        self.activation = activation
        self.dropout = dropout
        self.epsilon = epsilon
        self.norm = keras.layers.LayerNormalization(epsilon=epsilon, name="embedding_norm")
        self.drop = keras.layers.Dropout(dropout, name="dropout")
        self.blocks = [
            TransformerBlock(heads, intermediate, activation, dropout, epsilon, name=f"block_{at}")
            for at in range(depth)
        ]

    def build(self, ids_shape: tuple) -> None:
        self.words = self.add_weight(
            (self.vocabulary_size, self.hidden), "random_normal", trainable=False, name="words"
        )
        self.positions = self.add_weight(
            (self.max_tokens, self.hidden), "random_normal", name="positions"
        )
        for layer in (self.norm, *self.blocks):
            layer.build((None, self.hidden))

    def call(self, ids: tf.Tensor, lengths: tf.Tensor, training: bool = False) -> tf.Tensor:
        return self.at_each_depth(ids, lengths, training)[-1]

    def at_each_depth(
        self, ids: tf.Tensor, lengths: tf.Tensor, training: bool = False
    ) -> list[tf.Tensor]:
        """Returns the sentences' vectors after each block, given the same inputs as `call`."""
        starts = tf.cumsum(lengths, exclusive=True)
        lengths = tf.minimum(lengths, self.max_tokens)

        masks, rows, positions = self._pack(lengths)
        words = tf.gather(ids, tf.gather(starts, rows) + positions)
        # A product has a dense gradient; that of a gather is sparse, which slows an optimiser.
        located = tf.one_hot(positions, self.max_tokens) @ self.positions
        tokens = tf.gather(self.words.value, words) + located
        tokens = self.drop(self.norm(tokens), training=training)
        sizes, vectors = tf.cast(tf.maximum(lengths, 1), tokens.dtype)[:, None], []
        for block in self.blocks:
            tokens = block(tokens, masks, training=training)
            vectors.append(tf.math.unsorted_segment_sum(tokens, rows, tf.size(lengths)) / sizes)
        return vectors

    def compute_output_shape(self, ids_shape: tuple, lengths_shape: tuple) -> tuple:
        return lengths_shape[0], self.hidden

    def get_config(self) -> dict[str, Any]:
        sizes = ("vocabulary_size", "max_tokens", "hidden", "depth", "heads", "intermediate")
        names = (*sizes, "activation", "dropout", "epsilon")
        return super().get_config() | {name: getattr(self, name) for name in names}

    def _pack(self, lengths: tf.Tensor) -> tuple[list[tf.Tensor], tf.Tensor, tf.Tensor]:
        """Each length bucket's mask, and the row and position of each token in packed order."""
        bounds = [0, *(at for at in BUCKET_BOUNDS if at < self.max_tokens), self.max_tokens]
        masks, rows, positions = [], [], []
        for low, high in pairwise(bounds):
            members = tf.range(tf.size(lengths))[(lengths > low) & (lengths <= high)]
            masks.append(tf.sequence_mask(tf.gather(lengths, members)))
            member, position = tf.unstack(tf.cast(tf.where(masks[-1]), tf.int32), axis=1)
            rows.append(tf.gather(members, member))
            positions.append(position)
        return masks, tf.concat(rows, 0), tf.concat(positions, 0)
