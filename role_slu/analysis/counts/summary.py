"""An analysis in words and short tables, for the terminal and the page."""

from itertools import cycle

import numpy as np
import pandas as pd

from role_slu.analysis.counts.findings import Findings
from role_slu.analysis.counts.sample import is_own
from role_slu.analysis.counts.tally import EVERYONE, Tally
from role_slu.analysis.model_agreement import ALL, FEWEST_FOR_ICC, POOR_KAPPA
from role_slu.analysis.reliability import as_table
from role_slu.pages.table import Table
from role_slu.pages.text import isolated, isolated_terms, percent, printable, some_of, span

FEWEST_DIFFERENCES, MOST_TRANSITIONS = 8, 12  # that are listed
POOR = " †"
COMMON = 0.02  # a label's share of the rows, above which its interval says what the model is worth
METHOD = (
    "Coded rows count as the coders had them. For the others, “tagged” counts the model's choices, "
    "and “estimate” sums its probabilities, corrected by the rows that were coded at random. An "
    "interval says where the coders' count would lie, 95 times in 100. A figure without an "
    "interval, such as a single dialogue's, rests on the model, and is unchecked."
)
AGREEMENT = (
    "These compare the model's labels with the coders', on rows that it was not trained on. F1 is "
    "100 where they always agree. Cohen's kappa is 1 there, and 0 where they agree no more than by "
    f"chance; under {POOR_KAPPA} is poor. ICC, the intraclass correlation, is 1 where the model's "
    "count for each dialogue is the coders', and 0 where it says nothing about it. It is given "
    f"only from {FEWEST_FOR_ICC} wholly coded dialogues."
)
HOW_TO_SAMPLE = (
    "Run `role-slu review --random` with the same model, files and options, code the workbook, and "
    "give it to `analyse` beside these files."
)


def headline(analysis: Findings) -> str:
    tally, drawn = analysis.tally, analysis.sample.answered
    return (
        f"{len(tally.dialogue):,} rows in {len(tally.dialogues):,} dialogue(s); "
        f"{tally.coded.any(axis=1).sum():,} of the rows are coded"
        + (f", {drawn:,} of them at random." if drawn else ".")
    )


def is_unchecked(analysis: Findings) -> bool:
    return bool(analysis.totals["low"].isna().all())


def without_intervals(analysis: Findings) -> list[str]:
    """The roles, and roles in groups, that the sample is too small for."""
    totals, table = analysis.totals, analysis.comparison
    found = list(totals.loc[totals["low"].isna(), "role"].map(isolated).unique())
    if table is not None:
        thin = table[table["share_low"].isna()]
        pairs = dict.fromkeys(zip(thin["role"], thin.iloc[:, 0], strict=True))
        found += [f"{isolated(role)} in {isolated(value)}" for role, value in pairs]
    return found


def notes(analysis: Findings) -> list[str]:
    return warnings(analysis) + remarks(analysis)


def warnings(analysis: Findings) -> list[str]:
    """The notes that say that a figure may be wrong, or that some rows were left out."""
    tally, sample = analysis.tally, analysis.sample
    found = list(sample.refusals)
    if is_unchecked(analysis):
        reason = "too few rows were coded at random" if sample.answered else "no sample backs them"
        found.insert(
            0,
            f"These are the model's unchecked figures, and are not for publishing: {reason}, so "
            f"there is no interval, and no difference is called clear. {HOW_TO_SAMPLE}",
        )
    elif lacking := without_intervals(analysis):
        found.append(
            "Some figures have no interval, and are not for publishing. Too few rows or dialogues "
            f"were sampled for {some_of(lacking, 6)}. {HOW_TO_SAMPLE}"
        )
    if skipped := sample.skipped:
        found.append(
            f"The coder passed over {skipped:,} row(s) of the random sample. They may have any "
            "label, so every interval is wider. A label that is hard to code may be "
            "underestimated, and the agreement overestimated. Give each its likeliest label."
        )
    if (left_out := ~tally.uses.any(axis=1)).any():
        roles = [tally.roles[x] for x in np.unique(tally.utterances["role"][left_out])]
        found.append(
            f"{left_out.sum():,} row(s) count only in the share of the talk, since the model was "
            f"trained on no label of their role: {some_of(roles)}."
        )
    return found


