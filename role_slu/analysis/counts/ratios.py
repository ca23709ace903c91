"""Ratios of counts, such as reflections to questions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import CountInterval, Evidence
from role_slu.analysis.counts.naming import beside, free
from role_slu.analysis.counts.sample import Sample
from role_slu.analysis.labelling import Labelling, ratio
from role_slu.analysis.model_agreement import ALL
from role_slu.errors import InputError
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import caseless

FEWEST = 5  # of the sample's rows that each side must be expected to have, for an interval
FIGURES = ("numerator", "denominator", "estimate", "low", "high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


@dataclass(frozen=True)
class Ratio:
    """One sum of labels' counts over another."""

    name: str  # with brackets around each sum
    sides: np.ndarray  # [labels, 2], with a 1 where the numerator or the denominator has a label
    is_share: bool  # whether the numerator is a part of the denominator

    @classmethod
    def parse(cls, text: str, labelling: Labelling) -> "Ratio":
        """Reads `a/b` or `(a+b)/(a+b+c)`. Each side is summed first, with or without brackets.

        Raises:
            InputError: If it has another form, or a name is of no label or of several.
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
                "label that neither the model nor the coders used. Theirs are "
                f"{listing(pd.unique(labelling.labels), 30)}."
            )
        sides = np.zeros((len(labelling.labels), 2))
        terms: list[dict[int, str]] = [{}, {}]
        for number, written in enumerate(found.groups()):
            for name in re.findall(rf"[\s(]*({label})[\s)]*(?:\+|$)", written):
                if len(named[name]) > 1:
                    raise InputError(
                        f"Several label columns have {name!r}. In the ratio, write COLUMN={name}."
                    )
                ((column, spelled),) = named[name].items()
                sides[column, number], terms[number][column] = 1, spelled
        # How many times each side counts each fine label, by its own name or by its parent's.
        counted = (sides + np.vstack([sides, [0, 0]])[labelling.parent])[~labelling.is_parent]
        if (counted > 1).any():
            raise InputError(
                f"The ratio {text!r} adds a label to its own parent, which would count it twice. "
                "Leave the label out of that sum."
            )
        # A row with two labels of one parent adds two to their sum, and only one to the parent.
        above, below = (labelling.truth @ sides).T
        is_share = bool((counted[:, 0] <= counted[:, 1]).all() and (above <= below).all())
        return cls("/".join(map(_bracketed, terms)), sides, is_share)


def ratios_table(sample: Sample, quality: pd.DataFrame, ratios: Sequence[Ratio]) -> pd.DataFrame:
    """For each ratio: a row for all dialogues, then one for each group, and for each dialogue."""
    tally, by, parts = sample.tally, sample.tally.grouping, []
    for asked in ratios:
        name, sides, is_share = asked.name, asked.sides, asked.is_share
        # A part of a whole is estimated as odds, of the part against the rest.
        sums = np.column_stack([sides[:, 0], sides[:, 1] - is_share * sides[:, 0]])
        labels = sides.any(axis=1)
        can_have = tally.possible[:, labels].sum(axis=1)[tally.utterances["role"]] > 0
        whole = estimator.fitted(sample.evidence(sparse.csr_array(sums), can_have), (1, -1))
        (totals,) = estimator.estimates(whole, np.zeros(len(tally.dialogues), int))
        found = _interval(whole, is_share, across_dialogues=False)
        rows = [{"level": "all", **_figures(totals, is_share, found)}]
        if by is not None:
            rows += _groups(whole, is_share, by)
        above, below = _sides(whole.now.unchecked.T, is_share)
        exact = np.where(whole.now.uncoded == 0, ratio(above, below), np.nan)
        figures = above, below, ratio(above, below), exact, exact
        each: dict[str, object] = {"ratio": name, "level": "dialogue"}
        each |= zip(FIGURES, figures, strict=True)
        each |= dict.fromkeys(DIFFERENCES * (by is not None), np.nan)
        each |= {"icc": quality["icc"][labels].min(skipna=False), "poor": False}
        each_dialogue = beside(tally, np.arange(len(above)), each)
        summaries = pd.DataFrame(rows).assign(ratio=name)
        if by is not None:
            summaries[free(str(by.name), each)] = summaries.pop("value").fillna(ALL)
        table = pd.concat([summaries, each_dialogue])[each_dialogue.columns]
        ids = table.columns.difference(list(each))
        table[ids] = table[ids].astype(object).fillna(ALL)
        parts.append(table.assign(poor=quality["poor"][labels].any()))
    return pd.concat(parts, ignore_index=True).round(4)


def _labels_by_name(labelling: Labelling) -> dict[str, dict[int, str]]:
    """For each way to name a label: the columns that it may mean, and how it is spelled."""
    named: dict[str, dict[int, str]] = defaultdict(dict)
    for column, label in enumerate(labelling.labels):
        in_full = f"{labelling.schema.groups[labelling.group_of[column]].name}={label}"
        named[caseless(in_full)][column] = in_full
        parent = labelling.parent[column]
        if parent < 0 or labelling.labels[parent] != label:  # else the name means the parent
            named[caseless(label)][column] = label
    return named


def _bracketed(terms: dict[int, str]) -> str:
    side = "+".join(terms.values())
    return f"({side})" if len(terms) > 1 or "/" in side else side


def _is_balanced(text: str) -> bool:
    return text.count("(") == text.count(")")


def _groups(whole: Evidence, is_share: bool, by: pd.Series) -> list[dict]:
    """Two groups have one difference, which is on the first one's row."""
    rows, group = [], by.cat.codes.to_numpy()
    estimates = estimator.estimates(whole, group)
    for code, value in enumerate(by.cat.categories):
        totals = estimates[code], estimates.sum(axis=0) - estimates[code]
        own, rest = (
            _interval(whole.of(np.flatnonzero(x)), is_share, across_dialogues=True)
            for x in (group == code, group != code)
        )
        row = {"level": "group", "value": value, **_figures(totals[0], is_share, own)}
        others = _figures(totals[1], is_share, rest)["estimate"]
        gap = own.minus(rest).around(row["estimate"] - others)
        figures = [np.nan] * 3 if len(estimates) == 2 and code else [gap.value, gap.low, gap.high]
        rows.append(row | dict(zip(DIFFERENCES, map(float, figures), strict=True)))
    return rows


def _interval(evidence: Evidence, is_share: bool, across_dialogues: bool) -> CountInterval:
    found = estimator.product(evidence, (1, -1), across_dialogues)
    figures = np.concatenate([found.value, found.low, found.high])
    value, low, high = figures / (1 + figures) if is_share else figures
    uncoded = evidence.now.uncoded.sum()
    coded_share = 1 - uncoded / max(evidence.rows.sum(), 1)
    if uncoded and (evidence.now.unchecked.sum(axis=0) * coded_share < FEWEST).any():
        low = high = np.nan
    return CountInterval(value, low, high, found.freedom)


def _sides(totals: np.ndarray, is_share: bool) -> tuple[np.ndarray, np.ndarray]:
    """The numerator and the denominator, from the two totals that were estimated."""
    return totals[0], totals[1] + is_share * totals[0]


def _figures(totals: np.ndarray, is_share: bool, found: CountInterval) -> dict:
    above, below = _sides(totals, is_share)
    figures = above, below, found.around(ratio(above, below)).value, found.low, found.high
    return dict(zip(FIGURES, map(float, figures), strict=True))
