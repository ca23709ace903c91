"""Merges the rows that one utterance has for each annotator, or for each of its labels."""

from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural
from role_slu.transcripts.cells import FILE_COLUMN, distinct, listing, objects
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.parsing.columns import read_column


def merge_annotators(corpus: Corpus, frame: pd.DataFrame, layout: Layout) -> Corpus:
    """Returns one utterance for each utterance id in a dialogue. A row without an id stands alone.

    The utterance's labels are the "vote" of its rows, which are then annotators', or their "union".
    If there is a `coder` column but no id, the first rows of all annotators in a dialogue are one
    utterance, their second rows are the next, and so on.
    """
    ids = read_column(frame, layout.utterance_id, layout) if layout.utterance_id else None
    annotators = read_column(frame, layout.coder, layout) if layout.coder else None
    if ids is None and annotators is None:
        return corpus
    if layout.coder == FILE_COLUMN:  # Each annotator's file holds the same dialogues.
        key = objects(KEY_SEPARATOR + key.partition(KEY_SEPARATOR)[2] for key in corpus.key)
        corpus = replace(corpus, key=key, dialogue=distinct(key)[0])
    annotators = None if annotators is None else objects(map(name_key, annotators[corpus.row]))
    ids = _numbered(corpus.dialogue, annotators) if ids is None else ids[corpus.row]
    own_ids = (name_key(name) or row for row, name in enumerate(ids))
    utterance_of_row, _ = distinct(list(zip(corpus.dialogue.tolist(), own_ids, strict=True)))
    _, first, sizes = np.unique(utterance_of_row, return_index=True, return_counts=True)
    _require_same_words(corpus, first[utterance_of_row], ids)
    annotators = _numbered(utterance_of_row) if annotators is None else annotators

    merged = corpus.take(first)
    has_annotators = layout.merge_rows == "vote" or layout.coder
    rows_of: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    repeated = np.flatnonzero(sizes[utterance_of_row] > 1)
    for row in repeated.tolist():
        rows_of[utterance_of_row[row]][annotators[row] if has_annotators else ""].append(row)
    for utterance, by_annotator in rows_of.items():
        # If one annotator has several rows, each holds some of that annotator's labels.
        answers = {
            name: {group: _union(cells[rows]) for group, cells in corpus.labels.items()}
            for name, rows in by_annotator.items()
        }
        for group, cells in merged.labels.items():
            cells[utterance] = vote([own[group] for own in answers.values()])
        merged.answers[utterance] = answers if len(answers) > 1 else None
    rows = corpus.per_row(utterance_of_row, -1)
    merged = replace(merged, utterance_of_row=rows, notes=corpus.notes)
    found = f"Merged {len(repeated):,} rows into {plural(len(rows_of), 'utterance')}"
    if any(merged.answers):
        return merged.with_note(f"{found} by the annotators' vote. In a tie, the first one won.")
    return merged.with_note(f"{found}, keeping all of their labels.") if rows_of else merged


def _numbered(*keys: np.ndarray | None) -> np.ndarray:
    """Numbers the rows that have the same keys, from "1"."""
    rows = pd.Series(keys[0]).groupby(list(keys))
    return (rows.cumcount() + 1).astype(str).to_numpy(object)


def vote(cells: list[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """Returns the labels that most annotators gave, or else the first of the commonest cells."""
    answers = [cell for cell in cells if cell is not None]
    if not answers:
        return None
    counts = Counter(label for answer in answers for label in answer)
    majority = [label for label, count in counts.items() if 2 * count > len(answers)]
    return tuple(sorted(majority, key=caseless)) or Counter(answers).most_common(1)[0][0]


def _union(cells: np.ndarray) -> tuple[str, ...] | None:
    """Returns every label that any of the cells has."""
    answers = [cell for cell in cells if cell is not None]
    return tuple(sorted(set().union(*answers), key=caseless)) if answers else None


def _require_same_words(corpus: Corpus, first: np.ndarray, ids: np.ndarray) -> None:
    """Stops if a row's speaker or text differs from that of the `first` row with its id."""
    other_speaker = corpus.speaker != corpus.speaker[first]
    for row in np.flatnonzero(other_speaker | (corpus.text != corpus.text[first])).tolist():
        if other_speaker[row] or caseless(corpus.text[row]) != caseless(corpus.text[first[row]]):
            raise InputError(
                f"{corpus.where(row)}: the utterance id {listing([ids[row]])} is also on "
                f"{corpus.where(first[row])}, with another speaker or text. --utterance-id must "
                "name a column that has one value for each utterance. Without that option, --coder "
                "assumes that each annotator has every row of a dialogue, in order."
            )
