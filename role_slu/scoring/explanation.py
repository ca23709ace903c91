"""Explains a label by how its probability changes when each part of the input is left out."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.pages.html import render
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, printable, shorten
from role_slu.scoring.predictions import Predict
from role_slu.transcripts import MAX_WORDS, Corpus, Schema
from role_slu.transcripts.words import UNSPACED, cut_around

_PLAIN = rf"[^\s\pZ\pP\pS{UNSPACED}]+"
WORD_OR_MARK = rf"{_PLAIN}(?:['\x{{2019}}]{_PLAIN})*|[^\s\pZ]\pM*"

LEAST_LISTED = 0.005  # a smaller effect rounds to 0 points
LEAST_SHADED = 0.01
LEAST_UNFOLDED = 0.03  # a page may fold away old utterances whose effects are smaller
ALWAYS_SHOWN = 3  # earlier utterances
MOST_EFFECTS = 8  # parts of each kind
LEGEND = (
    "An effect is how many points of probability the label loses when that word, earlier "
    "utterance or feature is left out. A negative effect speaks against the label."
)


class InputPart(NamedTuple):
    """A part of the model's input that can be left out, with its effect on one label."""

    kind: str  # "word", "earlier" or "feature"
    lead: str  # the spaces before the word, the earlier utterance's speaker, or the feature's name
    text: str
    effect: float = 0.0
    distance: int = 0  # how many utterances ago it was said


class Variant(NamedTuple):
    """A short dialogue to predict, with the text and the features of its last utterance."""

    rows: list[int]
    text: str
    features: np.ndarray


@dataclass(frozen=True)
class Reason:
    """What one label of one utterance rests on."""

    name: str  # the label, after its group if another group has a label of that name
    label: str
    group: str
    predicted: bool
    probability: float
    speaker: str
    text: str
    parts: list[InputPart]

    def parts_of(self, kind: str) -> list[InputPart]:
        return [part for part in self.parts if part.kind == kind]

    @property
    def title(self) -> str:
        verdict = "predicted" if self.predicted else "not predicted"
        return f"{isolated(self.name)}: {self.probability:.0%}, {verdict}"

    @property
    def after_words(self) -> str:
        """The start of any text that follows the last word that the model reads."""
        read = sum(len(word.lead + word.text) for word in self.parts_of("word"))
        return shorten(self.text[read:], 200)

    @property
    def strongest(self) -> float:
        return max((abs(part.effect) for part in self.parts), default=0.0)

    @property
    def has_effects(self) -> bool:
        return self.strongest >= LEAST_SHADED

    @property
    def why_no_effects(self) -> str:
        return (
            f"The model gives {isolated(self.label)} {self.probability:.0%}, and leaving out any "
            "one word or earlier utterance changes that by less than a point. So no single one of "
            "them is the reason."
        )

    @property
    def folded(self) -> int:
        """How many of the oldest utterances a page folds away, because none of them matters."""
        least = max(min(LEAST_UNFOLDED, self.strongest), LEAST_SHADED)
        history = self.parts_of("earlier")
        shown = [x for x in history if abs(x.effect) >= least or x.distance <= ALWAYS_SHOWN]
        return history.index(shown[0]) if shown else 0

    def as_text(self) -> str:
        """Returns a table of the strongest effects of each kind."""
        if not self.has_effects:
            return f"{printable(self.title)}\n{printable(self.why_no_effects)}"
        sections = []
        for kind in ("word", "earlier", "feature"):
            ranked = sorted(self.parts_of(kind), key=lambda part: -abs(part.effect))[:MOST_EFFECTS]
            sections.append([_table_row(x) for x in ranked if abs(x.effect) > LEAST_LISTED])
        return Table(self.title, ["left out", "effect", ""], sections, words=1).as_text()


