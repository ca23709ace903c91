"""Stops where talk is there twice: in a row for each annotator or label, or in validation data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.plumbing.console import plural
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import distinct_cells
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import find_name
from role_slu.transcripts.parsing.columns import other_cells, read_column
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.words import count_words

REPEATED_SHARE = 0.05  # People repeat themselves on up to this share of the rows.
ANNOTATOR_NAMES = ("annotator", "rater", "labeller", "coderid", "annotatorid", "raterid", "codedby")
MOST_REPEATS = 0.8  # A column of utterance ids recurs on at least this share of the repeats.
AGREEMENT = 0.1  # Annotators agree on more than this share of their rows.
FEW_REPEATS = 3

# Dialogues with fewer words can be equal by chance, in up to this share of the validation rows.
DISTINCTIVE_WORDS = 30
COINCIDENT_SHARE = 0.05


def repeated_rows(corpus: Corpus) -> np.ndarray:
    """Returns whether each utterance has the speaker and text of the one before it."""
    same = ~corpus.changes(corpus.text) & ~corpus.changes(corpus.name)
    return same & (corpus.previous >= 0) & corpus.has_text


def many_repeats(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> str | None:
    """Stops training where many rows repeat the one before, so that history gives them away."""
    repeats = repeated_rows(corpus) & ~corpus.reviewed
    if layout.allow_repeats or repeats.mean() <= REPEATED_SHARE:
        return None
    advice = merging_advice(corpus, repeats, other_cells(frame, layout, corpus.row))
    return (
        f"{repeats.sum():,} of {len(corpus):,} rows repeat the speaker and text of the row before "
        f"(the first is {corpus.where_first(repeats)}), so the model could just copy their labels "
        f"from that row. {advice} If people really repeat themselves, use --allow-repeats."
    )


def merging_advice(corpus: Corpus, repeats: np.ndarray, others: Mapping[str, pa.Array]) -> str:
    """Advises on the options that merge these repeats, and looks for a column of utterance ids."""

    def numbers_utterances(name: str) -> bool:
        ids, _ = distinct_cells(others[name])
        again = corpus.recurs(ids)
        only_repeats = (again == corpus.recurs(ids, corpus.text)).all()
        return only_repeats and again[repeats].mean() >= MOST_REPEATS

    column = next(filter(numbers_utterances, others), None)
    option = f"--utterance-id {quoted(column or 'COLUMN')} "
    if coder := find_name(others, "coder", ANNOTATOR_NAMES):
        options = f"{option if column else ''}--coder {quoted(coder)}"
        return f"If each annotator has a row, use {options}."
    union = f"If each label has a row, use {option}--merge-rows union, which keeps them all."
    vote = f"If each annotator has a row, use {option}--merge-rows vote."
    return f"{vote} {union}" if _agree(corpus, corpus.text) else f"{union} {vote}"


def outvoted_labels(frame: pd.DataFrame, rows: Corpus, layout: Layout) -> str | None:
    """Stops before a vote among an utterance's `rows` that never agree, which would drop labels."""
    has_annotators = layout.coder or find_name(map(str, frame.columns), "coder", ANNOTATOR_NAMES)
    if not layout.utterance_id or "merge_rows" in layout.given or has_annotators:
        return None
    if (ids := read_column(frame, layout.utterance_id, layout)) is None:
        return None
    rows = rows.take(rows.has_label & (ids[rows.row] != ""))
    again = rows.recurs(ids[rows.row])
    if again.sum() < FEW_REPEATS or _agree(rows, ids[rows.row]):
        return None
    return (
        f"{rows.where_first(again)}: no two rows of an utterance have the same labels, so they "
        "don't seem to be different annotators'. If each label has a row, use --merge-rows union, "
        "which keeps them all. If each annotator has a row, use --merge-rows vote."
    )


def _agree(corpus: Corpus, ids: np.ndarray) -> bool:
    """Returns whether rows with one id look like annotators', who agree or give several labels."""
    again = corpus.recurs(ids)
    several = any(len(cell or ()) > 1 for cells in corpus.labels.values() for cell in cells[again])
    return several or corpus.recurs(ids, *corpus.labels.values()).sum() > AGREEMENT * again.sum()


def shared_dialogues(train: Corpus, valid: Corpus) -> list[int]:
    """Returns the numbers of the validation dialogues whose words are also in the training data."""
    trained = set(fingerprints(train).values())
    return [number for number, content in fingerprints(valid).items() if content in trained]


def overlap(train: Corpus, valid: Corpus, layout: Layout) -> str | None:
    """Stops training where validation dialogues are trained on, except for a few short ones."""
    shared = [] if layout.allow_overlap else shared_dialogues(train, valid)
    if not shared:
        return None
    rows = np.isin(valid.dialogue, shared)
    words = np.bincount(valid.dialogue[rows], weights=count_words(valid.text[rows]))
    if words.max() < DISTINCTIVE_WORDS and rows.mean() <= COINCIDENT_SHARE:
        return None
    first = int(np.argmax(valid.dialogue == words.argmax()))
    return (
        f"The training data has the same words as {plural(len(shared), 'validation dialogue')}, "
        f"such as {valid.dialogue_name(first)!r} at {valid.where(first)}, so validation scores "
        "would be too high. Remove those from one side, or use --allow-overlap."
    )
