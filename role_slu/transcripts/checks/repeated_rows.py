"""Stop where talk is there twice: in a row for each coder or code, or in the validation data."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import coded
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import find_name
from role_slu.transcripts.parsing.columns import other_cells, read_column
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.words import count_words

REPEATED_SHARE = 0.05
CODER_NAMES = ("annotator", "rater", "labeller", "coderid", "annotatorid", "raterid", "codedby")

DISTINCTIVE_WORDS = 30  # shorter dialogues can be equal by chance
COINCIDENT_SHARE = 0.05


def repeated_rows(corpus: Corpus) -> np.ndarray:
    """Whether each utterance has the speaker and text of the one before it."""
    same = ~corpus.changes(corpus.text) & ~corpus.changes(corpus.name)
    return same & (corpus.previous >= 0) & corpus.has_text


def many_repeats(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> str | None:
    repeats = repeated_rows(corpus) & ~corpus.reviewed
    if layout.allow_repeats or repeats.mean() <= REPEATED_SHARE:
        return None
    advice = merging_advice(corpus, repeats, other_cells(frame, layout, corpus.row))
    return (
        f"{repeats.sum():,} of {len(corpus):,} rows repeat the speaker and text of the row before "
        f"(the first is {corpus.where(int(repeats.argmax()))}), so the history would hold the "
        f"answer. {advice} If people really repeat themselves, use --allow-repeats."
    )


def merging_advice(corpus: Corpus, repeats: np.ndarray, others: Mapping[str, pa.Array]) -> str:
    """The options that merge these repeats, with the column whose values recur only on them."""

    def numbers_utterances(name: str) -> bool:
        ids = coded(others[name])[0]
        again = corpus.recurs(ids)
        return again[repeats].mean() >= 0.8 and (again == corpus.recurs(ids, corpus.text)).all()

    column = next(filter(numbers_utterances, others), None)
    option = f"--utterance-id {quoted(column or 'COLUMN')}"
    if coder := find_name(others, "coder", CODER_NAMES):
        return (
            f"If each coder has a row, use {option + ' ' if column else ''}--coder {quoted(coder)}."
        )
    cures = [
        f"If each code has a row, use {option} --merge-rows union, which keeps them all.",
        f"If each coder has a row, use {option} --merge-rows vote.",
    ]
    return " ".join(reversed(cures) if _agree(corpus, corpus.text) else cures)


def outvoted_codes(frame: pd.DataFrame, rows: Corpus, layout: Layout) -> str | None:
    """A vote among rows that never agree would drop all codes but one. `rows` are not merged."""
    has_coders = layout.coder or find_name(map(str, frame.columns), "coder", CODER_NAMES)
    if not layout.utterance_id or "merge_rows" in layout.given or has_coders:
        return None
    if (ids := read_column(frame, layout.utterance_id, layout)) is None:
        return None
    rows = rows.take(rows.has_label & (ids[rows.row] != ""))
    if (again := rows.recurs(ids[rows.row])).sum() < 3 or _agree(rows, ids[rows.row]):
        return None
    return (
        f"{rows.where(int(again.argmax()))}: no two rows of an utterance have the same labels, so "
        "they don't seem to be coders' rows. If each code has a row, use --merge-rows union, which "
        "keeps them all. If they are coders, use --merge-rows vote."
    )


def _agree(corpus: Corpus, ids: np.ndarray) -> bool:
    """Whether rows with one id look like coders', who often agree or give several labels each."""
    again = corpus.recurs(ids)
    several = any(len(cell or ()) > 1 for cells in corpus.labels.values() for cell in cells[again])
    return several or corpus.recurs(ids, *corpus.labels.values()).sum() > 0.1 * again.sum()


def shared_dialogues(train: Corpus, valid: Corpus) -> list[int]:
    """The numbers of the validation dialogues whose words are also in the training data."""
    trained = set(fingerprints(train).values())
    return [number for number, content in fingerprints(valid).items() if content in trained]


def overlap(train: Corpus, valid: Corpus, layout: Layout) -> str | None:
    """Why training would stop for shared dialogues. A few short ones are put down to chance."""
    shared = [] if layout.allow_overlap else shared_dialogues(train, valid)
    if not shared:
        return None
    rows = np.isin(valid.dialogue, shared)
    words = np.bincount(valid.dialogue[rows], weights=count_words(valid.text[rows]))
    if words.max() < DISTINCTIVE_WORDS and rows.mean() <= COINCIDENT_SHARE:
        return None
    first = int(np.argmax(valid.dialogue == words.argmax()))
    return (
        f"{len(shared):,} validation dialogue(s) have the same words as a training dialogue, such "
        f"as {valid.dialogue_name(first)!r} at {valid.where(first)}, so validation scores would "
        "be too high. Remove them from one side, or use --allow-overlap."
    )
