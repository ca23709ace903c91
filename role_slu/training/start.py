"""A new model with its vocabulary and starting weights."""

from collections import Counter
from collections.abc import Sequence

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.layers import WordPiece
from role_slu.layers.tokenizer import FIRST_WORD, Tokenizer, split_words
from role_slu.model.network import build_model
from role_slu.plumbing.console import note
from role_slu.pretrained import word_vectors
from role_slu.transcripts import MAX_WORDS, Schema

MAX_VOCABULARY = 100_000
WORD_SCALE = 0.3
SLICE = 20_000


def new_model(
    config: Config, schema: Schema, text: np.ndarray, known_words: Sequence[str] = ()
) -> keras.Model:
    """`known_words`, those of a model to continue from, keep their ids."""
    if config.pretrained_encoder:
        from role_slu.pretrained.transformer import load_transformer

        return build_model(config, schema, *load_transformer(config.encoder, MAX_WORDS))

    covered: list[str] = []
    words, vectors = _vocabulary(text), np.zeros((0, config.word_size))
    if config.embeddings.lower() != "none":
        covered, vectors = word_vectors(
            config.embeddings, words, config.word_size, config.common_words
        )
    vocabulary = dict.fromkeys([*known_words, *covered, *words])
    ids = {word: number for number, word in enumerate(vocabulary, FIRST_WORD)}
    model = build_model(config, schema, Tokenizer(list(vocabulary), name="tokenizer"))
    table = model.get_layer("words").table
    start = table.numpy()
    start[[ids[word] for word in covered]] = WORD_SCALE * vectors
    table.assign(start)
    return model


def _vocabulary(text: np.ndarray) -> list[str]:
    """The training words, commonest first."""
    counts: Counter[bytes] = Counter()
    for start in range(0, len(text), SLICE):
        words, _, times = tf.unique_with_counts(split_words(text[start : start + SLICE]).values)
        counts.update(dict(zip(words.numpy(), times.numpy().tolist(), strict=True)))
    return [word.decode() for word, _ in counts.most_common(MAX_VOCABULARY)]


def tokenize(tokenizer: keras.layers.Layer, text: np.ndarray) -> tf.RaggedTensor:
    """Every utterance's ids, worked out once for all epochs."""
    parts = [tokenizer(tf.constant(text[at : at + SLICE])) for at in range(0, len(text), SLICE)]
    ids, lengths = (tf.concat(part, axis=0) for part in zip(*parts, strict=True))
    return tf.RaggedTensor.from_row_lengths(ids, lengths, validate=False)


def note_cut_pieces(model: keras.Model, text: np.ndarray) -> None:
    """A transformer's limit is in word pieces, which it reaches before the limit in words."""
    tokenizer = model.get_layer("tokenizer")
    if isinstance(tokenizer, WordPiece):
        limit = tokenizer.max_tokens
        long = [utterance for utterance in text if len(utterance) >= limit // 4]
        if cut := int(np.sum(tokenizer(tf.constant(long, tf.string))[1].numpy() >= limit)):
            note(f"{cut:,} utterance(s) are read only as far as the encoder's {limit} word pieces.")
