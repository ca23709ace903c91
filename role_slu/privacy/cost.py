"""Reports how many words were replaced, and stops training if the labels depend on them."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.errors import InputError
from role_slu.plumbing.console import note, warn
from role_slu.privacy.conversations import RunningWords
from role_slu.privacy.stand_ins import StandIns
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import answered

RECURRING = 3  # coded rows. A model learns little from a word that fewer have.
MUCH = 0.05  # of the coded rows, and of accuracy
FEWEST_LOST = 15  # rows. A smaller loss may be chance.
FOLDS, MOST_ROWS = 5, 10_000


def require_small_cost(stand_ins: StandIns) -> None:
    """Stops where a linear classifier of the words is much less accurate with the stand-ins.

    Raises:
        InputError: With the words that would be lost, and the option that settles it.
    """
    train = stand_ins.train
    replaced = pd.DataFrame(stand_ins.replaced, columns=["row", "said"]).drop_duplicates()
    for group, cells in train.labels.items():
        coded = np.flatnonzero(answered(cells) & train.has_text)
        lost = replaced[replaced["row"].isin(coded)]
        lost = lost[lost.groupby("said")["row"].transform("size") >= RECURRING]
        if lost["row"].nunique() < max(MUCH * len(coded), FEWEST_LOST):
            continue
        words = RunningWords.of(train.text)
        left = _presence(words.text, words.word, len(train))
        erased = _presence(lost["row"], pd.factorize(lost["said"])[0], len(train))
        rows = np.random.default_rng(0).permutation(coded)[:MOST_ROWS]
        labels, _ = pd.factorize(cells[rows])
        after = _accuracy(left[rows], labels)
        before = _accuracy(sparse.hstack([left, erased], "csr")[rows], labels)
        if before - after >= max(MUCH, FEWEST_LOST / len(rows)):
            examples = listing((x for x, _ in Counter(lost["said"]).most_common()), 3)
            raise InputError(
                f"The labels in {group!r} depend on words or numbers that fewer than three "
                f"conversations have, such as {examples}. Training replaces those, in case they "
                f"are private, which would lower a simple classifier's accuracy from {before:.0%} "
                f"to {after:.0%}. To train on them, use --rare-words keep; the model may then "
                "reveal them. To replace them all the same, use --rare-words replace."
            )


def report(stand_ins: StandIns) -> None:
    """Tells the user how much was replaced, and whether rare words were left."""
    if replaced := stand_ins.replaced:
        note(
            f"Replaced {len(replaced):,} word(s) and number(s) with made-up ones, in "
            f"{len({row for row, _ in replaced}):,} row(s), since fewer than three conversations "
            "have them and they may be private. To train on them, use --rare-words keep."
        )
    if stand_ins.too_many_words:
        warn(
            "Over a tenth of the words are said in fewer than three conversations, so names can't "
            "be told from ordinary words, and the model is trained on them. Before you share it, "
            "train with more conversations, which may be uncoded, or with --rare-words replace."
        )


def _presence(rows: np.ndarray, columns: np.ndarray, height: int) -> sparse.csr_matrix:
    shape = height, np.max(columns, initial=0) + 1
    return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape).sign()


def _accuracy(features: sparse.csr_matrix, labels: np.ndarray) -> float:
    """Cross-validated over rows, since the dialogues may be very few."""
    from sklearn.linear_model import SGDClassifier  # slow to import, and seldom needed

    fold, right = np.arange(len(labels)) % FOLDS, 0
    for held in (fold == number for number in range(FOLDS)):
        said = labels[~held][0]
        if (labels[~held] != said).any():
            model = SGDClassifier(alpha=1e-3, max_iter=20, tol=None, average=True, random_state=0)
            said = model.fit(features[~held], labels[~held]).predict(features[held])
        right += int((said == labels[held]).sum())
    return right / len(labels)
