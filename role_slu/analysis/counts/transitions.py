"""Which label follows which. A pair is two consecutive utterances of a dialogue.

For a label A on the first utterance and a label B on the second, the pairs fall in the four cells
of a two-by-two table: both, only A, only B, and neither. The odds ratio comes from those cells.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import Evidence, Sums
from role_slu.analysis.counts.sample import Sample, without_empty_draws
from role_slu.analysis.counts.tally import Tally, named
from role_slu.analysis.labelling import dense
from role_slu.scoring.metrics import ratio

FEWEST_EXPECTED = 5  # labelled pairs in each of the four cells, for a confidence interval
ODDS_RATIO = (1, -1, -1, 1)  # the power of each cell
BLOCK = 50_000  # pairs that are summed at a time
KEYS = ["who", "label", "who_next", "label_next"]


def dialogue_transitions_table(tally: Tally, quality: pd.DataFrame) -> pd.DataFrame:
    """Returns the raw count of each pair of labels in each dialogue, which no sample corrects."""
    table = _raw_pairs(tally, tally.utterances["speaker"].to_numpy())
    columns = _raw_columns(tally, table, tally.speakers["name"]) | {"poor": _poor(table, quality)}
    return tally.with_ids(tally.speakers["dialogue"].to_numpy()[table["who"]], columns)


def transitions_table(sample: Sample, quality: pd.DataFrame) -> pd.DataFrame:
    """Returns the estimated count and the odds ratio of each pair of roles and labels.

    The odds ratio compares the second label's odds after the first label with its odds after the
    same role's other utterances. Where too few pairs are labelled, the figures come from the
    model's probabilities alone, and have no confidence interval.
    """
    tally = sample.tally
    figures = [_figures(sample, pairs) for pairs in _kinds_of_pair(tally)]
    empty = pd.DataFrame(columns=[*KEYS, "estimate", "expected", "odds_ratio", "low", "high"])
    table = _raw_pairs(tally, tally.role).merge(pd.concat(figures or [empty]), "outer", KEYS)
    table = table.astype(dict.fromkeys(KEYS, int)).fillna({"tagged": 0})
    table["estimate"] = table["estimate"].fillna(table["tagged"])  # where a row has no label
    table = table[(table["tagged"] > 0) | (table["estimate"] >= 0.5)]
    table = table.sort_values(["tagged", "estimate"], ascending=False, kind="stable")
    columns = _raw_columns(tally, table, tally.roles)
    columns |= {x: table[x].to_numpy(float).round(2) for x in ("estimate", "expected")}
    columns |= {x: table[x].to_numpy(float).round(4) for x in ("odds_ratio", "low", "high")}
    return pd.DataFrame(columns | {"poor": _poor(table, quality)}).fillna({"share": 0})


@dataclass(frozen=True)
class _Pairs:
    """The pairs in which one role follows another, with one label group for each of the two."""

    tally: Tally
    firsts: np.ndarray  # each pair's first utterance
    roles: tuple[int, int]
    groups: tuple[int, int]

    def sides(self, values: Any, firsts: np.ndarray) -> list[np.ndarray]:
        """Takes [utterances, labels], and returns the values of the first and the second rows."""
        columns = map(self.tally.columns_of, self.groups)
        return [dense(values[firsts + offset][:, own]) for offset, own in enumerate(columns)]

    def are_labelled(self, firsts: np.ndarray) -> np.ndarray:
        """Returns whether an annotator labelled both utterances of each of these pairs."""
        labelled = self.tally.labelled
        return labelled[firsts, self.groups[0]] & labelled[firsts + 1, self.groups[1]]


def _tiers(tally: Tally) -> np.ndarray:
    """Returns the tiers of each label, and lastly of no label, as bits.

    A label that has a parent is in the fine tier, a parent is in the broad one, and any other is in
    both. Two labels form a pair only if they share a tier.
    """
    fine, broad = 1, 2
    tiers = np.select([tally.parent >= 0, tally.is_parent], [fine, broad], fine | broad)
    return np.append(tiers, fine | broad)


def _kinds_of_pair(tally: Tally) -> Iterator[_Pairs]:
    firsts = np.flatnonzero(np.diff(tally.dialogue) == 0)
    tiers = _tiers(tally)[np.unique(tally.group_of, return_index=True)[1]]  # of each label group
    for roles, own in pd.Series(firsts).groupby([tally.role[firsts], tally.role[firsts + 1]]):
        first = own.iloc[0]  # a role always has the same label groups
        for group in np.flatnonzero(tally.uses[first]):
            for next_group in np.flatnonzero(tally.uses[first + 1] & (tiers & tiers[group] > 0)):
                yield _Pairs(tally, own.to_numpy(), roles, (int(group), int(next_group)))


def _figures(sample: Sample, pairs: _Pairs) -> pd.DataFrame:
    """Estimates the count and the odds ratio of every two labels in these pairs."""
    size = len(pairs.firsts)
    labelled, predicted, _ = now = _cells(pairs, np.zeros(len(sample.later)))
    cells = labelled + predicted  # [4, labels, next labels]
    odds_ratio = ratio(cells[0] * cells[3], cells[1] * cells[2])
    low, high = np.full((2, *odds_ratio.shape), np.nan)

    # The model's margins decide which pairs are common enough, so that luck in the sample doesn't.
    margins = np.minimum(cells[0] + cells[1], cells[2] + cells[3])
    next_margins = np.minimum(cells[0] + cells[2], cells[1] + cells[3])
    smallest_cell = margins * next_margins / size
    common = smallest_cell * pairs.are_labelled(pairs.firsts).mean() >= FEWEST_EXPECTED
    if common.any():
        then = _cells(pairs, sample.later) if sample.later.any() else now
        at_present, at_draw = [
            Sums(np.array([unlabelled]), x[:, common].reshape(1, -1), y[:, common].reshape(1, -1))
            for x, y, unlabelled in (now, then)
        ]
        drawn, skipped, truth, scores = _drawn_pairs(sample, pairs, common)
        evidence = Evidence(np.array([size]), at_present, at_draw, drawn, skipped, truth, scores)
        evidence = estimator.fitted(evidence, ODDS_RATIO)
        found = estimator.product(evidence, ODDS_RATIO, chance=True)
        odds_ratio[common], low[common], high[common] = found.value, found.low, found.high
        cells[:, common] = estimator.totals(evidence).value.reshape(4, -1)

    label, next_label = np.meshgrid(*map(sample.tally.columns_of, pairs.groups), indexing="ij")
    expected = (cells[0] + cells[1]) * (cells[0] + cells[2]) / size
    table = {"label": label, "label_next": next_label, "estimate": cells[0], "expected": expected}
    table |= {"odds_ratio": odds_ratio, "low": low, "high": high}
    kept = {name: values[(cells[0] > 0) | common] for name, values in table.items()}
    return pd.DataFrame(kept).assign(who=pairs.roles[0], who_next=pairs.roles[1])


def _drawn_pairs(sample: Sample, pairs: _Pairs, wanted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Returns the fields `drawn`, `skipped`, `truth` and `scores` of `Evidence`.

    A pair is in the sample if both its utterances are in one run. `wanted` is bool [labels, next
    labels], and the counts are the four cells of those labels.
    """
    drawn, following = sample.drawn[:-1], sample.drawn[1:]
    in_run = (following["utterance"] == drawn["utterance"] + 1) & (following["run"] == drawn["run"])
    drawn = drawn[in_run & np.isin(drawn["utterance"], pairs.firsts)]
    drawn = without_empty_draws(drawn, pairs.are_labelled(drawn["utterance"]))
    drawn["dialogue"] = 0
    label, next_label = np.nonzero(wanted)

    def cells_of(values: Any) -> np.ndarray:
        first, second = pairs.sides(values, drawn["utterance"])
        a, b = first[:, label], second[:, next_label]
        return np.hstack([a * b, a * (1 - b), (1 - a) * b, (1 - a) * (1 - b)])

    skipped = ~pairs.are_labelled(drawn["utterance"])
    scores = cells_of(sample.tally.scores)
    return drawn, skipped, np.where(skipped[:, None], scores, cells_of(sample.tally.truth)), scores


