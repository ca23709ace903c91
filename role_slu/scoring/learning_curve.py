"""Is this enough labelled data? One hold-out's scores, after training on more and more of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.pages.html import render, write_page
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, percent, span
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.intervals import Interval
from role_slu.scoring.metrics import f1_of
from role_slu.scoring.predictions import Predictions
from role_slu.scoring.scores import Drawn
from role_slu.scoring.summary import interval_notes
from role_slu.scoring.tables import FOOTNOTE, GOOD
from role_slu.transcripts import Corpus, Schema

if TYPE_CHECKING:
    from role_slu.pages.plot import Plot


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve:
    """Print it, show it in Jupyter, or read its tables, whose scores are from 0 to 1."""

    table: pd.DataFrame  # a row for each model, smallest first
    labels: pd.DataFrame  # the labels of the held-out rows, those that most need examples first
    gain: Interval  # the last model's F1 minus that of the one before
    held_out: tuple[int, int]  # the scored rows and their dialogues
    uses_labels: bool

    @classmethod
    def of(
        cls,
        held_out: Corpus,
        schema: Schema,
        runs: Sequence[tuple[Corpus, Predictions]],
        uses_labels: bool = False,
    ) -> "LearningCurve":
        """A run is what a model was trained on, and its predictions for `held_out`."""
        key = AnswerKey(held_out, schema)
        cells = key.cells("understanding")
        if len(runs) < 2 or not cells.any():
            raise InputError(
                "A learning curve needs two sizes of training data, and held-out rows with text "
                "and labels. Label more dialogues."
            )
        runs = sorted(runs, key=lambda run: int(run[0].labelled.sum()))
        chosen = [predictions.understanding.chosen for _, predictions in runs]
        drawn = [Drawn(key, cells, own, chosen[-2:-1]) for own in chosen]
        table = pd.DataFrame(
            [_point(key, *run, scores) for run, scores in zip(runs, drawn, strict=True)]
        )
        table.insert(0, "share", table["rows"] / table["rows"].iloc[-1])
        scored = cells.any(axis=1)
        size = int(scored.sum()), len(np.unique(key.dialogue[scored]))
        return cls(table, _needs(key, runs[-1][0], drawn), drawn[-1].lead(0), size, uses_labels)

    def plot(self) -> "Plot":
        from role_slu.scoring.plots import plot_data_curve

        return plot_data_curve(self.table, SCORES, self.uses_labels)

    def report(self, path: str | Path) -> Path:
        """Write the plot and the tables as one self-contained HTML page."""
        return write_page(path, "Is this enough labelled data?", self._repr_html_())

    def __repr__(self) -> str:
        verdict, tables, notes = shown(**vars(self))
        return "\n\n".join([*(table.as_text() for table in tables), "\n".join([verdict, *notes])])

    def _repr_html_(self) -> str:
        parts = shown(**vars(self))
        return render(
            "scoring/templates/curve.html.jinja", shown=parts, plot=self.plot().data_url()
        )


def _point(key: AnswerKey, train: Corpus, said: Predictions, drawn: Drawn) -> dict[str, float]:
    point: dict[str, float] = {
        "dialogues": len(np.unique(train.dialogue[train.labelled])),
        "rows": int(train.labelled.sum()),
    }
    scores = {"f1": drawn.f1(), "macro_f1": drawn.macro_f1()}
    if (cells := key.cells("next_action")).any():
        scores["next_f1"] = Drawn(key, cells, said.forecast.chosen).f1()
    for name, interval in scores.items():
        names = (name, f"{name}_low", f"{name}_high")
        point |= dict(zip(names, np.array(interval, float), strict=True))
    return point


def _needs(key: AnswerKey, train: Corpus, drawn: list[Drawn]) -> pd.DataFrame:
    """Each label, ranked by what its F1 lacks over the square root of the examples.

    Errors shrink at about that rate, so a weak label with few examples gains most from more.
    """
    examples = np.zeros(len(key.labels), int)
    examples[: key.schema.n_labels] = key.schema.encode(train)[0].sum(axis=0)
    before, counts = drawn[-2].by_label[0], drawn[-1].by_label[0]
    labels = pd.DataFrame(
        {
            "group": np.array(key.groups, object)[key.group_of],
            "label": key.labels,
            "examples": examples,
            "support": (counts[:, 0] + counts[:, 2]).astype(int),
            "f1_before": f1_of(before),
            "f1": f1_of(counts),
        }
    )
    labels["need"] = (1 - labels["f1"]) / np.sqrt(examples + 1)
    labels = labels[labels["support"] > 0]
    return labels.sort_values(["need", "support"], ascending=False, ignore_index=True)


MOST_LABELS = 10
WORTHWHILE = 0.02  # the gain in F1 that is worth as much labelling again
SCORES = {"f1": "F1", "macro_f1": "macro F1", "next_f1": "next action F1"}


def shown(
    table: pd.DataFrame,
    labels: pd.DataFrame,
    gain: Interval,
    held_out: tuple[int, int],
    uses_labels: bool,
) -> tuple[str, list[Table], list[str]]:
    """The verdict, tables and notes for the fields of a `LearningCurve`."""
    mark, (rows, dialogues) = "*" * uses_labels, held_out
    before, last = table["rows"].iloc[-2:]
    tables = [_scores(table, mark)]
    if len(weak := labels[labels["f1"] < GOOD].head(MOST_LABELS)):
        tables.append(_needs_table(weak, labels["group"].nunique() > 1, before, mark))
    notes = [
        f"Every model is scored on the same {rows:,} held-out rows, of {dialogues:,} dialogue(s).",
        *interval_notes(dialogues),
        *[FOOTNOTE] * uses_labels,
    ]
    return _verdict(gain, before, last, mark), tables, notes


def _verdict(gain: Interval, before: int, last: int, mark: str) -> str:
    step = (
        f"From {before:,} to {last:,} labelled rows, F1 changed by {percent(gain.value, '+')}{mark}"
    )
    if gain.low is None or gain.high is None:
        return f"{step}."
    step += f" (interval {span(gain.low, gain.high, '+')})"
    if gain.high < WORTHWHILE:
        return f"{step}. The curve is nearly flat: more rows like these will add little."
    if gain.low > 0:
        return f"{step}. It is still rising: more labelled dialogues should help."
    return f"{step}. The held-out rows are too few to tell whether it is still rising."


def _scores(points: pd.DataFrame, mark: str) -> Table:
    names = [name for name in SCORES if name in points]
    header, rows = ["share", "dialogues", "rows"], []
    for name in names:
        header += [SCORES[name], "95% interval"]
    for point in points.to_dict("records"):
        row = [f"{point['share']:.0%}", f"{point['dialogues']:,}", f"{point['rows']:,}"]
        for name in names:
            row += [percent(point[name]), span(point[f"{name}_low"], point[f"{name}_high"])]
        rows.append(row)
    return Table(f"Learning curve{mark}", header, [rows])


def _needs_table(labels: pd.DataFrame, several_groups: bool, before: int, mark: str) -> Table:
    rows = [
        [
            f"{isolated(found['group'])}: " * several_groups + isolated(found["label"]),
            f"{found['examples']:,}",
            f"{found['support']:,}",
            percent(found["f1_before"]),
            percent(found["f1"]),
        ]
        for found in labels.to_dict("records")
    ]
    header = ["label", "examples", "held out", f"F1 at {before:,} rows", "F1 now"]
    return Table(f"Labels that most need examples{mark}", header, [rows])
