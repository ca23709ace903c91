"""Small transcripts, and models that are quick to make."""

import warnings
from contextlib import contextmanager

import numpy as np
import pandas as pd
import tensorflow as tf

from role_slu import Config, Tagger
from role_slu.sample import sample_transcripts
from role_slu.transcripts import parse

WINDOW = 4
TINY = {
    "embeddings": "none",
    "teacher": "none",
    "word_size": 8,
    "filters": 8,
    "window": WINDOW,
    "history_size": 2,
    "history_units": 4,
    "hidden_size": 16,
    "ngram_buckets": 512,
    "epochs": 1,
    "cross_validate": False,
}
# Enough to learn the sample from a thousand rows.
LEARNING = TINY | {"word_size": 16, "filters": 16, "history_units": 16, "hidden_size": 48}
LEARNING |= {"epochs": 8, "batch_size": 32, "learning_rate": 0.01, "dropout": 0.1}
LEARNING |= {"ngram_buckets": 8192}
GROUPS = ("length", "labels")


def transcript(dialogues=3, seed=0):
    """The sample, whose rows have one or more `labels`, with exactly one `length` too."""
    frame = sample_transcripts(dialogues, seed)
    return frame.assign(length=np.where(frame["text"].str.len() < 12, "short", "long"))


def interleaved(frame):
    turn = frame.groupby("dialogue_id").cumcount()
    return frame.loc[turn.sort_values(kind="stable").index]


@contextmanager
def eagerly():
    """For a step or two, running the operations one by one is quicker than tracing them."""
    tf.config.run_functions_eagerly(True)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Even though the `tf.config")
            yield
    finally:
        tf.config.run_functions_eagerly(False)


def briefly_trained(frame=None, init_from=None, **settings):
    frame = transcript() if frame is None else frame
    with eagerly():
        return Tagger(Config(**TINY | settings)).fit(frame, init_from=init_from, quiet=True)


def untrained(frame=None, init_from=None, **settings):
    frame = transcript() if frame is None else frame
    return Tagger(Config(**TINY | settings)).build(frame, init_from=init_from)


def shaken(tagger):
    """Adds noise to the weights, so that whatever can affect an answer does."""
    random = np.random.default_rng(0)
    for layer in tagger.model.layers:
        for weight in layer.weights if layer.name != "familiarity" else ():
            weight.assign_add(random.normal(0, 0.25, weight.shape))
    return tagger


def scores(tagger, frame):
    """Each row's scores and its forecast's, unrounded, and with any label cells on offer."""
    predictions = tagger.predict_corpus(parse(frame, tagger.config, need_labels=False))
    return predictions.understanding.scores, predictions.forecast.scores


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5, equal_nan=False)


def assert_differ(found, expected):
    assert np.abs(np.subtract(found, expected)).max() > 1e-4


def assert_same_table(found, expected):
    """Numbers may be rounded either way in their last decimal."""
    pd.testing.assert_frame_equal(
        found, expected, check_frame_type=False, check_exact=False, rtol=0, atol=1.5e-4
    )


def same_weights(one, other):
    pairs = zip(one.model.get_weights(), other.model.get_weights(), strict=True)
    return all(np.array_equal(*pair) for pair in pairs)
