"""Replaces the numbers and words that few conversations have with made-up placeholders.

A placeholder depends on where it stands, and never on what it replaces. So a model still learns
what to make of a number or an unknown name, but nothing about the one that was said. If the labels
depend on what would be replaced, training stops and asks.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from random import Random
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.errors import InputError
from role_slu.plumbing.console import note, plural, warn
from role_slu.privacy.rarity import (
    CHINESE_DIGITS,
    DIGIT_WORDS,
    IDENTIFIER,
    LETTER,
    SPELLED_OUT,
    RunningWords,
    conversations,
    said_by_few,
)
from role_slu.transcripts import Corpus
from role_slu.transcripts.cells import listing, matching, text_array
from role_slu.transcripts.corpus import answered
from role_slu.transcripts.words import cut_around

# With few dialogues in another language, rare words can't be told from ordinary ones. By default,
# they are replaced only if they make up no more than this share of the text.
MOST_REPLACED = 0.1
RECURRING = 3  # A model learns little from a word that fewer labelled rows have.
# Replacing costs too much if it loses both this share of the labelled rows and this many rows.
MUCH = 0.05
FEWEST_LOST = 15
MOST_ROWS = 10_000  # The cost is judged on a random sample of this many labelled rows.
FOLDS = 5

# A function that says which words are no secret, however rare. They are in lower case and NFKD.
IsPublic = Callable[[np.ndarray], np.ndarray]
MakeUp = Callable[[str, Random], str]


@dataclass(frozen=True)
class Placeholders:
    """The tables as training may read them, and what was done to them.

    Attributes:
        train: The training corpus, with placeholders.
        valid: The validation corpus, with placeholders, if there is one.
        replaced: For each placeholder, its utterance and what was said there, in lower case.
            Utterances are numbered through `train` and then `valid`.
        too_many_words: Whether rare words were left as they are, because there are so many.
    """

    train: Corpus
    valid: Corpus | None
    replaced: list[tuple[int, str]]
    too_many_words: bool = False


def with_placeholders(
    train: Corpus, valid: Corpus | None, is_public: IsPublic, rare_words: str
) -> Placeholders:
    """Replaces what few conversations of the two tables have, as the setting `rare_words` says."""
    if rare_words == "keep":
        return Placeholders(train, valid, [])
    texts = _Texts(train if valid is None else Corpus.joined([train, valid]))

    rows = np.flatnonzero(matching(text_array(texts.text), IDENTIFIER))
    texts.replace_rare(rows, cut_around(IDENTIFIER, texts.text[rows]), _made_up_identifier)
    rows = np.flatnonzero([bool(SPELLED_OUT.search(text)) for text in texts.text])
    texts.replace_rare(rows, list(map(SPELLED_OUT.split, texts.text[rows])), _made_up_letters)

    words = RunningWords.of(texts.text)
    unknown = np.array([len(word) > 1 for word in words.spellings], bool)
    unknown[unknown] = ~is_public(words.spellings[unknown])
    rare = unknown[words.word] & said_by_few(words.word, texts.conversation[words.text])
    if few_enough := replaces_words(rare_words, int(rare.sum()), len(rare)):
        texts.replace_words(np.unique(words.text[rare]), words.spellings[words.word[rare]])

    if valid is not None:
        valid = replace(valid, text=texts.text[len(train) :])
    train = replace(train, text=texts.text[: len(train)])
    return Placeholders(train, valid, texts.replaced, not few_enough)


def replaces_words(rare_words: str, rare: int, total: int) -> bool:
    """Returns whether this setting replaces rare words, if they are `rare` of `total` words."""
    if rare_words == "auto":
        return rare <= MOST_REPLACED * total
    return rare_words == "replace"


class _Texts:
    """A corpus's texts, while placeholders are put in them.

    The methods take some `rows` and their texts in `parts`, as `cut_around` gives them: every
    second part is a candidate for a placeholder.
    """

    def __init__(self, corpus: Corpus) -> None:
        self.text = corpus.text.copy()
        self.conversation = conversations(corpus)
        self.turn = corpus.position
        self.replaced: list[tuple[int, str]] = []

    def replace_rare(self, rows: np.ndarray, parts: list[list[str]], make_up: MakeUp) -> None:
        """Replaces the candidates that few conversations have."""
        said = np.array([x.lower() for own in parts for x in own[1::2]], object)
        conversation = self.conversation[rows].repeat([len(own) // 2 for own in parts])
        self._replace(rows, parts, said_by_few(said, conversation), make_up)

    def replace_words(self, rows: np.ndarray, private: Iterable[str]) -> None:
        """Replaces these words, which are spelled as `RunningWords` spells them."""
        parts = cut_around(f"{LETTER}+", self.text[rows])
        said = np.array([x for own in parts for x in own[1::2]], object)
        words = RunningWords.of(said)
        is_private = pd.Index(words.spellings).isin(private)[words.word]
        chosen = np.isin(np.arange(len(said)), words.text[is_private])
        self._replace(rows, parts, chosen, _made_up_name)

    def _replace(
        self, rows: np.ndarray, parts: list[list[str]], chosen: np.ndarray, make_up: MakeUp
    ) -> None:
        """`chosen` says, for each candidate in turn, whether it gets a placeholder."""
        choices = iter(chosen)
        for row, own in zip(rows.tolist(), parts, strict=True):
            random = Random(f"{self.conversation[row]} {self.turn[row]}")  # so copies stay copies
            for at in range(1, len(own), 2):
                if next(choices):
                    self.replaced.append((row, own[at].lower()))
                    own[at] = make_up(own[at], random)
            self.text[row] = "".join(own)


def _made_up_identifier(said: str, random: Random) -> str:
    """Makes up one of the same sort: an email address, digits, or English or Chinese numerals."""
    if "@" in said:
        return f"{_made_up_word(random)}@{_made_up_word(random)}.com"
    if any(map(str.isdigit, said)):
        return "".join(random.choices(digits, k=random.randint(2, 8)))
    if said[0].isascii():
        return " ".join(random.choices(DIGIT_WORDS, k=random.randint(2, 4)))
    return "".join(random.choices(CHINESE_DIGITS, k=random.randint(3, 6)))


def _made_up_letters(said: str, random: Random) -> str:
    return " ".join(random.choices(ascii_uppercase, k=random.randint(3, 6)))


def _made_up_name(said: str, random: Random) -> str:
    word = _made_up_word(random)
    return word.title() if said[0].isupper() else word


def _made_up_word(random: Random) -> str:
    return "".join(random.choices(ascii_lowercase, k=random.randint(5, 8)))


def require_small_cost(placeholders: Placeholders) -> None:
    """Stops where a linear classifier of the words is much less accurate with the placeholders.

    Raises:
        InputError: With the words that would be lost, and the option that settles it.
    """
    train = placeholders.train
    replaced = pd.DataFrame(placeholders.replaced, columns=["row", "said"]).drop_duplicates()
    for group, cells in train.labels.items():
        labelled = np.flatnonzero(answered(cells) & train.has_text)
        rows = np.random.default_rng(0).permutation(labelled)[:MOST_ROWS]
        lost = replaced[replaced["row"].isin(rows)]
        lost = lost[lost.groupby("said")["row"].transform("size") >= RECURRING]
        # A word helps to label a row only if another row of the sample has both that word and that
        # label. The classifier is slow, so it is run only if enough rows can be helped.
        helped = lost.assign(label=cells[lost["row"]]).duplicated(["said", "label"], keep=False)
        if lost["row"][helped].nunique() < max(MUCH * len(rows), FEWEST_LOST):
            continue
        words = RunningWords.of(train.text[rows])
        left = _presence(words.text, words.word, len(rows))
        erased = _presence(lost["row"], pd.factorize(lost["said"])[0], len(train))[rows]
        labels, _ = pd.factorize(cells[rows])
        after = _accuracy(left, labels)
        before = _accuracy(sparse.hstack([left, erased], "csr"), labels)
        if before - after >= max(MUCH, FEWEST_LOST / len(rows)):
            raise InputError(
                f"The labels in {group!r} depend on words or numbers that fewer than three "
                f"dialogues have, such as {listing(lost['said'].value_counts().index, 3)}. "
                "Training replaces those in case they are private, which would lower a simple "
                f"classifier's accuracy from {before:.0%} to {after:.0%}. To train on them, use "
                "--rare-words keep; the model may then reveal them. To replace them all the same, "
                "use --rare-words replace."
            )


def report(placeholders: Placeholders) -> None:
    """Tells the user how much was replaced, and whether rare words were left."""
    if replaced := placeholders.replaced:
        note(
            f"For privacy, training replaces {plural(len(replaced), 'rare word')} with "
            "placeholders. A word or number is rare if it occurs in fewer than three dialogues. "
            "Your table is unchanged. To train on the real ones, use --rare-words keep."
        )
    if placeholders.too_many_words:
        warn(
            "Over a tenth of the words are said in fewer than three dialogues, so names can't "
            "be told from ordinary words, and the model is trained on them. Before you share it, "
            "train with more dialogues, which may be unlabelled, or with --rare-words replace."
        )


def _presence(rows: np.ndarray, columns: np.ndarray, height: int) -> sparse.csr_matrix:
    """Returns a matrix that has a one at each of these places."""
    shape = height, np.max(columns, initial=0) + 1
    return sparse.csr_matrix((np.ones(len(rows)), (rows, columns)), shape).sign()


def _accuracy(features: sparse.csr_matrix, labels: np.ndarray) -> float:
    """Returns a classifier's accuracy, cross-validated over rows since dialogues may be few."""
    from sklearn.linear_model import SGDClassifier  # slow to import, and seldom needed

    model = SGDClassifier(alpha=1e-3, max_iter=20, tol=None, average=True, random_state=0)
    predicted = np.empty_like(labels)
    for fold in range(FOLDS):
        held = np.arange(len(labels)) % FOLDS == fold
        if len(set(labels[~held])) == 1:  # The classifier needs two classes.
            predicted[held] = labels[~held][0]
        else:
            predicted[held] = model.fit(features[~held], labels[~held]).predict(features[held])
    return float(np.mean(predicted == labels))
