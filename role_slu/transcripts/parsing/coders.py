"""Merge the rows that several coders wrote for one utterance."""

from collections import Counter
from dataclasses import replace

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.parsing.cells import distinct, listing, objects


def merge_coders(corpus: Corpus, ids: np.ndarray, how: str = "vote") -> Corpus:
    """One utterance for each id within a dialogue. A row without an id stands alone.

    Its labels are the "vote" of its rows, which are then coders, or their "union".
    """
    merge = vote if how == "vote" else union
    keys = objects(
        (dialogue, name_key(name) or row)
        for row, (dialogue, name) in enumerate(zip(corpus.dialogue.tolist(), ids, strict=True))
    )
    utterance_of_row, _ = distinct(keys)
    _, first, sizes = np.unique(utterance_of_row, return_index=True, return_counts=True)
    _require_same_words(corpus, first[utterance_of_row], ids)

    merged = corpus.take(first)
    order, ends = np.argsort(utterance_of_row, kind="stable"), np.cumsum(sizes)
    repeated = np.flatnonzero(sizes > 1)
    for group, cells in corpus.labels.items():
        for utterance in repeated:
            rows = order[ends[utterance] - sizes[utterance] : ends[utterance]]
            merged.labels[group][utterance] = merge(list(cells[rows]))
    notes = corpus.notes
    if len(repeated) and how == "union":
        notes += (f"Merged {sizes[repeated].sum():,} rows of codes into {len(repeated):,}.",)
    elif len(repeated):
        notes += (
            f"Merged {sizes[repeated].sum():,} coders' rows into {len(repeated):,} utterances by "
            "vote. Ties went to the first coder.",
        )
    return replace(merged, utterance_of_row=corpus.per_row(utterance_of_row, -1), notes=notes)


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
                "name a column that is the same only on coders' rows for one utterance."
            )
