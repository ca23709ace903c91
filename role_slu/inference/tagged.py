"""A chunk of a table, with what a model says of it. Importing this doesn't start TensorFlow."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from role_slu.scoring.predictions import Predictions
from role_slu.transcripts import Corpus, Layout, Schema
from role_slu.transcripts.codebook import Codebook


@dataclass(frozen=True)
class Tagged:
    """Holds the chunk's own rows only. Across chunks, `corpus.key` names a dialogue, and its
    utterances come in spoken order."""

    frame: pd.DataFrame  # in the file's order
    corpus: Corpus  # `corpus.per_row` lays its utterances out as the frame's rows
    predictions: Predictions  # for each utterance, made with the history of earlier chunks
    going_on: np.ndarray  # bool an utterance: whether a later chunk may have its dialogue
    layout: Layout  # how the frame was read
    schema: Schema
    codebook: Codebook = ()
