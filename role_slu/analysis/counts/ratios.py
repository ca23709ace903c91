"""Ratios of counts, such as reflections to questions."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.agreement.model import ALL
from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import Evidence, Interval
from role_slu.analysis.counts.naming import beside, free
from role_slu.analysis.counts.sample import Sample
from role_slu.analysis.labelling import Labelling, ratio
from role_slu.errors import InputError
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import caseless

FEWEST = 5  # of the sample's rows that each side must be expected to have, for an interval
FIGURES = ("numerator", "denominator", "estimate", "low", "high")
DIFFERENCES = ("difference", "difference_low", "difference_high")


def ratios_table(sample: Sample, quality: pd.DataFrame, ratios: Sequence[str]) -> pd.DataFrame:
    """For each ratio: a row for all dialogues, then one for each group, and for each dialogue."""
    tally, by, parts = sample.tally, sample.tally.grouping, []
    for name in ratios:
        sides = sides_of(name, tally)
        # A part of a whole is estimated as odds, of the part against the rest.
        is_share = bool((sides[:, 0] <= sides[:, 1]).all())
        sums = np.column_stack([sides[:, 0], sides[:, 1] - is_share * sides[:, 0]])
        whole, labels = sample.evidence(sparse.csr_array(sums)), sides.any(axis=1)
        rows = [{"level": "all", **_figures(whole, is_share, _ratio(whole, is_share, False))}]
        if by is not None:
            rows += _groups(whole, is_share, by)
        above, below = (whole.coded + whole.predicted).T
        below = below + is_share * above
        exact = np.where(whole.uncoded == 0, ratio(above, below), np.nan)
        figures = above, below, ratio(above, below), exact, exact
        each = {"ratio": name, "level": "dialogue", **dict(zip(FIGURES, figures, strict=True))}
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


def sides_of(text: str, labelling: Labelling) -> np.ndarray:
    """[labels, 2], with a 1 where the numerator or the denominator has a label."""
    columns = defaultdict(list)
    for column, label in enumerate(labelling.labels):
        group = labelling.schema.groups[labelling.group_of[column]].name
        columns[caseless(label)].append(column)
        columns[caseless(f"{group}={label}")].append(column)
    # A label may itself have a + or a / in its name, so the longest that fits is taken.
    label = "|".join(map(re.escape, sorted(columns, key=len, reverse=True)))
    term = rf"[\s(]*(?:{label})[\s)]*"
    side = rf"{term}(?:\+{term})*"
    if not (found := re.fullmatch(f"({side})/({side})", caseless(text))):
        raise InputError(
            f"The ratio {text!r} is not of the form 'a/b' or 'a+b/a+b+c', with labels for the "
            f"letters. The labels are {listing(labelling.labels, 30)}."
        )
    sides = np.zeros((len(labelling.labels), 2))
    for number, written in enumerate(found.groups()):
        for name in re.findall(rf"[\s(]*({label})[\s)]*(?:\+|$)", written):
            if len(columns[name]) > 1:
                raise InputError(
                    f"Several label columns have {name!r}. In the ratio, write COLUMN={name}."
                )
            sides[columns[name], number] = 1
    return sides


def _groups(whole: Evidence, is_share: bool, by: pd.Series) -> list[dict]:
    rows = []
    for code, dialogues in by.groupby(by.cat.codes).indices.items():
        own, rest = whole.of(dialogues), whole.of(np.delete(np.arange(len(by)), dialogues))
        found = _ratio(own, is_share, across_dialogues=True)
        gap = found.minus(_ratio(rest, is_share, across_dialogues=True))
        row = {"level": "group", "value": by.cat.categories[code], **_figures(own, is_share, found)}
        rows.append(
            row | dict(zip(DIFFERENCES, map(float, (gap.value, gap.low, gap.high)), strict=True))
        )
    return rows


def _ratio(evidence: Evidence, is_share: bool, across_dialogues: bool) -> Interval:
    found = estimator.product(evidence, (1, -1), across_dialogues)
    figures = np.concatenate([found.value, found.low, found.high])
    value, low, high = figures / (1 + figures) if is_share else figures
    coded_share = 1 - evidence.uncoded.sum() / max(evidence.rows.sum(), 1)
    if evidence.uncoded.any() and (evidence.unchecked * coded_share < FEWEST).any():
        low = high = np.nan
    if np.isnan(value):  # one side is nought, so it has no logarithm
        value = ratio(*_sides(evidence, is_share))
    return Interval(value, low, high, found.freedom)


def _sides(evidence: Evidence, is_share: bool) -> tuple[float, float]:
    above, below = estimator.totals(evidence).value
    return above, below + is_share * above


def _figures(evidence: Evidence, is_share: bool, found: Interval) -> dict:
    figures: tuple = (*_sides(evidence, is_share), found.value, found.low, found.high)
    return dict(zip(FIGURES, map(float, figures), strict=True))
