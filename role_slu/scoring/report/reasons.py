"""What a label rests on, as text and as HTML."""

from collections.abc import Sequence
from dataclasses import dataclass

from role_slu.pages.html import render
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, printable, shorten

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
    return render("scoring/report/explanation.html.jinja", reasons=reasons, legend=LEGEND)


def _line(speaker: str, text: str, width: int = 70) -> str:
    said = isolated(shorten(text, width))
    return f"{isolated(shorten(speaker, 40))}: {said}" if speaker else said


def _strongest(rows: list[tuple[float, list[str]]]) -> list[list[str]]:
    ranked = sorted(rows, key=lambda row: -abs(row[0]))[:MOST_LISTED]
    return [cells for effect, cells in ranked if abs(effect) > NOTICEABLE]
