"""Merge the rows that several coders wrote for one utterance."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN, distinct, listing, objects
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.parsing.columns import read_column


def merge_coders(corpus: Corpus, frame: pd.DataFrame, layout: Layout) -> Corpus:
    """One utterance for each id within a dialogue. A row without an id stands alone.

    Its labels are the "vote" of its rows, which are then coders, or their "union". With a coder's
    column and no id, each coder's first row in a dialogue is one utterance, and so on.
    """
    named = layout.utterance_id, layout.coder
    ids, coders = (read_column(frame, name, layout) if name else None for name in named)
    if ids is None and coders is None:
        return corpus
    if layout.coder == FILE_COLUMN:  # so the files hold the same dialogues
        key = objects(KEY_SEPARATOR + key.partition(KEY_SEPARATOR)[2] for key in corpus.key)
        corpus = replace(corpus, key=key, dialogue=distinct(key)[0])
    coders = None if coders is None else objects(map(name_key, coders[corpus.row]))
    ids = _numbered(corpus.dialogue, coders) if ids is None else ids[corpus.row]
    keys = objects(
        (dialogue, name_key(name) or row)
        for row, (dialogue, name) in enumerate(zip(corpus.dialogue.tolist(), ids, strict=True))
    )
    utterance_of_row, _ = distinct(keys)
    _, first, sizes = np.unique(utterance_of_row, return_index=True, return_counts=True)
    _require_same_words(corpus, first[utterance_of_row], ids)
    coders = _numbered(utterance_of_row) if coders is None else coders

    merged, by_vote = corpus.take(first), layout.merge_rows == "vote"
    order, ends = np.argsort(utterance_of_row, kind="stable"), np.cumsum(sizes)
    repeated = np.flatnonzero(sizes > 1)
    for utterance in repeated:
        rows = order[ends[utterance] - sizes[utterance] : ends[utterance]]
        # One coder's several rows are that coder's codes.
        by_coder = defaultdict(list)
        for row in rows:
            by_coder[coders[row] if by_vote or layout.coder else ""].append(row)
        answers = {
            coder: {group: union(list(cells[own])) for group, cells in corpus.labels.items()}
            for coder, own in by_coder.items()
        }
        for group, cells in merged.labels.items():
            cells[utterance] = vote([own[group] for own in answers.values()])
        merged.answers[utterance] = answers if len(answers) > 1 else None
    notes = corpus.notes
    if merged.answers.astype(bool).any():
        notes += (
            f"Merged {sizes[repeated].sum():,} coders' rows into {len(repeated):,} utterances by "
            "vote. Ties went to the first coder.",
        )
    elif len(repeated):
        notes += (f"Merged {sizes[repeated].sum():,} rows of codes into {len(repeated):,}.",)
    return replace(merged, utterance_of_row=corpus.per_row(utterance_of_row, -1), notes=notes)


def _numbered(*keys: np.ndarray | None) -> np.ndarray:
    """Counts from "1" among the rows that have the same keys."""
    rows = pd.Series(keys[0]).groupby(list(keys))
    return (rows.cumcount() + 1).astype(str).to_numpy(object)


def vote(cells: list[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """The labels that most coders gave; failing that, the commonest answer, earliest first."""
    answers = [cell for cell in cells if cell is not None]
    if not answers:
        return None
    counts = Counter(label for answer in answers for label in answer)
    majority = [label for label, count in counts.items() if 2 * count > len(answers)]
    return tuple(sorted(majority, key=caseless)) or Counter(answers).most_common(1)[0][0]


def union(cells: list[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """Every label that any of the rows has."""
    answers = [cell for cell in cells if cell is not None]
    return tuple(sorted(set().union(*answers), key=caseless)) if answers else None


def _require_same_words(corpus: Corpus, first: np.ndarray, ids: np.ndarray) -> None:
    other_speaker = corpus.speaker != corpus.speaker[first]
    for row in np.flatnonzero(other_speaker | (corpus.text != corpus.text[first])).tolist():
        if other_speaker[row] or caseless(corpus.text[row]) != caseless(corpus.text[first[row]]):
            raise InputError(
                f"{corpus.where(row)}: the utterance id {listing([ids[row]])} is also on "
                f"{corpus.where(first[row])}, with another speaker or text. --utterance-id must "
                "name a column that is the same only on coders' rows for one utterance. Without "
                "it, --coder takes each coder to have every row of a dialogue, in order."
            )