@dataclass(frozen=True, repr=False)
class Explanation:
    """Why a model labelled one utterance as it did. `Tagger.explain` returns it.

    Print it, show it in Jupyter, or read its tables. They have a column for each predicted label,
    and for any other label that the row has in your table. Each value is an effect: the label's
    probability, minus its probability when one word, earlier utterance or feature is left out. So a
    positive effect speaks for the label.

    Examples:
        >>> explanation = tagger.explain(table, 1)
        >>> "state_preference" in explanation.probabilities
        True
        >>> list(explanation.words.index)
        ['I', 'came', 'with', 'my', 'partner', 'for', 'history', '.']
    """

    reasons: list[Reason]

    @property
    def probabilities(self) -> dict[str, float]:
        """The probability of each label that is explained."""
        return {reason.name: reason.probability for reason in self.reasons}

    @property
    def words(self) -> pd.DataFrame:
        """The effect of each word of the utterance, indexed by `word`."""
        return self._effects("word", word="text")

    @property
    def history(self) -> pd.DataFrame:
        """The effect of each earlier utterance that the model reads, oldest first.

        It is indexed by `distance`, `speaker` and `text`.
        """
        return self._effects("earlier", distance="distance", speaker="lead", text="text")

    @property
    def features(self) -> pd.DataFrame:
        """The effect of each feature that the row has, indexed by `feature` and `value`."""
        return self._effects("feature", feature="lead", value="text")

    def _effects(self, kind: str, **index: str) -> pd.DataFrame:
        """Returns the effects of one kind of part. `index` maps each level's name to its field."""
        parts = pd.DataFrame(self.reasons[0].parts_of(kind), columns=InputPart._fields)
        rows = parts.set_index(list(index.values())).index.set_names(list(index))
        effects = {x.name: [part.effect for part in x.parts_of(kind)] for x in self.reasons}
        return pd.DataFrame(effects, rows)

    def __repr__(self) -> str:
        said = printable(_line(self.reasons[0].speaker, self.reasons[0].text, 400))
        return "\n\n".join([said, *map(Reason.as_text, self.reasons), LEGEND])

    def _repr_html_(self) -> str:
        template = "scoring/templates/explanation.html.jinja"
        return render(template, reasons=self.reasons, legend=LEGEND)


def explain(
    predict: Predict,
    corpus: Corpus,
    schema: Schema,
    window: int,
    utterances: Sequence[int] | np.ndarray,
) -> list[Explanation]:
    """Explains each of the `utterances`, with a single call of `predict`.

    `window` is how many earlier utterances the model reads. To leave one out, it is removed from
    the dialogue, as if its row were deleted.
    """
    if not len(utterances):
        return []
    cases = [_leave_out_each(corpus, schema, window, int(row)) for row in utterances]
    altered, last_rows = _side_by_side(corpus, [x for _, variants in cases for x in variants])
    decisions = predict(altered).understanding
    outcomes = np.split(last_rows, np.cumsum([len(variants) for _, variants in cases])[:-1])
    given = np.zeros((len(cases), schema.n_labels), bool)
    if all(group.name in corpus.labels for group in schema.groups):
        given = schema.encode(corpus.take(np.asarray(utterances)))[0].astype(bool)

    labels = [(group.name, label) for group in schema.groups for label in group.labels]
    explanations = []
    for row, (parts, _), rows, true in zip(utterances, cases, outcomes, given, strict=True):
        scores = decisions.scores[rows]  # of the utterance as it is, and then without each part
        chosen = decisions.chosen[rows[0]].astype(bool)
        columns = [*np.flatnonzero(chosen), *np.flatnonzero(true & ~chosen)]
        reasons = []
        for column in columns or [scores[0].argmax()]:
            group, label = labels[column]
            effects = (scores[0, column] - scores[1:, column]).tolist()
            reason = Reason(
                name=f"{group}: {label}" if schema.labels.count(label) > 1 else label,
                label=label,
                group=group,
                predicted=bool(chosen[column]),
                probability=float(scores[0, column]),
                speaker=corpus.speaker[row],
                text=corpus.text[row],
                parts=[part._replace(effect=x) for part, x in zip(parts, effects, strict=True)],
            )
            reasons.append(reason)
        explanations.append(Explanation(reasons))
    return explanations