def remarks(analysis: Findings) -> list[str]:
    """The other notes."""
    tally, sample, totals = analysis.tally, analysis.sample, analysis.totals
    found = _worth_notes(totals[totals["role"] == ALL].dropna(subset="worth"))
    if is_unchecked(analysis) and (
        rows := np.count_nonzero(is_own(tally) & (sample.weights() == 0))
    ):
        found.append(
            f"{rows:,} coded row(s) are counted, but give no intervals. If they, or their "
            "dialogues, were chosen at random, add --coded-at-random."
        )
    if later := np.count_nonzero(sample.later):
        found.append(
            f"{later:,} row(s) were coded after the random draw. They were not chosen at random, "
            "so their labels only set limits to the estimates. To use them fully, draw again."
        )
    if poor := list(dict.fromkeys(tally.labels[analysis.quality["poor"]])):
        found.append(
            f"{POOR.strip()} marks labels whose kappa between the model and the coders is under "
            f"{POOR_KAPPA}, or unknown. Trust only their figures that have an interval. They are "
            f"{some_of(poor, 12)}."
        )
    if extras := list(tally.labels[~tally.is_known & ~tally.is_parent]):
        found.append(
            f"The coders used labels that the model doesn't know: {some_of(extras, 12)}. If they "
            "are other spellings of its own, merge them with --label-map."
        )
    if (analysis.agreement["source"] == "training").any():
        uses_labels = analysis.manifest.config.reads_labels
        found.append(
            "Agreement and ICC are from the rows that validated training"
            + (", with the true labels of earlier rows" if uses_labels else "")
            + ". They may be lower on other talk."
        )
    elif analysis.agreement["icc"].isna().all() and analysis.quality["icc"].notna().any():
        found.append("ICC is from the rows that validated training. It may be lower on other talk.")
    return found


def _worth_notes(totals: pd.DataFrame) -> list[str]:
    if (common := totals[totals["share"] >= COMMON]).empty:
        return []
    drawn, uncoded = common["sample_rows"].max(), (common["rows"] - common["coded_rows"]).max()
    # The variance is in proportion to 1 / drawn - 1 / (drawn + uncoded). It must be quartered.
    more = 4 / (1 / drawn + 3 / (drawn + uncoded)) - drawn
    return [
        f"With the model, the {drawn:,} random rows are worth about "
        f"{_roughly(drawn * common['worth'].mean())} coded ones, as a mean over the common labels. "
        f"About {_roughly(more)} more would halve the totals' intervals."
    ]


def _roughly(number: float) -> str:
    return f"{float(f'{number:.2g}'):,.0f}"


def as_text(analysis: Findings, with_notes: list[str]) -> str:
    tables = [totals(analysis.totals, ALL), differences(analysis), ratios(analysis)]
    texts = [table.as_text() for table in (*tables, agreement(analysis)) if table]
    return "\n\n".join([headline(analysis), *texts, *map(printable, with_notes)])


def dialogue_names(tally: Tally) -> list[str]:
    return [": ".join(filter(None, cells)) for cells in tally.dialogues.to_numpy()]


def label_names(table: pd.DataFrame, prefix: str = "", role: bool = False) -> pd.Series:
    """Each row's label, with its group, tier and role wherever they tell labels apart."""
    names, group = (table[prefix + x].astype(str) for x in ("label", "group"))
    names, source = names.map(isolated).astype(str), group.str.removesuffix("_parent")
    is_parent = (source != group) & source.isin(group)
    column = group.mask(is_parent, source)
    if len(set(column) - {""}) > 1:
        names = names.where(column == "", column.map(isolated) + "=" + names)
    names = names.mask(is_parent, names + " (parent)")
    if not prefix and "poor" in table:
        names = names.mask(table["poor"], names + POOR)
    if role and set(who := table[prefix + "role"].astype(str)) - {ALL, EVERYONE}:
        names = who.map(isolated) + ": " + names
    return names


def totals(table: pd.DataFrame, role: str) -> Table | None:
    own = table[table["role"] == role].sort_values(["group", "estimate"], ascending=[True, False])
    rows = [
        [
            *(name, f"{x.tagged:,}", f"{x.estimate:,.0f}", _bounds(x.low, x.high, ",.0f")),
            *(percent(x.share), span(x.share_low, x.share_high)),
        ]
        for name, x in zip(label_names(own), own.itertuples(), strict=True)
    ]
    header = ["label", "tagged", "estimate", "interval", "% of rows", "interval"]
    title = "All roles" if role == ALL else isolated(role)
    return _table(title + " (unchecked)" * bool(own["low"].isna().all()), header, rows)


def talk(analysis: Findings) -> Table:
    """Each role's share of the talk or, where there are no roles, that of those who said most."""
    table = analysis.talk
    amounts = [name for name in ("rows", "turns", "words", "time") if f"{name}_share" in table]
    sums = table.groupby("role")[amounts].sum()
    shares = (sums / sums.sum()).nlargest(12, "words")
    rows = [[isolated(role), *map(percent, found)] for role, found in shares.iterrows()]
    return Table("Share of the talk", ["% of all", *amounts], [rows])


