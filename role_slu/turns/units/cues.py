"""Finds the subtitle cues that break one speaker's sentence."""

import numpy as np
import pandas as pd

from role_slu.transcripts.clock import CUE, END, START
from role_slu.transcripts.limits import MAX_CHARACTERS
from role_slu.transcripts.parsing.columns import has_column, read_column
from role_slu.transcripts.to_corpus import Parsed

LONGEST_PAUSE = 2.0  # seconds; after more, a speaker has begun again
_ENDS_SENTENCE = "(?s).*(?:[!?\u3002\uff01\uff0e\uff1f\u061f\u06d4\u0964]|[^.]\\.)[\\pP\\pZ]*|\\s*"
_TITLE = r"(?s)(?:.*\PL)?(?:Mr|Mrs|Ms|Dr|Prof)\.\s*"


def continuing(chunk: Parsed) -> np.ndarray:
    """Whether each utterance goes on with the sentence of the one before."""
    corpus, joins = chunk.corpus, np.zeros(len(chunk.corpus), bool)
    one_row_each = (corpus.utterance_of_row >= 0).sum() == len(corpus)
    if len(corpus) < 2 or not one_row_each or not has_column(chunk.frame, CUE):
        return joins
    text = pd.Series(corpus.text, dtype="string[pyarrow]")
    ended = text.str.fullmatch(f"(?:{_ENDS_SENTENCE})") & ~text.str.fullmatch(_TITLE)
    cue, start, end = (_numbers(chunk, name) for name in (CUE, START, END))
    joins[1:] = (
        (corpus.dialogue[1:] == corpus.dialogue[:-1])
        & (corpus.name[1:] == corpus.name[:-1])
        & (np.diff(cue) == 1)
        & ~ended.to_numpy(bool)[:-1]
        & ~(start[1:] - end[:-1] > LONGEST_PAUSE)
    )
    joins &= (corpus.text != "") & (corpus.name != "")
    # An hour without punctuation would be longer than an utterance may be.
    lengths = text.str.len().to_numpy(np.int64) + 1
    so_far = pd.Series(lengths).groupby(np.cumsum(~joins)).cumsum().to_numpy()
    half = MAX_CHARACTERS // 2
    within = (so_far - lengths) // half == so_far // half
    return joins & within & np.roll(lengths < half, 1)


def _numbers(chunk: Parsed, name: str) -> np.ndarray:
    cells = read_column(chunk.frame, name, chunk.layout)
    if cells is None:
        return np.full(len(chunk.corpus), np.nan)
    return pd.to_numeric(cells[chunk.corpus.row], errors="coerce").astype(float)
