"""What `Tagger.analyse` returns: the tables, and the ways to save and to plot them."""

import tomllib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import TEMPLATES, Findings
from role_slu.analysis.model_agreement import FEWEST_FOR_ICC, POOR_KAPPA
from role_slu.analysis.reliability import ALL
from role_slu.errors import InputError
from role_slu.pages.html import paragraphs, write_page
from role_slu.transcripts import check_output, write_table
from role_slu.transcripts.cells import listing
from role_slu.transcripts.writing import MAX_SHEET_ROWS, write_sheets

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# The workbook's tables. The notes come between the two kinds.
FOR_A_PAPER = ("totals", "comparison", "ratios", "agreement")
DETAILS = ("counts", "talk", "transitions", "dialogue_transitions", "dialogue_agreement")
WITHOUT_GROUPS = ("totals", "agreement", "transitions")


class Analysis(Findings):
    """How often each label occurs in a table, as DataFrames, plots and a methods paragraph.

    `Tagger.analyse` returns it. Print it for a summary; in Jupyter it shows itself as a report.

    A labelled row counts as its annotator labelled it, and the model's probabilities fill in for
    the other rows. A figure has a 95% confidence interval only if a random sample of labelled rows
    shows how the model errs. A figure without one is unchecked, and should not be published.

    Examples:
        Every row of this table is labelled, so the counts are exact.

        >>> analysis = tagger.analyse(table)
        >>> totals = analysis.totals.query("role == '(all)'").set_index("label")
        >>> bool((totals["low"] == totals["high"]).all())
        True
        >>> print(analysis)
        The table has 283 rows in 20 dialogues. Annotators labelled 283 of the rows.
        ...
    """

    @property
    def notes(self) -> list[str]:
        """What a reader must know about the figures, with any warnings first.

        Examples:
            >>> print(tagger.analyse(table.drop(columns="labels")).notes[0])
            These are unchecked figures, which should not be published. ...
        """
        return summary.warnings(self) + summary.remarks(self)

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """Writes every table to a workbook, or only `counts` to another kind of table file.

        Args:
            path: The file to write. An .xlsx workbook also has the notes, the methods paragraph
                and the meaning of every column. A .csv, .tsv, .parquet or .jsonl file has `counts`.
            overwrite: Whether to replace the file even if it is an annotator's workbook.

        Returns:
            The path of the file.

        Raises:
            InputError: If the file's ending is not one of those, or if the file is an annotator's
                workbook and `overwrite` is false.

        Examples:
            >>> tagger.analyse(table).save("counts.xlsx").name
            'counts.xlsx'
        """
        check_output(path, overwrite=overwrite)
        if Path(path).suffix.lower() == ".xlsx":
            # If no figure has a confidence interval, the workbook opens on the notes that say so.
            opens_at = "notes" if summary.is_unchecked(self) else "totals"
            write_sheets(dict(_sheets(self)), path, opens_at)
        else:
            write_table(self.counts_in_pieces(), path)
        return Path(path)

    def report(self, path: str | Path) -> Path:
        """Writes an HTML page with the main tables, plots and the methods paragraph.

        The page is one file that runs no script. It has no utterance's text.

        Args:
            path: The file to write.

        Returns:
            The path of the file.

        Examples:
            >>> tagger.analyse(table).report("counts.html").name
            'counts.html'
        """
        from role_slu.analysis.counts.page import as_html

        return write_page(path, "What happened in the dialogues", as_html(self, whole_page=True))

    def plot_rates(self, role: str | None = None, labels: Sequence[str] = ()) -> "Figure":
        """Plots each label's share of the rows with its confidence interval, by group if any.

        Args:
            role: The role whose rows to plot. By default, all roles are plotted together or, if
                groups of dialogues are compared, each role separately.
            labels: The labels or parents to show. By default, they are the commonest labels.

        Returns:
            A matplotlib figure.

        Raises:
            InputError: If there is no such role or label.

        Examples:
            >>> tagger.analyse(table).plot_rates("guide").savefig("rates.pdf")
        """
        from role_slu.analysis.counts.plots import plot_rates

        table = self.totals if self.comparison is None else self.comparison
        if role is not None or self.comparison is None:
            table = _having(table, "role", [role or ALL])
        is_parent = table["group"].isin(self.tally.parent_groups)
        if labels:  # as in a ratio, a name that is both a label and a parent means the parent
            table = table[is_parent | ~table["label"].isin(table["label"][is_parent])]
            table = _having(table, "label", [labels] if isinstance(labels, str) else labels)
        else:
            table = table[~is_parent]
        return plot_rates(table, self.tally.grouping, every=bool(labels))[0]

    def plot_ratios(self) -> "Figure":
        """Plots each ratio with its confidence interval, for all dialogues and for each group.

        Returns:
            A matplotlib figure.

        Raises:
            InputError: If `analyse` was given no ratio.

        Examples:
            >>> analysis = tagger.analyse(table, ratio="recommend/inform")
            >>> analysis.plot_ratios().savefig("ratios.pdf")
        """
        from role_slu.analysis.counts.plots import plot_ratios

        if self.ratios is None:
            raise InputError('There is no ratio to plot. Give `analyse` one, as in ratio="a/b".')
        return plot_ratios(self.ratios, self.tally.grouping)

    def plot_transitions(self) -> "Figure":
        """Plots how often each of the commonest labels is followed by each other, as a heat map.

        Returns:
            A matplotlib figure.

        Examples:
            >>> tagger.analyse(table).plot_transitions().savefig("transitions.pdf")
        """
        from role_slu.analysis.counts.plots import plot_transitions

        return plot_transitions(self.transitions)

    def plot_timeline(self, dialogue: str | None = None) -> "Figure":
        """Plots one dialogue's labels in the order in which they occur.

        Args:
            dialogue: The dialogue's id, or "FILE: ID" if several files have that id. By default,
                it is the first dialogue.

        Returns:
            A matplotlib figure.

        Raises:
            InputError: If no dialogue has that id, or several have.

        Examples:
            >>> tagger.analyse(table).plot_timeline("tour-001").savefig("timeline.pdf")
        """
        from role_slu.analysis.counts.plots import Timeline, plot_timeline

        names = self.tally.dialogue_names
        name = names[0] if dialogue is None else str(dialogue)
        found = [name] if name in names else [x for x in names if x.endswith(f": {name}")]
        if len(found) != 1:
            problem = "Several files have a dialogue" if found else "There is no dialogue"
            raise InputError(f"{problem} {name!r}. Give one of {listing(found or names, 5)}.")
        return plot_timeline(Timeline.of(self.tally, names.index(found[0])), name)

    def __repr__(self) -> str:
        return summary.as_text(self, self.notes)

    def _repr_html_(self) -> str:
        from role_slu.analysis.counts.page import as_html

        return as_html(self, whole_page=False)


