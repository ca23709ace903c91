"""The reason for a label: how its probability changes when a word or an utterance is left out."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.pages.html import render
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, printable, shorten
from role_slu.scoring.predictions import Predictions
from role_slu.transcripts import MAX_WORDS, Corpus, Schema
from role_slu.transcripts.words import UNSPACED, cut_around

_PLAIN = rf"[^\s\pZ\pP\pS{UNSPACED}]+"
TOKEN = rf"{_PLAIN}(?:['\x{{2019}}]{_PLAIN})*|[^\s\pZ]\pM*"  # a word, or one mark

Predict = Callable[[Corpus], Predictions]


class Variant(NamedTuple):
    """A short dialogue, with the text and the features of its last utterance."""

    rows: list[int]
    text: str
    features: np.ndarray


@dataclass(frozen=True, repr=False)
class Explanation:
    """One utterance. Print it, show it in Jupyter, or read its tables.

    An effect is the label's probability minus what it becomes without the word or utterance, so a
    positive one speaks for the label.
    """

    reasons: list["Reason"]  # the predicted labels, then any others that the table gives the row

    @property
    def probabilities(self) -> dict[str, float]:
        return {reason.name: reason.probability for reason in self.reasons}

    @property
    def words(self) -> pd.DataFrame:
        """A row for each word, and a column of effects for each label."""
        first = self.reasons[0]
        index = pd.Index([first.text[start:end] for start, end in first.spans], name="word")
        return pd.DataFrame({x.name: x.word_effects for x in self.reasons}, index)

    @property
    def history(self) -> pd.DataFrame:
        """The same for each earlier utterance that the model reads, oldest first."""
        earlier = pd.DataFrame(self.reasons[0].earlier, columns=["speaker", "text"])
        earlier.insert(0, "distance", range(len(earlier), 0, -1))
        effects = {x.name: x.earlier_effects for x in self.reasons}
        return pd.DataFrame(effects, pd.MultiIndex.from_frame(earlier))

    @property
    def features(self) -> pd.DataFrame:
        """The same for each feature that the row has, when it is made unknown."""
        features = pd.DataFrame(self.reasons[0].features, columns=["feature", "value"])
        effects = {x.name: x.feature_effects for x in self.reasons}
        return pd.DataFrame(effects, pd.MultiIndex.from_frame(features))

    def __repr__(self) -> str:
        return reasons_as_text(self.reasons)

    def _repr_html_(self) -> str:
        return reasons_as_html(self.reasons)


def explain(
    predict: Predict,
    corpus: Corpus,
    schema: Schema,
    window: int,
    utterances: Sequence[int] | np.ndarray,
) -> list[Explanation]:
    """An explanation for each of `utterances`, from one call of `predict`.

    `window` is how many earlier utterances the model reads. One that is left out is taken from the
    dialogue, as if its row were deleted.
    """
    if not len(utterances):
        return []
    cases = [_Case.of(corpus, int(utterance), window) for utterance in utterances]
    variants = [case.variants() for case in cases]
    altered, last = _side_by_side(corpus, [x for several in variants for x in several])
    decisions = predict(altered).understanding
    lasts = np.split(last, np.cumsum([len(several) for several in variants])[:-1])
    given = np.zeros((len(cases), schema.n_labels), bool)
    if all(group.name in corpus.labels for group in schema.groups):
        given = schema.encode(corpus.take(np.asarray(utterances)))[0].astype(bool)
    explanations = []
    for case, rows, true in zip(cases, lasts, given, strict=True):
        scores, chosen = decisions.scores[rows], decisions.chosen[rows[0]].astype(bool)
        columns = [*np.flatnonzero(chosen), *np.flatnonzero(true & ~chosen)]
        explanations.append(
            Explanation(
                [
                    case.reason(schema, column, scores[:, column], bool(chosen[column]))
                    for column in columns or [scores[0].argmax()]
                ]
            )
        )
    return explanations


def utterance_at(frame: pd.DataFrame, corpus: Corpus, row: Hashable) -> int:
    """The utterance of the row that has this label in the table's index."""
    places = frame.index.get_indexer_for([row])
    if len(places) > 1:
        raise InputError(f"Several rows have the index {row!r}. Use frame.reset_index(drop=True).")
    if places[0] < 0:
        raise InputError(f"No row has the index {row!r}. For the nth row, give frame.index[n].")
    if (utterance := corpus.utterance_of_row[places[0]]) < 0:
        raise InputError(f"Row {row!r} is not an utterance, so it gets no label to explain.")
    return int(utterance)


