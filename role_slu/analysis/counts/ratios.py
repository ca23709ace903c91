"""Ratios of counts, such as reflections to questions."""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import CountInterval, Evidence
from role_slu.analysis.counts.sample import Sample
from role_slu.analysis.counts.tally import unused_name
from role_slu.analysis.labelling import Labelling
from role_slu.analysis.reliability import ALL
from role_slu.errors import InputError
from role_slu.scoring.metrics import ratio
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import caseless

FEWEST_EXPECTED = 5  # labelled rows on each side of a ratio, for a confidence interval
POWERS = (1, -1)
FIGURES = ("numerator", "denominator", "estimate", "low", "high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


@dataclass(frozen=True)
class Ratio:
    """One sum of labels' counts, divided by another.

    Where the numerator is a part of the denominator, as in `a/(a+b)`, the ratio is a share. It is
    then estimated as the odds of the part against the rest, so that its interval stays within 0
    and 1.
    """

    name: str  # with brackets around each sum
    sides: np.ndarray  # [labels, 2], with a 1 where the numerator or the denominator has a label
    is_share: bool

    @classmethod
    def parse(cls, text: str, labelling: Labelling) -> "Ratio":
        """Reads `a/b` or `(a+b)/(a+b+c)`. Each side is summed first, with or without brackets.

        Raises:
            InputError: If the text has another form, or a name fits no label or several.
        """
        named = _labels_by_name(labelling)
        # A label may itself have a + or a / in its name, so the longest that fits is taken.
        label = "|".join(map(re.escape, sorted(named, key=len, reverse=True)))
        term = rf"[\s(]*(?:{label})[\s)]*"
        side = rf"{term}(?:\+{term})*"
        found = re.fullmatch(f"({side})/({side})", caseless(text))
        # In `a+(b/c)` the brackets say something that a ratio of sums doesn't.
        if not found or not all(_is_balanced(re.sub(label, "", x)) for x in found.groups()):
            raise InputError(
                f'The ratio {text!r} is not of the form "a/b" or "(a+b)/(a+b+c)", or it names a '
                "label that neither the model nor the annotators used. The labels are "
                f"{listing(pd.unique(labelling.labels), 30)}."
            )
        sides = np.zeros((len(labelling.labels), 2))
        names = []
        for number, written in enumerate(found.groups()):
            terms: dict[int, str] = {}
            for name in re.findall(rf"[\s(]*({label})[\s)]*(?:\+|$)", written):
                if len(named[name]) > 1:
                    raise InputError(
                        f"Several label columns have the label {name!r}. In the ratio, say which "
                        f"you mean by writing COLUMN={name}."
                    )
                terms |= named[name]
            sides[list(terms), number] = 1
            joined = "+".join(terms.values())
            names.append(f"({joined})" if len(terms) > 1 or "/" in joined else joined)
        # How many times each side counts each label, by its own name or through its parent.
        through_parent = np.where(labelling.parent[:, None] >= 0, sides[labelling.parent], 0)
        counted = (sides + through_parent)[~labelling.is_parent]
        if (counted > 1).any():
            raise InputError(
                f"The ratio {text!r} adds a label to its own parent, which would count it twice. "
                "Leave the label out of that sum."
            )
        # A row with two labels of one parent adds two to their sum, and only one to the parent.
        above, below = (labelling.truth @ sides).T
        is_share = bool((counted[:, 0] <= counted[:, 1]).all() and (above <= below).all())
        return cls("/".join(names), sides, is_share)

    def evidence(self, sample: Sample) -> Evidence:
        """Returns the evidence on the two totals to estimate, from the roles that can have them."""
        above, below = self.sides.T
        sums = np.column_stack([above, below - above if self.is_share else below])
        can_have = np.asarray(sample.tally.possible[:, self.sides.any(axis=1)].any(axis=1))
        evidence = sample.evidence(sparse.csr_array(sums), can_have[sample.tally.role])
        return estimator.fitted(evidence, POWERS)

    def interval(self, evidence: Evidence, across_dialogues: bool) -> CountInterval:
        """Returns the ratio and its confidence interval, which is NaN if a side is too rare."""
        found = estimator.product(evidence, POWERS, across_dialogues)
        figures = np.concatenate([found.value, found.low, found.high])
        value, low, high = figures / (1 + figures) if self.is_share else figures
        unlabelled = evidence.now.unlabelled.sum()
        labelled_share = 1 - unlabelled / max(evidence.rows.sum(), 1)
        expected = evidence.now.unchecked.sum(axis=0) * labelled_share
        if unlabelled and (expected < FEWEST_EXPECTED).any():
            low = high = np.nan
        return CountInterval(value, low, high, found.freedom)

    def terms(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the numerator and the denominator, from the two totals that were estimated."""
        return totals[0], totals[0] + totals[1] if self.is_share else totals[1]

    def figures(self, totals: np.ndarray, found: CountInterval) -> dict:
        """Returns one row of `FIGURES`, from the two estimated totals and the interval."""
        above, below = self.terms(totals)
        figures = above, below, found.around(ratio(above, below)).value, found.low, found.high
        return dict(zip(FIGURES, map(float, figures), strict=True))


def ratio_table(sample: Sample, quality: pd.DataFrame, asked: Ratio) -> pd.DataFrame:
    """Returns a row for all dialogues, then one for each group, and then one for each dialogue."""
    tally, by = sample.tally, sample.tally.grouping
    whole = asked.evidence(sample)
    quality = quality[asked.sides.any(axis=1)]
    above, below = asked.terms(whole.now.unchecked.T)
    exact = np.where(whole.now.unlabelled == 0, ratio(above, below), np.nan)
    each: dict[str, object] = {"ratio": asked.name, "level": "dialogue"}
    each |= zip(FIGURES, (above, below, ratio(above, below), exact, exact), strict=True)
    each |= {} if by is None else dict.fromkeys(DIFFERENCES, np.nan)
    each |= {"icc": quality["icc"].min(skipna=False), "poor": False}
    each_dialogue = tally.with_ids(np.arange(len(above)), each)

    (totals,) = estimator.estimates(whole, np.zeros(len(tally.dialogues), int))
    overall = asked.figures(totals, asked.interval(whole, across_dialogues=False))
    summaries = pd.DataFrame([{"level": "all", **overall}, *_groups(whole, asked, by)])
    if by is not None:
        summaries[unused_name(by.name, each)] = [ALL, *by.cat.categories]
    table = pd.concat([summaries, each_dialogue])[each_dialogue.columns]
    ids = table.columns.difference(list(each))
    table[ids] = table[ids].astype(object).fillna(ALL)
    return table.assign(ratio=asked.name, poor=quality["poor"].any()).round(4)


def _groups(whole: Evidence, asked: Ratio, by: pd.Series | None) -> list[dict]:
    """Returns a row for each group. Two groups have one difference, which is on the first row."""
    if by is None:
        return []
    group = by.cat.codes.to_numpy()
    estimates = estimator.estimates(whole, group)
    rows = []
    for number, totals in enumerate(estimates):
        own = asked.interval(whole.of(np.flatnonzero(group == number)), across_dialogues=True)
        rest = asked.interval(whole.of(np.flatnonzero(group != number)), across_dialogues=True)
        row = {"level": "group", **asked.figures(totals, own)}
        if len(estimates) != 2 or number == 0:
            others = asked.figures(estimates.sum(axis=0) - totals, rest)["estimate"]
            gap = own.minus(rest).around(row["estimate"] - others)
            row |= zip(DIFFERENCES, map(float, (gap.value, gap.low, gap.high)), strict=True)
        rows.append(row)
    return rows


def _labels_by_name(labelling: Labelling) -> dict[str, dict[int, str]]:
    """Maps each way to name a label to the labels that it may mean, and to how they are spelled."""
    named: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in enumerate(labelling.labels):
        in_full = f"{labelling.schema.groups[labelling.group_of[column]].name}={label}"
        named[caseless(in_full)][column] = in_full
        parent = labelling.parent[column]
        if parent < 0 or labelling.labels[parent] != label:  # else the name means the parent
            named[caseless(label)][column] = label
    return named


def _is_balanced(text: str) -> bool:
    return text.count("(") == text.count(")")