def _cells(pairs: _Pairs, later: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Returns the four cells of the labelled pairs, those of the others, and the others' number.

    An unlabelled utterance counts by the model's probabilities. So does a labelled one, by the
    share that `later` gives it, as in `Sample.later`.
    """
    tally = pairs.tally
    labelled, predicted = np.zeros((2, 4, *(len(tally.columns_of(x)) for x in pairs.groups)))
    unlabelled = 0.0
    for firsts in np.split(pairs.firsts, range(BLOCK, len(pairs.firsts), BLOCK)):
        truth, scores = pairs.sides(tally.truth, firsts), pairs.sides(tally.scores, firsts)
        known = [
            np.where(tally.labelled[firsts + offset, group], 1 - later[firsts + offset], 0)[:, None]
            for offset, group in enumerate(pairs.groups)
        ]
        mixed = [k * y + (1 - k) * p for k, y, p in zip(known, truth, scores, strict=True)]
        both_known = np.minimum(known[0], known[1])
        labelled += _weighted_cells(truth[0], truth[1], both_known)
        predicted += _weighted_cells(mixed[0], mixed[1], 1 - both_known)
        unlabelled += (1 - both_known).sum()
    return labelled, predicted, unlabelled


def _weighted_cells(one: np.ndarray, other: np.ndarray, weight: np.ndarray) -> np.ndarray:
    both, first, second = (weight * one).T @ other, one.T @ weight, weight.T @ other
    return np.maximum([both, first - both, second - both, weight.sum() - first - second + both], 0)


def _raw_pairs(tally: Tally, who: np.ndarray) -> pd.DataFrame:
    """Counts each pair of assigned labels, by `who` said each of the two utterances.

    `followed` counts the utterances that have the first label and don't end their dialogue.
    """
    row, label = tally.assigned.nonzero()
    without_label = np.flatnonzero(np.diff(tally.assigned.indptr) == 0)
    row = np.append(row, without_label)
    label = np.append(label, np.full(len(without_label), len(tally.labels)))
    said = pd.DataFrame({"row": row, "who": who[row], "label": label})
    firsts = said[np.append(np.diff(tally.dialogue) == 0, False)[row]]
    pairs = firsts.assign(row=firsts["row"] + 1).merge(said, on="row", suffixes=("", "_next"))
    tiers = _tiers(tally)
    pairs = pairs[tiers[pairs["label"]] & tiers[pairs["label_next"]] > 0]
    followed = firsts.groupby(["who", "label"]).size().rename("followed")
    return pairs.groupby(KEYS).size().reset_index(name="tagged").join(followed, ["who", "label"])


def _raw_columns(tally: Tally, table: pd.DataFrame, names: Any) -> dict:
    """Returns the columns that both tables start with. `names` has a name for each `who`."""
    return {
        "from_role": named(names, table["who"].to_numpy()),
        **tally.label_columns(table["label"].to_numpy(), "from_"),
        "to_role": named(names, table["who_next"].to_numpy()),
        **tally.label_columns(table["label_next"].to_numpy(), "to_"),
        "tagged": table["tagged"].to_numpy(int),
        "share": ratio(table["tagged"], table["followed"]).round(4),
    }


def _poor(table: pd.DataFrame, quality: pd.DataFrame) -> np.ndarray:
    poor = np.append(quality["poor"], False)  # the last is for no label
    return poor[table["label"]] | poor[table["label_next"]]
