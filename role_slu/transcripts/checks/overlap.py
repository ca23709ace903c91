"""Stop where the validation data repeats the training data."""

import numpy as np

from role_slu.layout import Layout
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.words import count_words

DISTINCTIVE_WORDS = 30  # shorter dialogues can be equal by chance
COINCIDENT_SHARE = 0.05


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
