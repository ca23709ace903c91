"""Is there enough labelled data? The scores of models trained on more and more of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.pages.html import paragraphs, render, write_page
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, percent, span
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.intervals import Bootstrap, Interval
from role_slu.scoring.metrics import f1_of, support_of
from role_slu.scoring.predictions import Predictions
from role_slu.scoring.summary import FOOTNOTE, mark
from role_slu.scoring.tables import GOOD
from role_slu.transcripts import Corpus, Schema

if TYPE_CHECKING:
    from role_slu.pages.plot import Plot

MOST_WEAK_LABELS = 10
WORTHWHILE = 0.02  # the gain in F1 that is worth labelling as many rows again
SCORES = {"f1": "F1", "macro_f1": "macro F1", "next_f1": "next action F1"}


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve:
    """The scores of models that were trained on growing shares of the labelled rows.

    `Tagger.learning_curve` returns it. Print it, show it in Jupyter, or read its tables, in which
    scores run from 0 to 1. All the models are scored on the same held-out rows.

    Attributes:
        table: A row for each model, smallest first. It has the `share`, `dialogues` and `rows` that
            the model was trained on, and its `f1`, `macro_f1` and `next_f1`. The 95% confidence
            interval of each score is in two more columns, such as `f1_low` and `f1_high`.
        labels: A row for each label of the held-out rows, starting with those that most need more
            examples.
        gain: The F1 of the last model minus that of the one before.
        held_out: How many rows were scored, and in how many dialogues.
        uses_labels: Whether the models read the true labels of earlier utterances.
    """

    table: pd.DataFrame
    labels: pd.DataFrame
    gain: Interval
    held_out: tuple[int, int]
    uses_labels: bool

    @classmethod
    def of(
        cls,
        held_out: Corpus,
        schema: Schema,
        runs: Sequence[tuple[Corpus, Predictions]],
        uses_labels: bool = False,
    ) -> "LearningCurve":
        """Scores the `runs`. Each is a model's training data and its predictions for `held_out`."""
        key = AnswerKey(held_out, schema)
        cells = key.cells("understanding")
        if len(runs) < 2 or not cells.any():
            raise InputError(
                "A learning curve needs two sizes of training data, and held-out rows with text "
                "and labels. Label more dialogues."
            )
        runs = sorted(runs, key=lambda run: int(run[0].labelled.sum()))
        chosen = [predictions.understanding.chosen for _, predictions in runs]
        drawn = [Bootstrap(key, cells, own, chosen[-2:-1]) for own in chosen]
        table = pd.DataFrame(_point(key, *run, x) for run, x in zip(runs, drawn, strict=True))
        table.insert(0, "share", table["rows"] / table["rows"].iloc[-1])
        scored = cells.any(axis=1)
        size = int(scored.sum()), len(np.unique(key.dialogue[scored]))
        return cls(table, _needs(key, runs[-1][0], drawn), drawn[-1].lead(0), size, uses_labels)

    def plot(self) -> "Plot":
        """Returns a matplotlib figure of each score against the number of labelled rows."""
        from role_slu.scoring.plots import plot_data_curve

        return plot_data_curve(self.table, SCORES, self.uses_labels)

    def report(self, path: str | Path) -> Path:
        """Writes the plot and the tables as one self-contained HTML page.

        Args:
            path: The file to write.

        Returns:
            The path of the page.
        """
        return write_page(path, "Is this enough labelled data?", self._repr_html_())

    def __repr__(self) -> str:
        return "\n\n".join([*map(Table.as_text, self._tables()), "\n".join(self._text())])

    def _repr_html_(self) -> str:
        template = "scoring/templates/curve.html.jinja"
        plot = self.plot().data_url()
        return render(template, text=self._text(), tables=self._tables(), plot=plot)

    def _text(self) -> list[str]:
        """Returns a paragraph on whether the curve is still rising, and then the notes."""
        return paragraphs(
            "scoring/templates/curve.txt.jinja",
            sizes=self.table["rows"].iloc[-2:],
            gain=self.gain,
            worthwhile=WORTHWHILE,
            rows=self.held_out[0],
            dialogues=self.held_out[1],
            mark=mark(self.uses_labels),
            footnote=FOOTNOTE,
        )

    def _tables(self) -> list[Table]:
        """Returns the table of scores, and one of the weak labels if there are any."""
        points = self.table
        scores = points[["share"]].map("{:.0%}".format)
        scores[["dialogues", "rows"]] = points[["dialogues", "rows"]].map("{:,}".format)
        for name in points.columns.intersection(list(SCORES)):
            scores[SCORES[name]] = points[name].map(percent)
            intervals = list(map(span, points[f"{name}_low"], points[f"{name}_high"]))
            scores.insert(scores.shape[1], "95% interval", intervals, allow_duplicates=True)

        weak = self.labels[self.labels["f1"] < GOOD].head(MOST_WEAK_LABELS)
        names = weak["label"].map(isolated)
        if len(weak) and self.labels["group"].nunique() > 1:
            names = weak["group"].map(isolated) + ": " + names
        needs = names.to_frame("label")
        needs[["examples", "held out"]] = weak[["examples", "support"]].map("{:,}".format)
        needs[f"F1 at {points['rows'].iloc[-2]:,} rows"] = weak["f1_before"].map(percent)
        needs["F1 now"] = weak["f1"].map(percent)

        titled = {"Learning curve": scores, "Labels that most need examples": needs}
        return [
            Table(title + mark(self.uses_labels), list(cells), [cells.to_numpy().tolist()])
            for title, cells in titled.items()
            if len(cells)
        ]


def _point(key: AnswerKey, train: Corpus, said: Predictions, drawn: Bootstrap) -> dict[str, float]:
    """Returns the row of `LearningCurve.table` for one model."""
    point: dict[str, float] = {
        "dialogues": len(np.unique(train.dialogue[train.labelled])),
        "rows": int(train.labelled.sum()),
    }
    scores = {"f1": drawn.f1(), "macro_f1": drawn.macro_f1()}
    if (cells := key.cells("next_action")).any():
        scores["next_f1"] = Bootstrap(key, cells, said.forecast.chosen).f1()
    for name, interval in scores.items():
        names = (name, f"{name}_low", f"{name}_high")
        point |= dict(zip(names, np.array(interval, float), strict=True))
    return point


def _needs(key: AnswerKey, train: Corpus, drawn: list[Bootstrap]) -> pd.DataFrame:
    """Ranks the labels by their need: 1 - F1, divided by the square root of their examples.

    Errors shrink at about that rate, so a weak label with few examples gains most from more.
    """
    examples = np.zeros(len(key.labels), int)
    examples[: key.schema.n_labels] = key.schema.encode(train)[0].sum(axis=0)
    columns = {
        "group": np.array(key.groups, object)[key.group_of],
        "label": key.labels,
        "examples": examples,
        "support": support_of(drawn[-1].by_label[0]).astype(int),
        "f1_before": f1_of(drawn[-2].by_label[0]),
        "f1": f1_of(drawn[-1].by_label[0]),
    }
    labels = pd.DataFrame(columns)
    labels["need"] = (1 - labels["f1"]) / np.sqrt(examples + 1)
    labels = labels[labels["support"] > 0]
    return labels.sort_values(["need", "support"], ascending=False, ignore_index=True)
