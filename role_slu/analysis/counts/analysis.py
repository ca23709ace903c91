"""What `Tagger.analyse` returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.workbook import write_workbook
from role_slu.analysis.model_agreement import ALL
from role_slu.errors import InputError
from role_slu.transcripts import check_output, write_table
from role_slu.transcripts.cells import listing

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Analysis(Findings):
    """What happened in each dialogue, as DataFrames and plots. It shows itself in Jupyter.

    Coded rows count as the coders had them. A figure has a 95% interval only where a random sample
    of coded rows backs it. One without rests on the model, and is unchecked.
    """

    @property
    def notes(self) -> list[str]:
        """What a reader of the figures must know."""
        return summary.notes(self)

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Writes every table to an .xlsx workbook, or `counts` to any other kind of table.

        Args:
            path: The file to write.
            overwrite: Whether to replace a coder's workbook.

        Returns:
            The path.
        """
        check_output(path, overwrite=overwrite)
        if Path(path).suffix.lower() == ".xlsx":
            write_workbook(self, path)
        else:
            write_table(self.counts_in_pieces(), path)
        return Path(path)

    def report(self, path: str | Path) -> Path:
        """Writes one self-contained page, with plots. It holds no utterance's text."""
        from role_slu.analysis.counts.page import write_page

        return write_page(self, path)

    def plot_rates(self, role: str | None = None, labels: Sequence[str] = ()) -> "Figure":
        """Shares with intervals, for each group of dialogues if they were compared.

        Args:
            role: Whose rows. By default everyone's or, in a comparison, each role's.
            labels: The labels or parents to show. By default, the commonest labels.

        Raises:
            InputError: If there is no such role or label.
        """
        from role_slu.analysis.counts.plots import plot_rates

        compared = self.comparison is not None
        table = self.totals if self.comparison is None else self.comparison
        if role is not None or not compared:
            table = _having(table, "role", [role or ALL])
        is_parent = table["group"].isin(self.tally.parent_groups)
        if labels:  # as in a ratio, a name that both tiers have means the parent
            table = table[is_parent | ~table["label"].isin(table["label"][is_parent])]
            table = _having(table, "label", [labels] if isinstance(labels, str) else labels)
        else:
            table = table[~is_parent]
        return plot_rates(table, self.tally.grouping, every=bool(labels))

    def plot_ratios(self) -> "Figure":
        """Each ratio with its interval: for all dialogues, and for each group if there are any.

        Raises:
            InputError: If `analyse` was given no ratio.
        """
        from role_slu.analysis.counts.plots import plot_ratios

        if (table := self.ratios) is None:
            raise InputError('There is no ratio to plot. Give `analyse` one, as in ratio="a/b".')
        return plot_ratios(table[table["level"] != "dialogue"], self.tally.grouping)

    def plot_transitions(self) -> "Figure":
        """What follows each of the commonest labels."""
        from role_slu.analysis.counts.plots import plot_transitions

        return plot_transitions(self.transitions)

    def plot_timeline(self, dialogue: str | None = None) -> "Figure":
        """One dialogue's labels in order; by default the first's.

        Give its id, or `FILE: ID` if several files have that.
        """
        from role_slu.analysis.counts.plots import plot_timeline
        from role_slu.analysis.counts.timelines import Timeline

        names = summary.dialogue_names(self.tally)
        name = names[0] if dialogue is None else str(dialogue)
        found = [name] if name in names else [x for x in names if x.endswith(f": {name}")]
        if len(found) != 1:
            raise InputError(
                f"There is no dialogue {name!r}. There are {listing(found or names, 5)}."
            )
        return plot_timeline(Timeline.of(self.tally, names.index(found[0])), name)

    def __repr__(self) -> str:
        return summary.as_text(self, self.notes)

    def _repr_html_(self) -> str:
        from role_slu.analysis.counts.page import as_html

        return as_html(self, whole_page=False)


def _having(table: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    if unknown := [value for value in values if value not in set(table[column])]:
        raise InputError(
            f"There is no {column} {listing(unknown)}. There are {listing(table[column].unique())}."
        )
    return table[table[column].isin(values)]
