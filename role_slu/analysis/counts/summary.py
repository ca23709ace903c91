"""An analysis in sentences and short tables, for the terminal and the page."""

from collections.abc import Iterable
from functools import partial
from itertools import cycle

import numpy as np
import pandas as pd

from role_slu.analysis.counts.findings import TEMPLATES, Findings
from role_slu.analysis.counts.sample import is_own
from role_slu.analysis.counts.tally import EVERYONE
from role_slu.analysis.model_agreement import POOR_KAPPA
from role_slu.analysis.reliability import ALL, as_table
from role_slu.pages.html import paragraphs
from role_slu.pages.table import Table
from role_slu.pages.text import decimals, isolated, percent, printable, span
from role_slu.plumbing.console import plural

# How many lines the tables show.
FEWEST_DIFFERENCES = 8
MOST_TRANSITIONS = 12
MOST_SPEAKERS = 12
COMMON = 0.02  # of the rows: labels from this share on count in the note on the model's worth
POOR = " †"  # after a label that the model predicts poorly
CI = "95% CI"

_whole = partial(decimals, form=",.0f")
_signed = partial(decimals, form="+z.2f")


def headline(analysis: Findings) -> str:
    """Says how many rows there are, and how many of them are labelled."""
    tally, drawn = analysis.tally, analysis.sample.answered
    size = f"{plural(len(tally.dialogue), 'row')} in {plural(len(tally.dialogues), 'dialogue')}"
    labelled = f"{tally.is_labelled.sum():,}" if tally.is_labelled.any() else "none"
    sample = f", including a random sample of {drawn:,}" if drawn else ""
    return f"The table has {size}. Annotators labelled {labelled} of the rows{sample}."


def is_unchecked(analysis: Findings) -> bool:
    """Returns whether no total has a confidence interval."""
    return bool(analysis.totals["low"].isna().all())


def without_intervals(analysis: Findings) -> list[str]:
    """Lists the roles, and the roles in each group, whose figures have no confidence interval."""
    totals, table = analysis.totals, analysis.comparison
    found = list(totals.loc[totals["low"].isna(), "role"].map(isolated).unique())
    if table is not None:
        thin = table[table["share_low"].isna()]
        pairs = dict.fromkeys(zip(thin["role"], thin.iloc[:, 0], strict=True))
        found += [f"{isolated(role)} in {isolated(group)}" for role, group in pairs]
    return found


def warnings(analysis: Findings) -> list[str]:
    """Returns the notes that say that a figure may be wrong, or that some rows were left out."""
    left_out = analysis.tally.role[~analysis.tally.uses.any(axis=1)]
    return paragraphs(
        f"{TEMPLATES}/warnings.txt.jinja",
        sample=analysis.sample,
        unchecked=is_unchecked(analysis),
        without_intervals=without_intervals(analysis),
        left_out=len(left_out),
        left_out_roles=[analysis.tally.roles[role] for role in np.unique(left_out)],
    )


def remarks(analysis: Findings) -> list[str]:
    """Returns the other notes, which help to read the figures."""
    tally, sample = analysis.tally, analysis.sample
    return paragraphs(
        f"{TEMPLATES}/remarks.txt.jinja",
        analysis=analysis,
        worth=_worth(analysis.totals),
        unchecked=is_unchecked(analysis),
        unsampled=np.count_nonzero(is_own(tally) & (sample.weights() == 0)),
        later=np.count_nonzero(sample.later),
        poor=list(dict.fromkeys(tally.labels[analysis.quality["poor"]])),
        poor_kappa=POOR_KAPPA,
        unknown=list(tally.labels[~tally.is_parent][tally.known_labels :]),
    )


def _worth(totals: pd.DataFrame) -> dict[str, float]:
    """Works out what the model adds to the sample, or returns {} if there is no sample.

    The sample has `drawn` rows. With the model it is as precise as `like` rows would be without it,
    and `more` further rows would halve its confidence intervals. Those two have two digits.
    """
    common = totals[(totals["role"] == ALL) & (totals["share"] >= COMMON)].dropna(subset="worth")
    if common.empty:
        return {}
    drawn = common["sample_rows"].max()
    unlabelled = (common["rows"] - common["coded_rows"]).max()
    like = drawn * common["worth"].median()  # one easy label would lift a mean far above the rest
    # The variance is in proportion to 1 / drawn - 1 / (drawn + unlabelled). It must be quartered.
    more = 4 / (1 / drawn + 3 / (drawn + unlabelled)) - drawn
    return {"drawn": drawn, "like": float(f"{like:.2g}"), "more": round(float(f"{more:.2g}"))}


