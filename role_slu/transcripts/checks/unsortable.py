"""Stop where the column that --order names can't put the rows in order."""

import numpy as np
import pyarrow as pa

from role_slu.errors import InputError
from role_slu.transcripts.cells import listing, matching
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.order import sorted_by


def sure_order(corpus: Corpus, found: list[np.ndarray], cells: pa.Array, name: str) -> np.ndarray:
    """The one order that the readings `found` of a column's cells give the utterances."""
    values = found[0] if found else np.full(len(corpus), np.nan)
    order, dialogue = sorted_by(corpus, values), corpus.dialogue
    if len(found) > 1 and (differ := order != sorted_by(corpus, found[-1])).any():
        row = int(order[differ.argmax()])
        raise InputError(
            f"{corpus.where(row)}: {listing([cells[row]])} in {name!r} can be read in two ways, "
            "which order the rows differently. Write dates as 2026-01-31, and numbers without "
            "commas."
        )
    moved = np.isin(dialogue, dialogue[order[order != corpus.together]])
    if (unread := moved & np.isnan(values) if found else matching(cells, r"\S")).any():
        cell = cells[row := int(unread.argmax())].as_py()
        holds = f"holds {listing([cell])}" if cell.strip() else "is empty"
        raise InputError(
            f"{corpus.where(row)}: the {name!r} cell {holds}, so the row's place in its dialogue "
            "is unknown. --order needs a number, a clock time or a date on every row. If the rows "
            "are in spoken order already, use --keep-order."
        )
    # Rows that tie keep their places, which is right only if they stood together.
    apart = moved & corpus.recurs(values) & corpus.changes(values) & ~np.isnan(values)
    often = np.bincount(dialogue, apart) >= np.maximum(np.bincount(dialogue) / 4, 2)
    if len(tied := np.flatnonzero(apart & often[dialogue])):
        raise InputError(
            f"{corpus.where(tied[0])}: {name!r} has the same values on rows far apart in the "
            f"dialogue {corpus.dialogue_name(tied[0])!r}, so it can't order them. If several "
            "dialogues have this id, add the column that tells them apart with another --dialogue. "
            "Otherwise give --order a column with finer values."
        )
    return order
