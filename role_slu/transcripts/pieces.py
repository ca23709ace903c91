"""Which rows of a table `--split` has cut out of one row, in this run or in an earlier one."""

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.columns import read_column

PIECE = "role_slu_piece"  # 1 for the first piece of a row, 2 for the second, and so on


def later_pieces(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """For each row, whether it repeats the labels and times of a piece before it."""
    cells = read_column(frame, PIECE, layout)
    if cells is None:
        return np.zeros(len(frame), bool)
    return pd.to_numeric(cells, errors="coerce") > 1


def whole_rows(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> np.ndarray:
    """For each utterance, a number that it shares with the other pieces of its row."""
    first = ~later_pieces(frame, layout)[corpus.row] | (corpus.previous < 0)
    numbers = np.empty(len(corpus), np.int64)
    numbers[corpus.together] = np.cumsum(first[corpus.together]) - 1
    return numbers