def utterance_at(frame: pd.DataFrame, corpus: Corpus, row: Hashable) -> int:
    """Returns the utterance of the row that has the index `row` in the table."""
    places = frame.index.get_indexer_for([row])
    if len(places) > 1:
        raise InputError(f"Several rows have the index {row!r}. Use frame.reset_index(drop=True).")
    if places[0] < 0:
        raise InputError(f"No row has the index {row!r}. For the nth row, give frame.index[n].")
    if (utterance := corpus.utterance_of_row[places[0]]) < 0:
        raise InputError(f"Row {row!r} is not an utterance, so it gets no label to explain.")
    return int(utterance)


def earlier(corpus: Corpus, utterance: int, most: int) -> list[int]:
    """Returns up to `most` utterances before this one in its dialogue, oldest first."""
    rows = [utterance]
    while len(rows) <= most and corpus.previous[rows[-1]] >= 0:
        rows.append(int(corpus.previous[rows[-1]]))
    return rows[:0:-1]


def _leave_out_each(
    corpus: Corpus, schema: Schema, window: int, utterance: int
) -> tuple[list[InputPart], list[Variant]]:
    """Returns the parts of an utterance's input, and the input whole and then without each part."""
    # One more utterance than the model reads moves into its window when another is left out.
    rows = [*earlier(corpus, utterance, window + 1), utterance]
    whole = Variant(rows, corpus.text[utterance], corpus.features[utterance])
    parts = []
    variants = [whole]

    pieces = cut_around(WORD_OR_MARK, [whole.text])[0]
    end = 0
    for space, word in zip(pieces[::2], pieces[1::2][:MAX_WORDS], strict=False):
        start = end + len(space)
        end = start + len(word)
        parts.append(InputPart("word", space, word))
        variants.append(whole._replace(text=_without(whole.text, start, end)))
    history = rows[-window - 1 : -1]
    for number, row in enumerate(history):
        distance = len(history) - number
        parts.append(InputPart("earlier", corpus.speaker[row], corpus.text[row], distance=distance))
        variants.append(whole._replace(rows=[x for x in rows if x != row]))
    for column in np.flatnonzero(whole.features != ""):
        parts.append(InputPart("feature", schema.features[column].name, whole.features[column]))
        variants.append(whole._replace(features=whole.features.copy()))
        variants[-1].features[column] = ""
    return parts, variants


def _without(text: str, start: int, end: int) -> str:
    """Removes a word from the text. It leaves a space, unless its script is written without any."""
    is_unspaced = len(cut_around(f"[{UNSPACED}]", [text[start]])[0]) > 1
    gap = "" if is_unspaced else " "
    return " ".join(f"{text[:start]}{gap}{text[end:]}".split())


def _side_by_side(corpus: Corpus, variants: list[Variant]) -> tuple[Corpus, np.ndarray]:
    """Returns a corpus with a dialogue for each variant, and the last utterance of each."""
    sizes = [len(variant.rows) for variant in variants]
    copies = corpus.take(np.concatenate([variant.rows for variant in variants]))
    dialogue = np.repeat(np.arange(len(sizes)), sizes)
    last = np.cumsum(sizes) - 1
    copies.text[last] = [variant.text for variant in variants]
    copies.features[last] = [variant.features for variant in variants]
    return replace(copies, dialogue=dialogue, key=dialogue.astype(str).astype(object)), last


def _table_row(part: InputPart) -> list[str]:
    name = f"{part.distance} back" if part.kind == "earlier" else part.kind
    text = shorten(part.text, 60) if part.kind == "word" else _line(part.lead, part.text, 70)
    return [name, f"{100 * part.effect:+.0f}", text]


def _line(speaker: str, text: str, width: int) -> str:
    said = isolated(shorten(text, width))
    return f"{isolated(shorten(speaker, 40))}: {said}" if speaker else said
