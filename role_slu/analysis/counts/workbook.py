"""An analysis as one workbook, which explains its own columns."""

from collections.abc import Hashable
from pathlib import Path

import pandas as pd

from role_slu.analysis.counts import summary
from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.model_agreement import FEWEST_FOR_ICC, POOR_KAPPA
from role_slu.transcripts.writing import MAX_SHEET_ROWS, write_sheets

FOR_A_PAPER = ("totals", "comparison", "ratios", "agreement")
DETAILS = ("counts", "talk", "transitions", "dialogue_transitions", "dialogue_agreement")
OF_ALL_DIALOGUES = ("totals", "agreement", "transitions")
MEANINGS = {
    "role": "Who speaks. (all) is everyone.",
    "group": "The label column. X_parent has the broader codes of the column X.",
    "label": "The code. (all) stands for whole cells.",
    "dialogues": "How many dialogues of this group have the role.",
    "rows": "How many rows the figures are about.",
    "coded_rows": "How many of those rows a coder labelled.",
    "sample_rows": "How many of the coded rows were drawn at random.",
    "tagged": "How often the coders gave it or, on uncoded rows, the model. Not for publishing.",
    "estimate": "The figure to report: the model's probabilities, corrected by the random sample.",
    "low": "The lower end of the 95% interval. Blank where no sample backs the figure.",
    "high": "The upper end of the 95% interval.",
    "share": "The estimate, as a share of the role's rows.",
    "worth": "How many times the sample it would take for the same interval without the model.",
    "poor": f"Whether the model's kappa with the coders is under {POOR_KAPPA}, or unknown.",
    "difference": "This group's figure minus that of all other dialogues. Two groups have one.",
    "clear": "Whether the difference is significant after Bonferroni's correction.",
    "ratio": "The counts that are divided.",
    "level": "Whether the row is for all dialogues, for one group, or for one dialogue.",
    "numerator": "The estimated count above the line.",
    "denominator": "The estimated count below the line.",
    "coders": "How often the coders gave the label.",
    "model": "How often the model gave the label.",
    "both": "How often both gave it to the same row.",
    "agreement": "The share of rows on which the model and the coders agree.",
    "f1": "The harmonic mean of precision and recall, from 0 to 1.",
    "kappa": "Cohen's kappa: 1 is full agreement, and 0 is no more than chance gives.",
    "alpha": "Krippendorff's alpha, which is read as kappa is.",
    "icc": "How well each dialogue's count agrees with the coders': 1 is exactly, 0 is not at all.",
    "icc_dialogues": f"The wholly coded dialogues that icc has. It needs {FEWEST_FOR_ICC}.",
    "source": "Whether the rows are this table's, or those that validated training.",
    "trained_on": "Whether the model was trained on the dialogue, which flatters it.",
    "turns": "How many runs of consecutive rows the speaker has.",
    "words": "How many words the speaker says.",
    "time": "How long the speaker talks, in the table's unit, or in seconds for clock times.",
    "expected": "How often the pair would occur by chance.",
    "odds_ratio": "The odds of the second label after the first, over those after any other.",
}
USERS_OWN = "From your table: the dialogue's id, or the group that it is compared in."
# Where a sheet's column means something else.
EXCEPTIONS = {
    ("counts", "estimate"): "The coders' count plus the model's probabilities. It is unchecked.",
    ("ratios", "estimate"): "The numerator over the denominator. One dialogue's is unchecked.",
    ("transitions", "low"): "The lower end of the odds ratio's 95% interval.",
    ("transitions", "share"): "How often the first label is followed by the second, by the tags.",
    ("dialogue_transitions", "share"): "How often the first label is followed by the second.",
}


def write_workbook(analysis: Findings, path: str | Path) -> None:
    """It opens on the totals or, if no figure has an interval, on the notes that say so."""
    tables = {x: getattr(analysis, x) for x in (*FOR_A_PAPER, *DETAILS)}
    tables = {name: table for name, table in tables.items() if table is not None}
    if (ratios := tables.get("ratios")) is not None:  # single dialogues would bury the later ratios
        tables["ratios"] = ratios.sort_values("level", key=lambda x: x == "dialogue", kind="stable")
    by = None if analysis.tally.grouping is None else analysis.tally.grouping.name
    columns = [
        (x, *line) for x, table in tables.items() for line in _meanings(x, table, by).items()
    ]
    notes = [summary.headline(analysis), *summary.notes(analysis), summary.METHOD]
    sheets = {name: tables[name] for name in FOR_A_PAPER if name in tables}
    sheets["columns"] = pd.DataFrame(columns, columns=["sheet", "column", "meaning"])
    sheets["notes"] = pd.DataFrame({"note": notes})
    sheets["methods"] = pd.DataFrame({"methods": analysis.methods.splitlines()})
    if codebook := analysis.manifest.config.codebook:
        sheets["codebook"] = pd.DataFrame(codebook)

    parts, most = {}, MAX_SHEET_ROWS - 1
    for name, table in (sheets | tables).items():
        for start in range(0, len(table) or 1, most):
            title = f"{name} {start // most + 1}" if start else name
            parts[title] = table.iloc[start : start + most]
    write_sheets(parts, path, opens_at="notes" if summary.is_unchecked(analysis) else "totals")


def _meanings(sheet: str, table: pd.DataFrame, by: Hashable) -> dict[str, str]:
    """The column that is compared `by` may have a name that we use in other sheets, as `time`."""
    meanings = {column: _meaning(sheet, column) for column in table}
    if sheet not in OF_ALL_DIALOGUES and by in table and f"dialogue_{by}" not in table:
        meanings[str(by)] = USERS_OWN
    return meanings


def _meaning(sheet: str, column: str) -> str:
    if found := EXCEPTIONS.get((sheet, column), MEANINGS.get(column)):
        return found
    first, _, last = column.rpartition("_")
    if first in MEANINGS and last in ("low", "high"):
        return f"The {'lower' if last == 'low' else 'upper'} end of the 95% interval of {first}."
    if first in MEANINGS and last == "share":
        return f"The speaker's share of the dialogue's {first}."
    if first in ("from", "to") and last in MEANINGS:
        return f"The {last} of the pair's {'first' if first == 'from' else 'second'} row."
    return USERS_OWN