def as_text(analysis: Findings, with_notes: list[str]) -> str:
    """Returns the headline, the main tables and these notes, for a terminal."""
    tables = [totals(analysis.totals, ALL), differences(analysis), ratios(analysis)]
    texts = [table.as_text() for table in (*tables, agreement(analysis)) if table]
    return "\n\n".join([headline(analysis), *texts, *map(printable, with_notes)])


def label_names(table: pd.DataFrame, prefix: str = "", role: bool = False) -> pd.Series:
    """Names each row's label, with whatever else it takes to tell the labels apart.

    That may be its label column, that it is a parent and, with `role`, who said it. `prefix` is
    "from_" or "to_" for one side of a table of transitions.
    """
    names = table[f"{prefix}label"].astype(str).map(isolated).astype(str)
    group = table[f"{prefix}group"].astype(str)
    source = group.str.removesuffix("_parent")
    is_parent = (source != group) & source.isin(group)
    column = group.mask(is_parent, source)
    if len(set(column) - {""}) > 1:
        names = names.where(column == "", column.map(isolated) + "=" + names)
    names = names.mask(is_parent, names + " (parent)")
    if not prefix and "poor" in table:
        names = names.mask(table["poor"], names + POOR)
    if role and set(table[f"{prefix}role"]) - {ALL, EVERYONE}:
        names = table[f"{prefix}role"].astype(str).map(isolated) + ": " + names
    return names


def marked(title: str, low: pd.Series) -> str:
    """Adds "(unchecked)" to a title if none of its figures has a lower bound."""
    return f"{title} (unchecked)" if low.isna().all() else title


def totals(table: pd.DataFrame, role: str) -> Table | None:
    """Shows one role's rows of `Findings.totals`, commonest first."""
    own = table[table["role"] == role].sort_values(["group", "estimate"], ascending=[True, False])
    return _table(
        marked("All roles" if role == ALL else isolated(role), own["low"]),
        ("label", label_names(own)),
        ("raw count", map(_whole, own["tagged"])),
        ("estimate", map(_whole, own["estimate"])),
        (CI, map(_whole, own["low"], own["high"])),
        ("% of rows", map(percent, own["share"])),
        (CI, map(span, own["share_low"], own["share_high"])),
    )


def talk(analysis: Findings) -> Table:
    """Shows each role's share of the talk or, without roles, that of the people who said most."""
    table = analysis.talk
    amounts = [name for name in ("rows", "turns", "words", "time") if f"{name}_share" in table]
    sums = table.groupby("role")[amounts].sum()
    shares = (sums / sums.sum()).nlargest(MOST_SPEAKERS, "words")
    rows = [[isolated(role), *map(percent, found)] for role, found in shares.iterrows()]
    return Table("Share of the talk", ["", *(f"% of {name}" for name in amounts)], [rows])


def differences(analysis: Findings) -> Table | None:
    """Shows every significant difference and, if those are few, the largest of the others."""
    if analysis.comparison is None or analysis.tally.grouping is None:
        return None
    table = analysis.comparison.dropna(subset="difference")
    by = table.columns[0]
    # A label without a parent is listed again among the parents, with the same figures.
    table = table.drop_duplicates([by, "role", "label", "difference"])
    significant = int(table["clear"].sum())
    top = table.sort_values(["clear", "difference"], key=abs, ascending=False)
    top = top.head(max(significant, FEWEST_DIFFERENCES))
    if table["difference_low"].isna().all():
        verdict = f"the largest of {len(table):,}; none could be tested (unchecked)"
    else:
        some = {0: "none is", 1: "1 is"}.get(significant, f"{significant:,} are")
        tests = plural(analysis.comparison.attrs["tests"], "comparison")
        verdict = f"{some} significant after correcting for {tests}"
        if len(top) < len(table):
            verdict += f" ({len(top)} are shown)"
    groups = analysis.comparison[by].unique()
    others = isolated(groups[1]) if len(groups) == 2 else "the other groups"
    return _table(
        f"Differences by {isolated(analysis.tally.grouping.name)}: {verdict}",
        ("", map("{}, in {}".format, label_names(top, role=True), map(isolated, top[by]))),
        ("% in this group", map(percent, top["share"])),
        (f"% in {others}", map(percent, top["share"] - top["difference"])),
        ("difference", map(partial(percent, sign="+"), top["difference"])),
        (CI, map(partial(span, sign="+"), top["difference_low"], top["difference_high"])),
        ("significant", np.where(top["clear"], "yes", "")),
        ("dialogues", map(_whole, top["dialogues"])),
    )


