"""When each utterance starts, and how long it lasts."""

import numpy as np
import pandas as pd

from role_slu.inference.tagged import Tagged
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.moments import readings
from role_slu.transcripts.pieces import whole_rows

STARTS = ("start", "start_time", "begin", "begin_time", "onset", "timestamp")
ENDS = ("end", "end_time", "stop", "stop_time", "offset")


def times(tagged: Tagged, words: np.ndarray) -> dict[str, np.ndarray]:
    """`start` and `time`, in the table's unit or, for clock times, in seconds. NaN if unknown."""
    starts, ends, durations = (_readings(tagged, x) for x in (STARTS, ENDS, ("duration",)))
    unknown = [np.full(len(tagged.frame), np.nan)]
    pairs = [(start, end - start) for start in starts for end in ends]
    pairs = pairs or [((starts or unknown)[0], (durations or unknown)[0])]
    start, span = (x[tagged.corpus.row] for x in min(pairs, key=lambda x: (x[1] < 0).sum()))
    # The pieces of a row repeat its times, so they share them by their words.
    row, weight = whole_rows(tagged.frame, tagged.corpus, tagged.layout), np.maximum(words, 1)
    span = np.where(span >= 0, span, np.nan) * weight / np.bincount(row, weight)[row]
    earlier_pieces = pd.Series(span).groupby(row).cumsum() - span
    return {"start": start + np.nan_to_num(earlier_pieces), "time": span.astype(np.float32)}


def _readings(tagged: Tagged, names: tuple[str, ...]) -> list[np.ndarray]:
    """The readings of the first of these columns that has any."""
    columns = (read_cells(tagged.frame, name, tagged.layout) for name in names)
    return next(filter(None, (readings(cells) for cells in columns if cells is not None)), [])
