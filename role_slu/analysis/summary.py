"""An analysis in words and short tables, for the terminal and the page."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from role_slu.analysis.naming import ALL
from role_slu.analysis.tally import EVERYONE, Tally
from role_slu.pages.table import Table
from role_slu.pages.text import printable
from role_slu.saving.manifest import Manifest
from role_slu.transcripts.parsing.cells import listing

if TYPE_CHECKING:
    from role_slu.analysis.findings import Analysis

MOST_DIFFERENCES = 12
METHOD = (
    "Coded rows count as the coders had them. For the others, “tagged” counts the model's choices, "
    "and “estimate” corrects for its errors. An interval says where the coders' count would lie, "
    "95 times in 100."
)


def headline(tally: Tally) -> str:
    coded = (tally.by_group["rows"] - tally.by_group["open"]).max(axis=1).sum(dtype=float)
    return (
        f"{len(tally.utterances):,} rows in {len(tally.dialogues):,} dialogue(s); "
        f"{coded:,.0f} of the rows are coded."
    )


def notes(tally: Tally, manifest: Manifest) -> list[str]:
    found, estimated = [], tally.by_group["open"].any()
    if estimated and not manifest.errors:
        found.append(
            "This model has no record of its errors, so only coded rows correct the estimates. "
            "Train it again for closer ones."
        )
    if manifest.config.reads_labels and tally.by_group["judged"].any():
        found.append(
            "This model reads the true labels of earlier rows. So it agrees with the coders better "
            "than it would on uncoded dialogues, whose intervals are too narrow."
        )
    if len(extras := tally.labels[tally.schema.n_labels :]):
        found.append(
            f"The coders used labels that the model doesn't know: {listing(extras)}. If they are "
            "other spellings of its own, merge them with --label-map."
        )
    if tally.blank_dialogues:
        found.append(f"{tally.blank_dialogues:,} dialogue(s) have no label, and count as uncoded.")
    if tally.trained.any():
        found.append(
            f"The model was trained on {tally.trained.sum():,} of the coded dialogues. They are "
            "counted, but left out of the overall agreement and of the correction."
        )
    if picked := tally.by_group["picked"].max(axis=1).sum():
        found.append(
            f"{picked:,.0f} coded row(s) were picked for their doubt. They are counted, but left "
            "out of the agreement and of the correction."
        )
    return found


def about(analysis: "Analysis") -> list[str]:
    return [headline(analysis.tally), METHOD, *analysis.notes]


def as_text(analysis: "Analysis") -> str:
    tables = [totals(analysis.totals, ALL), differences(analysis), agreement(analysis)]
    texts = [table.as_text() for table in tables if table]
    return "\n\n".join([headline(analysis.tally), *texts, *map(printable, analysis.notes)])


def dialogue_names(tally: Tally) -> list[str]:
    return [": ".join(filter(None, cells)) for cells in tally.dialogues.to_numpy()]


def label_names(table: pd.DataFrame, prefix: str = "", role: bool = False) -> pd.Series:
    """Each row's label, with its group and role wherever they tell labels apart."""
    who, group, label = (table.get(prefix + x, "") for x in ("role", "group", "label"))
    names = label.astype(str)
    if len(set(group) - {""}) > 1:
        names = names.where(group == "", group.astype(str) + "=" + names)
    return who.astype(str) + ": " + names if role and set(who) - {ALL, EVERYONE} else names


def percent(share: float, sign: str = "") -> str:
    return "" if np.isnan(share) else f"{100 * share:{sign}.1f}"


def span(low: float, high: float, sign: str = "") -> str:
    return "" if np.isnan(low) else f"{percent(low, sign)} to {percent(high, sign)}"


def totals(table: pd.DataFrame, role: str) -> Table:
    own = table[table["role"] == role].sort_values(["group", "estimate"], ascending=[True, False])
    rows = [
        [
            *(name, f"{x.tagged:,}", f"{x.estimate:,.0f}", f"{x.low:,} to {x.high:,}"),
            *(percent(x.share), span(x.share_low, x.share_high)),
        ]
        for name, x in zip(label_names(own), own.itertuples(), strict=True)
    ]
    header = ["label", "tagged", "estimate", "interval", "% of rows", "interval"]
    return Table("All roles" if role == ALL else role, header, [rows])


def talk(analysis: "Analysis") -> Table:
    """Each role's share of the talk or, where there are no roles, that of those who said most."""
    table = analysis.talk
    amounts = [name for name in ("rows", "turns", "words", "time") if f"{name}_share" in table]
    sums = table.groupby("role")[amounts].sum()
    shares = (sums / sums.sum()).nlargest(12, "words")
    rows = [[str(role), *map(percent, found)] for role, found in shares.iterrows()]
    return Table("Share of the talk", ["% of all", *amounts], [rows])


def differences(analysis: "Analysis") -> Table | None:
    """The clearest differences, whether or not their intervals hold nought."""
    if (table := analysis.comparison) is None:
        return None
    by = table.columns[0]
    values = table[by].unique()
    if len(values) == 2:  # the second's differences mirror the first's
        table = table[table[by] == values[0]]
    clarity = table["difference"].abs() / (table["difference_high"] - table["difference_low"])
    top = table.loc[clarity.fillna(-1).nlargest(MOST_DIFFERENCES).index].dropna(subset="difference")
    rows = [
        [
            *(f"{name}, in {value}", percent(x.difference, "+")),
            span(x.difference_low, x.difference_high, "+"),
            *(percent(x.share), percent(x.share - x.difference)),
        ]
        for value, name, x in zip(
            top[by], label_names(top, role=True), top.iloc[:, 1:].itertuples(), strict=True
        )
    ]
    header = ["", "points", "interval", "% of rows", "% in others"]
    return Table(f"The clearest differences by {by}, of {len(table):,}", header, [rows])


def agreement(analysis: "Analysis", by_label: bool = False) -> Table | None:
    table = analysis.agreement.sort_values(["group", "coders"], ascending=[True, False])
    table = table if by_label else table[table["label"] == ALL]
    rows = [
        [
            *(name, percent(x.f1), "" if np.isnan(x.kappa) else f"{x.kappa:z.2f}"),
            *(f"{x.coders:,}", f"{x.model:,}", f"{x.rows:,}"),
        ]
        for name, x in zip(label_names(table), table.itertuples(), strict=True)
    ]
    header = ["label", "F1", "kappa", "coders", "model", "rows"]
    return Table("Agreement with the coders", header, [rows]) if rows else None
