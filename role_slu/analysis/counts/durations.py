"""How long each utterance lasts."""

import numpy as np

from role_slu.inference.tagged import Tagged
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.moments import readings
from role_slu.transcripts.pieces import whole_rows

STARTS = ("start", "start_time", "begin", "begin_time", "onset")
ENDS = ("end", "end_time", "stop", "stop_time", "offset")


def durations(tagged: Tagged, words: np.ndarray) -> np.ndarray:
    """In the table's unit, which is seconds for clock times. NaN where it doesn't say."""
    starts, ends = _times(tagged, STARTS), _times(tagged, ENDS)
    spans = [end - start for start in starts for end in ends] or _times(tagged, ("duration",))
    if not spans:
        return np.full(len(words), np.nan, np.float32)
    span = min(spans, key=lambda found: (found < 0).sum())[tagged.corpus.row]
    # The pieces of a row repeat its times, so they share them by their words.
    row, weight = whole_rows(tagged.frame, tagged.corpus, tagged.layout), np.maximum(words, 1)
    span = span * weight / np.bincount(row, weight)[row]
    return np.where(span >= 0, span, np.nan).astype(np.float32)


def _times(tagged: Tagged, names: tuple[str, ...]) -> list[np.ndarray]:
    """The readings of the first of these columns that has any."""
    columns = (read_cells(tagged.frame, name, tagged.layout) for name in names)
    return next(filter(None, (readings(cells) for cells in columns if cells is not None)), [])
