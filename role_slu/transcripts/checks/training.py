"""The checks that stop training where a guess could be wrong. Each names its settling option."""

import numpy as np

from role_slu.layout import Layout
from role_slu.transcripts.checks.blanks import scattered_blanks
from role_slu.transcripts.checks.joined import find_joined
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.parsing.cells import listing
from role_slu.transcripts.parsing.speakers import nobody_mapped
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.words import count_words

REPEATED_SHARE = 0.05
DISTINCTIVE_WORDS = 30  # shorter dialogues can be equal by chance
COINCIDENT_SHARE = 0.05


def problems(corpus: Corpus, schema: Schema, layout: Layout) -> list[str]:
    """Why training on this corpus would stop."""
    found = [
        _repeated_rows(corpus, layout),
        *(_joined_labels(corpus, group, layout) for group in corpus.labels),
        scattered_blanks(corpus, schema, layout),
        nobody_mapped(corpus, layout),
    ]
    return [message for message in found if message]


def _joined_labels(corpus: Corpus, group: str, layout: Layout) -> str | None:
    if layout.allow_joined_labels:
        return None
    if (found := find_joined(list(count_labels(corpus.labels[group])))) is None:
        return None
    label, joiner = found
    first = next(i for i, cell in enumerate(corpus.labels[group]) if label in (cell or ()))
    return (
        f"{corpus.where(first)}: {listing([label])} in {group!r} looks like several labels joined "
        f"by {joiner!r}, but labels are split on {layout.label_separator!r}. Use "
        f"--label-separator {joiner!r}, or --allow-joined-labels if it is one label's name."
    )


def repeated_rows(corpus: Corpus) -> np.ndarray:
    """Whether each utterance has the speaker and text of the one before it."""
    before = corpus.previous
    same = (corpus.text == corpus.text[before]) & (corpus.name == corpus.name[before])
    return same & (before >= 0) & (corpus.text != "")


def _repeated_rows(corpus: Corpus, layout: Layout) -> str | None:
    repeats = repeated_rows(corpus) & ~corpus.reviewed
    if layout.allow_repeats or repeats.mean() <= REPEATED_SHARE:
        return None
    return (
        f"{repeats.sum():,} of {len(corpus):,} rows repeat the speaker and text of the row before "
        f"(the first is {corpus.where(int(repeats.argmax()))}). If each coder has a row, the "
        "history would hold the answer: name the column that identifies an utterance with "
        "--utterance-id, and coders are merged by vote. If people really repeat themselves, use "
        "--allow-repeats."
    )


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