def ratios(analysis: Findings) -> Table | None:
    """Shows each ratio for all dialogues, with each group's under it."""
    if analysis.ratios is None:
        return None
    table = analysis.ratios[analysis.ratios["level"] != "dialogue"]
    by = analysis.tally.grouping
    groups = cycle([] if by is None else by.cat.categories)
    names = zip(ratio_names(table), table["level"], strict=True)
    gap = table.reindex(columns=["difference", "difference_low", "difference_high"])
    return _table(
        marked("Ratios", analysis.ratios["low"]),
        ("", [name if level == "all" else f"  {isolated(next(groups))}" for name, level in names]),
        ("ratio", map(decimals, table["estimate"])),
        (CI, map(decimals, table["low"], table["high"])),
        ("difference from the other groups", map(_signed, gap["difference"])),
        (CI, map(_signed, gap["difference_low"], gap["difference_high"])),
    )


def ratio_names(table: pd.DataFrame) -> pd.Series:
    """Names the ratio on each row of `Findings.ratios`, with a mark if it has a poor label."""
    names = table["ratio"].str.replace(r"[^()+/=]+", lambda label: isolated(label[0]), regex=True)
    return names.mask(table["poor"], names + POOR)


def commonest_transitions(analysis: Findings) -> Table | None:
    """Shows the pairs of labels with the highest raw counts."""
    top = analysis.transitions.head(MOST_TRANSITIONS)
    return _table(
        "The commonest transitions, by their raw counts (unchecked)",
        ("", _pair_names(top)),
        ("raw count", map(_whole, top["tagged"])),
        ("% of the first label's rows", map(percent, top["share"])),
    )


def strongest_transitions(analysis: Findings) -> Table | None:
    """Shows the odds ratios whose confidence intervals lie furthest from 1."""
    table = analysis.transitions.dropna(subset="low")
    distance = np.maximum(table["low"], 1 / table["high"])
    top = table.loc[distance.nlargest(MOST_TRANSITIONS).index]
    return _table(
        f"The strongest transitions, out of {len(table):,} with a confidence interval",
        ("", _pair_names(top)),
        ("estimate", map(_whole, top["estimate"])),
        ("expected by chance", map(_whole, top["expected"])),
        ("odds ratio", map(decimals, top["odds_ratio"])),
        (CI, map(decimals, top["low"], top["high"])),
    )


def _pair_names(pairs: pd.DataFrame) -> pd.Series:
    names = label_names(pairs, "from_", role=True) + " → " + label_names(pairs, "to_", role=True)
    return names.mask(pairs["poor"], names + POOR)


def agreement(analysis: Findings, by_label: bool = False) -> Table | None:
    """Shows the model's agreement on whole cells and, with `by_label`, on each label."""
    table = analysis.agreement.sort_values(["group", "coders"], ascending=[True, False])
    table = table if by_label else table[table["label"] == ALL]
    table = table.assign(label=table["label"].mask(table["poor"], table["label"] + POOR))
    title = "The model's agreement with the annotators, with 95% CIs in brackets"
    return as_table(table, title, ["f1", "kappa", "icc"]) if len(table) else None


def _table(title: str, *columns: tuple[str, Iterable[str]]) -> Table | None:
    """Makes a table from each column's header and cells. An empty column or table is left out."""
    filled = [[header, *cells] for header, cells in columns]
    filled = [column for column in filled if any(column[1:])]
    if not filled:
        return None
    header, *rows = map(list, zip(*filled, strict=True))
    return Table(title, header, [rows])
