"""A frozen transformer's vectors for whole utterances."""

import math
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from role_slu.plumbing.backend import side_by_side
from role_slu.pretrained.checkpoint import Checkpoint
from role_slu.pretrained.transformer import load_encoder

MAX_TOKENS = 64
BATCH = 128


def sentence_vectors(
    checkpoint: Checkpoint, texts: np.ndarray, advance: Callable[[int], None]
) -> np.ndarray:
    """Embeds each text as its mean token vector at three depths of the transformer, joined.

    `advance` is called with the number of texts that each batch has finished.
    """
    distinct, places, times = np.unique(texts, return_inverse=True, return_counts=True)
    tokenizer = checkpoint.tokenizer()
    pieces = [np.array(tokenizer.encode(text).ids[:MAX_TOKENS], np.int32) for text in distinct]
    tokens = np.unique(np.concatenate(pieces))
    encoder = load_encoder(checkpoint, MAX_TOKENS, tokens)
    depths = [math.ceil(encoder.depth * third / 3) - 1 for third in (1, 2, 3)]

    @tf.function(input_signature=[tf.TensorSpec([None], tf.int32)] * 2, autograph=False)
    def encode(ids: tf.Tensor, lengths: tf.Tensor) -> tf.Tensor:
        vectors = encoder.at_each_depth(ids, lengths)
        return tf.concat([vectors[depth] for depth in depths], axis=1)

    lengths = np.array([len(ids) for ids in pieces], np.int32)

    def encode_batch(rows: np.ndarray) -> np.ndarray:
        ids = np.searchsorted(tokens, np.concatenate([pieces[row] for row in rows]))
        return graph(tf.constant(ids, tf.int32), tf.constant(lengths[rows])).numpy()

    graph = encode.get_concrete_function()
    vectors = np.zeros((len(distinct), len(depths) * encoder.hidden), np.float32)
    batches = np.array_split(np.argsort(lengths), len(distinct) // BATCH + 1)
    for rows, encoded in zip(batches, side_by_side(encode_batch, batches), strict=True):
        vectors[rows] = encoded
        advance(int(times[rows].sum()))
    return vectors[places]
