"""Stop where `pd.concat` has run the dialogues of several files together."""

import numpy as np
import pandas as pd

from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.origin import rows_read


def joined_files(frame: pd.DataFrame, corpus: Corpus) -> str | None:
    """A dialogue that is longer than the file that it was read from has rows of another."""
    longest, read = np.bincount(corpus.dialogue).max(), rows_read(frame)
    if FILE_COLUMN in frame or longest <= read:
        return None
    return (
        f"A dialogue has {longest:,} rows, but only {read:,} were read, as when tables with the "
        "same id or none are joined. Read the files in one call of read_transcripts, or add a "
        f"column {FILE_COLUMN!r} that says which file each row is from."
    )
