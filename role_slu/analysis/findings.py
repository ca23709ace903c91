"""What `Tagger.analyse` returns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from role_slu.analysis import summary
from role_slu.analysis.agreement import agreement_table, dialogue_agreement_table
from role_slu.analysis.comparison import comparison_table
from role_slu.analysis.counts import counts_table, totals_table
from role_slu.analysis.estimates import Estimates
from role_slu.analysis.flow import talk_table, transitions_table
from role_slu.analysis.naming import ALL
from role_slu.analysis.tally import Tally, tally
from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.saving.manifest import Manifest
from role_slu.transcripts import write_table
from role_slu.transcripts.parsing.cells import listing
from role_slu.transcripts.write.workbook import MAX_SHEET_ROWS, write_sheets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHEETS = (
    *("counts", "totals", "comparison", "talk"),
    *("transitions", "dialogue_transitions", "agreement", "dialogue_agreement"),
)


def analyse(stream: Iterable[Tagged], manifest: Manifest, by: str | None = None) -> "Analysis":
    return Analysis(tally(stream, manifest.trained_on, by), manifest)


class Analysis:
    """What happened in each dialogue, as DataFrames and plots. It shows itself in Jupyter.

    Coded rows count as the coders had them. For the others, `tagged` counts the model's choices,
    and `estimate` corrects for its errors. Intervals are 95%.
    """

    def __init__(self, counted: Tally, manifest: Manifest) -> None:
        self.tally, self._estimates = counted, Estimates(counted, manifest.errors)
        self.notes = summary.notes(counted, manifest)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """A row for each dialogue, role and label. `share` is of that role's rows."""
        return counts_table(self.tally, self._estimates)

    @cached_property
    def totals(self) -> pd.DataFrame:
        """Each label over all dialogues: for the role "(all)", and then for each role."""
        return totals_table(self.tally, self._estimates)

    @cached_property
    def comparison(self) -> pd.DataFrame | None:
        """With `by`: each group's shares, and their differences from all other dialogues'."""
        by = self.tally.grouping
        return None if by is None else comparison_table(self.tally, self._estimates, by)

    @cached_property
    def talk(self) -> pd.DataFrame:
        """Each role's rows, turns, words and time in each dialogue, and its share of them."""
        return talk_table(self.tally)

    @cached_property
    def transitions(self) -> pd.DataFrame:
        """Which label follows which, commonest first. These are tags, without correction."""
        return transitions_table(self.tally, each_dialogue=False)

    @cached_property
    def dialogue_transitions(self) -> pd.DataFrame:
        """`transitions`, for each dialogue."""
        return transitions_table(self.tally, each_dialogue=True)

    @cached_property
    def agreement(self) -> pd.DataFrame:
        """The model against the coders, for each label, on dialogues it wasn't trained on."""
        return agreement_table(self.tally)

    @cached_property
    def dialogue_agreement(self) -> pd.DataFrame:
        """`agreement`, for each coded dialogue."""
        return dialogue_agreement_table(self.tally)

    def counts_in_pieces(self, speakers: int = 10_000) -> Iterator[pd.DataFrame]:
        """`counts`, so many speakers at a time: whole, it may be far longer than the table."""
        for start in range(0, len(self.tally.speakers), speakers):
            yield counts_table(self.tally, self._estimates, slice(start, start + speakers))

    def save(self, path: str | Path) -> Path:
        """Writes every table to an .xlsx workbook, or `counts` to any other kind of table."""
        if Path(path).suffix.lower() != ".xlsx":
            write_table(self.counts_in_pieces(), path)
            return Path(path)
        sheets, most = {}, MAX_SHEET_ROWS - 1
        for name in SHEETS:
            if (table := getattr(self, name)) is not None:
                for start in range(0, len(table) or 1, most):
                    title = f"{name} {start // most + 1}" if start else name
                    sheets[title] = table.iloc[start : start + most]
        write_sheets(sheets | {"notes": pd.DataFrame({"note": summary.about(self)})}, path)
        return Path(path)

    def report(self, path: str | Path) -> Path:
        """Writes one self-contained page, with plots. It holds no utterance's text."""
        from role_slu.analysis.page import write_page

        return write_page(self, path)

    def plot_rates(self, role: str | None = None, labels: Sequence[str] = ()) -> "Figure":
        """Shares with intervals, for each group of dialogues if they were compared.

        By default, the commonest labels of everyone or, in a comparison, of each role.
        """
        from role_slu.analysis.plots import plot_rates

        compared = self.comparison is not None
        table = self.totals if self.comparison is None else self.comparison
        if role is not None or not compared:
            table = _having(table, "role", [role or ALL])
        if labels:
            table = _having(table, "label", [labels] if isinstance(labels, str) else labels)
        return plot_rates(table, table.columns[0] if compared else None, every=bool(labels))

    def plot_transitions(self) -> "Figure":
        """What follows each of the commonest labels."""
        from role_slu.analysis.plots import plot_transitions

        return plot_transitions(self.transitions)

    def plot_timeline(self, dialogue: str | None = None) -> "Figure":
        """One dialogue's labels in order; by default the first's. Name it as the page does."""
        from role_slu.analysis.plots import plot_timeline

        names = summary.dialogue_names(self.tally)
        name = names[0] if dialogue is None else str(dialogue)
        if name not in names:
            raise InputError(f"There is no dialogue {name!r}. There are {listing(names, 5)}.")
        rows = np.flatnonzero(self.tally.utterances["dialogue"] == names.index(name))
        return plot_timeline(self.tally, rows, name)

    def __repr__(self) -> str:
        return summary.as_text(self)

    def _repr_html_(self) -> str:
        from role_slu.analysis.page import as_html

        return as_html(self, whole_page=False)


def _having(table: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    if unknown := [value for value in values if value not in set(table[column])]:
        raise InputError(
            f"There is no {column} {listing(unknown)}. There are {listing(table[column].unique())}."
        )
    return table[table[column].isin(values)]