def earlier(corpus: Corpus, utterance: int, most: int) -> list[int]:
    """The utterances just before this one in its dialogue, oldest first."""
    rows = [utterance]
    while len(rows) <= most and corpus.previous[rows[-1]] >= 0:
        rows.append(int(corpus.previous[rows[-1]]))
    return rows[:0:-1]


@dataclass(frozen=True)
class _Case:
    corpus: Corpus
    rows: list[int]  # with one more than is read, which moves into reach when another is left out
    read: list[int]  # the earlier utterances that the model reads
    spans: list[tuple[int, int]]

    @classmethod
    def of(cls, corpus: Corpus, utterance: int, window: int) -> "_Case":
        rows = [*earlier(corpus, utterance, window + 1), utterance]
        edges = list(accumulate(map(len, cut_around(TOKEN, [corpus.text[utterance]])[0])))
        spans = list(zip(edges[::2], edges[1::2], strict=False))
        return cls(corpus, rows, rows[-window - 1 : -1], spans[:MAX_WORDS])

    @property
    def known_features(self) -> np.ndarray:
        """The columns in which the utterance has a value."""
        return np.flatnonzero(self.corpus.features[self.rows[-1]] != "")

    def variants(self) -> list[Variant]:
        """As it is, and then without each word, each earlier utterance and each feature."""
        text, cells = self.corpus.text[self.rows[-1]], self.corpus.features[self.rows[-1]]
        whole, columns = Variant(self.rows, text, cells), np.arange(len(cells))
        return [
            whole,
            *(whole._replace(text=_without(text, *span)) for span in self.spans),
            *(whole._replace(rows=[x for x in self.rows if x != gone]) for gone in self.read),
            *(
                whole._replace(features=np.where(columns == x, "", cells))
                for x in self.known_features
            ),
        ]

    def reason(self, schema: Schema, column: int, scores: np.ndarray, predicted: bool) -> "Reason":
        labels = [(group.name, label) for group in schema.groups for label in group.labels]
        group, label = labels[column]
        shared = sum(label == other for _, other in labels) > 1
        effects, corpus = (scores[0] - scores[1:]).tolist(), self.corpus
        words, history = len(self.spans), len(self.read)
        cells = corpus.features[self.rows[-1]]
        return Reason(
            name=f"{group}: {label}" if shared else label,
            label=label,
            group=group,
            predicted=predicted,
            probability=float(scores[0]),
            speaker=corpus.speaker[self.rows[-1]],
            text=corpus.text[self.rows[-1]],
            spans=self.spans,
            word_effects=effects[:words],
            earlier=[(corpus.speaker[row], corpus.text[row]) for row in self.read],
            earlier_effects=effects[words : words + history],
            features=[(schema.features[x].name, cells[x]) for x in self.known_features],
            feature_effects=effects[words + history :],
        )


def _without(text: str, start: int, end: int) -> str:
    gap = "" if len(cut_around(f"[{UNSPACED}]", [text[start]])[0]) > 1 else " "
    return " ".join(f"{text[:start]}{gap}{text[end:]}".split())


def _side_by_side(corpus: Corpus, variants: list[Variant]) -> tuple[Corpus, np.ndarray]:
    """A corpus with a dialogue for each variant, and where each one's last utterance is."""
    sizes = [len(variant.rows) for variant in variants]
    copies = corpus.take(np.concatenate([variant.rows for variant in variants]))
    dialogue, last = np.repeat(np.arange(len(sizes)), sizes), np.cumsum(sizes) - 1
    copies.text[last] = [variant.text for variant in variants]
    copies.features[last] = [variant.features for variant in variants]
    return replace(copies, dialogue=dialogue, key=dialogue.astype(str).astype(object)), last


