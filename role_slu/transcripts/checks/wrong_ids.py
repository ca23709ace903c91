"""Stop where the ids join different dialogues: the real id is elsewhere, or ids are reused."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, coded, distinct
from role_slu.transcripts.checks.repeated_rows import merging_advice
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import DIALOGUE_NAMES, header_key
from role_slu.transcripts.parsing.moments import kind_of, readings

_ID_NAME = r"(\b|_)(?i:id|key|ref)$|[a-z]I[dD]$"
_PARTS = r"topic|segment|turn|utter|scene|phase|task|exchange|question|page|section"
FEW_ROWS = 6  # in a smaller table, a pattern may be chance
SHORT_RUN = 4  # dialogues that run at the same time take turns after fewer rows than this

Others = Mapping[str, pa.Array]  # each utterance's cell in the columns that no option names


def hidden_id(corpus: Corpus, others: Others, ids: tuple[str, ...], layout: Layout) -> str | None:
    """A column that cuts the dialogues into pieces of talk may hold the real ids.

    That is suspected where there is no id, or where one that was taken for its usual name has
    at most two values in a file, or is only called `session` or the like.
    """
    dialogues, files = len(np.unique(corpus.dialogue)), len(np.unique(corpus.file))
    few = dialogues <= 2 * files
    vague = not ids or not re.search(_ID_NAME, ids[0])
    if layout.dialogue != Layout.dialogue or ids == (Layout.dialogue,) or not (few or vague):
        return None
    if len(corpus) < FEW_ROWS:
        return None
    turns = corpus.changes(corpus.name)
    for name, cells in others.items():
        id_like = re.search(_ID_NAME, name) or header_key(name) in DIALOGUE_NAMES
        any_name = few and vague and files == 1 and kind_of(cells) != "clock"
        if not (id_like or any_name) or (ids and re.search(_PARTS, name.lower())):
            continue
        codes, values = coded(cells)
        piece, cuts = distinct(corpus.dialogue * len(values) + codes)[0], corpus.changes(codes)
        count, exchanges = piece.max() + 1, np.bincount(piece, turns & ~cuts) > 0
        talk = exchanges.mean() >= 0.8 or (id_like and not turns.any())
        long_enough = len(corpus) >= count * (2 if id_like else 4)
        if cuts.any() and count == dialogues + cuts.sum() and talk and long_enough and all(values):
            taken = f"{ids[0]!r} was taken for the id" if ids else "no column has a usual id's name"
            return (
                f"{corpus.where(int(cuts.argmax()))}: {taken}, but {name!r} divides the rows into "
                f"{count:,} pieces. If those are the dialogues, use "
                f"{_options(name, ids)}. If not, use "
                f"--dialogue {repr(ids[0]) if ids else FILE_COLUMN}."
            )
    return None


def reused_id(corpus: Corpus, others: Others, ids: tuple[str, ...], index: pd.Index) -> str | None:
    """Ids that come back after other dialogues. `index` is each utterance's, in its DataFrame."""
    starts = np.diff(corpus.dialogue, prepend=-1) != 0
    returns = starts & (corpus.previous >= 0)
    if returns.sum() < 2 or starts.mean() > 1 / 3:
        return None
    row = int(returns.argmax())
    found = f"{corpus.where(row)}: the ids start again here, with {corpus.dialogue_name(row)!r}"
    counted_through = any(
        (corpus.steps(values)[returns] == 1).all()
        for cells in others.values()
        for values in readings(cells)
    )
    sure = _goes_round(corpus, starts, index) and not counted_through
    return shared_id(found, corpus, returns, others, ids, sure)


def shared_id(
    found: str, corpus: Corpus, breaks: np.ndarray, others: Others, ids: tuple[str, ...], sure: bool
) -> str | None:
    """What was `found`, with the cure, where dialogues seem to start again at the `breaks`.

    Unless that is `sure`, there is a stop only if some column changes exactly there.
    """
    telling = (
        x for x, cells in others.items() if (corpus.changes(coded(cells)[0]) == breaks).all()
    )
    name = next(telling, None)
    if name is None and not sure:
        return None
    copies = corpus.recurs(corpus.name + "\0" + corpus.text)
    if copies.mean() >= 0.4:
        return f"{found}, and the same words follow. {merging_advice(corpus, copies, others)}"
    if name is not None:
        return (
            f"{found}, where {name!r} changes. If this is another dialogue, use "
            f"{_options(name, ids)}. If the earlier one goes on, use --keep-order."
        )
    return (
        f"{found}, as when tables are joined or sorted. If these are other dialogues, keep the "
        "tables in files of their own and read them together, or add a column that tells them "
        "apart and give --dialogue for it and for the id. If the rows were sorted, use --order "
        "COLUMN. If the earlier dialogues go on, use --keep-order."
    )


def _options(name: str, ids: tuple[str, ...]) -> str:
    return " ".join(f"--dialogue {column!r}" for column in (name, *ids) if column != FILE_COLUMN)


def _goes_round(corpus: Corpus, starts: np.ndarray, index: pd.Index) -> bool:
    """Whether long runs of rows go through the same ids again, as `pd.concat` leaves them."""
    dialogue = corpus.dialogue[starts]
    back = dialogue[1:][np.diff(dialogue) < 0]
    sizes = np.diff(np.flatnonzero(starts), append=len(corpus))
    in_turn = (back == dialogue[0]).all() and len(back) < len(dialogue) / 2
    reindexed = corpus.recurs(index.to_numpy()).mean() >= 0.1 and not index.is_monotonic_increasing
    return bool(np.median(sizes) >= SHORT_RUN and (in_turn or reindexed))
