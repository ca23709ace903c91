"""A chunk of a table, with its utterances."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus


@dataclass(frozen=True)
class Parsed:
    """Across chunks, `corpus.key` names a dialogue. Speakers may still be unknown to the model."""

    frame: pd.DataFrame  # in the file's order
    corpus: Corpus  # `corpus.per_row` lays its utterances out as the frame's rows
    going_on: np.ndarray  # bool an utterance: whether a later chunk may have its dialogue
    layout: Layout  # how the frame was read