def differences(analysis: Findings) -> Table | None:
    """Every clear difference and, if they are few, the largest of the others."""
    table, grouping = analysis.comparison, analysis.tally.grouping
    if table is None or grouping is None:
        return None
    by = table.columns[0]
    table = table.dropna(subset="difference")
    table = table.drop_duplicates([by, "role", "label", "difference"])  # its own parent
    clear = int(table["clear"].sum())
    top = table.sort_values(["clear", "difference"], key=abs, ascending=False)
    top = top.head(max(clear, FEWEST_DIFFERENCES))
    rows = [
        [
            *(f"{name}, in {isolated(value)}", percent(x.difference, "+")),
            *(span(x.difference_low, x.difference_high, "+"), "clear" if x.clear else ""),
            *(percent(x.share), percent(x.share - x.difference), f"{x.dialogues:,}"),
        ]
        for value, name, x in zip(
            top[by], label_names(top, role=True), top.iloc[:, 1:].itertuples(), strict=True
        )
    ]
    header = ["", "points", "interval", "", "% of rows", "% in others", "dialogues"]
    verdict = f"{clear:,} of {len(table):,} are clear (significant after Bonferroni's correction)"
    if table["difference_low"].isna().all():
        verdict = f"the largest of {len(table):,} (unchecked)"
    return _table(f"The differences by {isolated(grouping.name)}: {verdict}", header, rows)


def ratios(analysis: Findings) -> Table | None:
    if (table := analysis.ratios) is None:
        return None
    by, rows = analysis.tally.grouping, []
    groups = cycle([] if by is None else by.cat.categories)
    for _, x in table[table["level"] != "dialogue"].iterrows():
        name = isolated_terms(x["ratio"]) + POOR * x["poor"]
        name = f"  {isolated(next(groups))}" if x["level"] == "group" else name
        gap, low, high = (x.get(f"difference{end}", np.nan) for end in ("", "_low", "_high"))
        figures = _bounds(x["estimate"]), _bounds(x["low"], x["high"])
        rows.append([name, *figures, _bounds(gap, form="+z.2f"), _bounds(low, high, "+z.2f")])
    title = "Ratios" + " (unchecked)" * bool(table["low"].isna().all())
    return _table(title, ["", "ratio", "interval", "difference from the others", "interval"], rows)


def commonest_transitions(analysis: Findings) -> Table | None:
    top = analysis.transitions.head(MOST_TRANSITIONS)
    rows = [
        [name, f"{x.tagged:,}", percent(x.share)]
        for name, x in zip(_pair_names(top), top.itertuples(), strict=True)
    ]
    title = "The commonest, by the coders' labels and the model's tags (unchecked)"
    return _table(title, ["", "times", "% of the first's"], rows)


def _pair_names(pairs: pd.DataFrame) -> pd.Series:
    names = label_names(pairs, "from_", True) + " → " + label_names(pairs, "to_", True)
    return names.mask(pairs["poor"], names + POOR)


def strongest_transitions(analysis: Findings) -> Table | None:
    """The checked odds ratios whose intervals lie furthest from 1."""
    table = analysis.transitions.dropna(subset="low")
    distance = np.maximum(table["low"], 1 / table["high"])
    top = table.loc[distance.nlargest(MOST_TRANSITIONS).index]
    rows = [
        [
            *(name, f"{x.estimate:,.0f}", f"{x.expected:,.0f}"),
            *(_bounds(x.odds_ratio), _bounds(x.low, x.high)),
        ]
        for name, x in zip(_pair_names(top), top.itertuples(), strict=True)
    ]
    header = ["", "estimate", "expected", "odds ratio", "interval"]
    return _table(f"The strongest of {len(table):,} checked transitions", header, rows)


def agreement(analysis: Findings, by_label: bool = False) -> Table | None:
    table = analysis.agreement.sort_values(["group", "coders"], ascending=[True, False])
    table = table if by_label else table[table["label"] == ALL]
    table = table.assign(label=table["label"].mask(table["poor"], table["label"] + POOR))
    measures = ["f1", "kappa", "icc"]
    return as_table(table, "Agreement with the coders", measures) if len(table) else None


def _bounds(low: float, high: float | None = None, form: str = ".2f") -> str:
    """A figure, or an interval's two. Empty if there is none."""
    return "" if np.isnan(low) else " to ".join(f"{x:{form}}" for x in (low, high) if x is not None)


def _table(title: str, header: list[str], rows: list[list[str]]) -> Table | None:
    """Without the columns that are empty."""
    kept = [number for number in range(len(header)) if any(row[number] for row in rows)]
    shown = [[row[number] for number in kept] for row in rows]
    return Table(title, [header[number] for number in kept], [shown]) if rows else None