NOTICEABLE = 0.005  # a smaller effect rounds to nothing
SHADED, TELLING, NUMBERED = 0.01, 0.03, 0.05  # the least effects that a page marks in each way
NEAR = 3  # the earlier utterances that are always shown
MOST_LISTED = 8
LEGEND = (
    "An effect is how many points of probability the label loses when that word, earlier "
    "utterance or feature is left out. A negative one speaks against the label."
)


@dataclass(frozen=True)
class Reason:
    """One label of one utterance."""

    name: str  # the label, after its group if another group has one of that name
    label: str
    group: str
    predicted: bool
    probability: float
    speaker: str
    text: str
    spans: list[tuple[int, int]]  # each word's place in the text
    word_effects: list[float]
    earlier: list[tuple[str, str]]  # speaker and text, oldest first
    earlier_effects: list[float]
    features: Sequence[tuple[str, str]] = ()  # name and value
    feature_effects: Sequence[float] = ()

    @property
    def title(self) -> str:
        verdict = "predicted" if self.predicted else "not predicted"
        return f"{isolated(self.name)}: {100 * self.probability:.0f}%, {verdict}"

    @property
    def pieces(self) -> list[tuple[str, float]]:
        """The whole text: each word with its effect, and what lies between them with none."""
        pieces, done = [], 0
        for (start, end), effect in zip(self.spans, self.word_effects, strict=True):
            pieces += [(self.text[done:start], 0.0), (self.text[start:end], effect)]
            done = end
        return [*pieces, (shorten(self.text[done:], 200), 0.0)]

    @property
    def strongest(self) -> float:
        effects = [*self.word_effects, *self.earlier_effects, *self.feature_effects]
        return max(map(abs, effects), default=0.0)

    @property
    def has_effects(self) -> bool:
        return self.strongest >= SHADED

    @property
    def why_no_effects(self) -> str:
        return (
            f"The model gives {isolated(self.label)} {self.probability:.0%}, and leaving out any "
            "one word or earlier utterance changes that by less than a point. So no single one of "
            "them is the reason."
        )

    @property
    def least_numbered(self) -> float:
        """Small effects are only shaded, unless there is no larger one."""
        return min(NUMBERED, self.strongest)

    @property
    def first_shown(self) -> int:
        """How many of the oldest utterances can be folded away, since none of them matters."""
        least = max(min(TELLING, self.strongest), SHADED)
        telling = [n for n, effect in enumerate(self.earlier_effects) if abs(effect) >= least]
        return max(min([*telling, len(self.earlier) - NEAR]), 0)

    def as_text(self) -> str:
        if self.has_effects:
            return self.as_table().as_text()
        return f"{printable(self.title)}\n{printable(self.why_no_effects)}"

    def as_table(self) -> Table:
        words = [
            (effect, ["word", points(effect), shorten(text, 60)]) for text, effect in self.pieces
        ]
        earlier = [
            (effect, [f"{len(self.earlier) - n} back", points(effect), _line(*self.earlier[n])])
            for n, effect in enumerate(self.earlier_effects)
        ]
        features = [
            (effect, ["feature", points(effect), _line(*feature)])
            for feature, effect in zip(self.features, self.feature_effects, strict=True)
        ]
        sections = [_strongest(words), _strongest(earlier), _strongest(features)]
        return Table(self.title, ["left out", "effect", ""], sections, words=1)


def points(effect: float) -> str:
    return f"{100 * effect:+.0f}" if abs(effect) > NOTICEABLE else "0"


def reasons_as_text(reasons: list[Reason]) -> str:
    said = printable(_line(reasons[0].speaker, reasons[0].text, 400))
    return "\n\n".join([said, *map(Reason.as_text, reasons), LEGEND])


def reasons_as_html(reasons: list[Reason]) -> str:
    return render("scoring/templates/explanation.html.jinja", reasons=reasons, legend=LEGEND)


def _line(speaker: str, text: str, width: int = 70) -> str:
    said = isolated(shorten(text, width))
    return f"{isolated(shorten(speaker, 40))}: {said}" if speaker else said


def _strongest(rows: list[tuple[float, list[str]]]) -> list[list[str]]:
    ranked = sorted(rows, key=lambda row: -abs(row[0]))[:MOST_LISTED]
    return [cells for effect, cells in ranked if abs(effect) > NOTICEABLE]