def _having(table: pd.DataFrame, column: str, values: Sequence[str]) -> pd.DataFrame:
    """Returns the rows that have one of these values, each of which must occur."""
    if unknown := [value for value in values if value not in set(table[column])]:
        known = listing(table[column].unique())
        raise InputError(f"There is no {column} {listing(unknown)}. The {column}s are {known}.")
    return table[table[column].isin(values)]


def _sheets(analysis: Analysis) -> Iterator[tuple[str, pd.DataFrame]]:
    """Yields the workbook's sheets. A table that is too long for one goes on in the next."""
    tables = {name: getattr(analysis, name) for name in (*FOR_A_PAPER, *DETAILS)}
    tables = {name: table for name, table in tables.items() if table is not None}
    if (ratios := tables.get("ratios")) is not None:  # single dialogues would bury the later ratios
        tables["ratios"] = ratios.sort_values("level", key=lambda x: x == "dialogue", kind="stable")
    by = None if analysis.tally.grouping is None else analysis.tally.grouping.name
    how_to_read = paragraphs(f"{TEMPLATES}/how_to_read.txt.jinja")
    sheets = {name: tables[name] for name in FOR_A_PAPER if name in tables}
    sheets["columns"] = pd.DataFrame(_meanings(tables, by), columns=["sheet", "column", "meaning"])
    notes = [summary.headline(analysis), *analysis.notes, *how_to_read]
    sheets["notes"] = pd.DataFrame({"note": notes})
    sheets["methods"] = pd.DataFrame({"methods": analysis.methods.splitlines()})
    if codebook := analysis.manifest.config.codebook:
        sheets["codebook"] = pd.DataFrame(codebook)

    most = MAX_SHEET_ROWS - 1
    for name, table in (sheets | tables).items():
        for number, start in enumerate(range(0, len(table) or 1, most), 1):
            yield f"{name} {number}" if start else name, table.iloc[start : start + most]


def _meanings(tables: dict[str, pd.DataFrame], by: object) -> Iterator[tuple[str, str, str]]:
    """Yields each sheet, each of its columns, and what that column means."""
    text = (files("role_slu") / TEMPLATES / "columns.toml").read_text("utf-8")
    written = tomllib.loads(text.format(poor_kappa=POOR_KAPPA, fewest_for_icc=FEWEST_FOR_ICC))
    for sheet, table in tables.items():
        meanings = written["every_sheet"] | written.get(sheet, {})
        # The column to compare by may have a name that is ours in other sheets, such as `time`.
        if sheet not in WITHOUT_GROUPS and f"dialogue_{by}" not in table:
            meanings.pop(by, None)
        for column in table:
            yield sheet, column, meanings.get(column, written["users_own"])
