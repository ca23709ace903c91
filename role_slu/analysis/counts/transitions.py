"""Which label follows which. A pair is two consecutive rows of a dialogue."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import Evidence, Sums
from role_slu.analysis.counts.naming import beside, label_columns, named
from role_slu.analysis.counts.sample import Sample, begun
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import ratio

FEWEST = 5  # pairs that chance alone would give each of the four cells, among the coded ones
ODDS_RATIO = (1, -1, -1, 1)  # the power of each cell
BLOCK = 50_000  # pairs that are summed at a time


def dialogue_transitions_table(tally: Tally, quality: pd.DataFrame) -> pd.DataFrame:
    """Of the coders' labels and the model's tags, which no sample can check for one dialogue."""
    table = _tagged_pairs(tally, tally.utterances["speaker"].to_numpy())
    names = _names(tally, table, tally.speakers["name"])
    share = ratio(table["tagged"], table["followed"]).round(4)
    figures = {"tagged": table["tagged"].to_numpy(), "share": share, "poor": _poor(table, quality)}
    return beside(tally, tally.speakers["dialogue"].to_numpy()[table["who"]], names | figures)


def transitions_table(sample: Sample, quality: pd.DataFrame) -> pd.DataFrame:
    """For each pair of roles and of labels, the estimated count and its odds ratio.

    The odds ratio is of the second label after the first, against after the same role's other rows.
    Where too few pairs are coded, the figures are the model's own, and have no interval.
    """
    tally, keys = sample.tally, ["who", "label", "who_next", "label_next"]
    tagged = _tagged_pairs(tally, tally.utterances["role"].to_numpy())
    figures = [_figures(sample, pairs) for pairs in _kinds_of_pair(tally)]
    empty = pd.DataFrame(columns=[*keys, "estimate", "expected", "odds_ratio", "low", "high"])
    table = tagged.merge(pd.concat(figures) if figures else empty, "outer", keys)
    table = table.astype(dict.fromkeys(keys, int)).fillna({"tagged": 0})
    table["estimate"] = table["estimate"].fillna(table["tagged"])  # of rows with no label
    table = table[(table["tagged"] > 0) | (table["estimate"] >= 0.5)]
    table = table.sort_values(["tagged", "estimate"], ascending=False, kind="stable")
    return pd.DataFrame(
        {
            **_names(tally, table, tally.roles),
            "tagged": table["tagged"].to_numpy(int),
            "share": ratio(table["tagged"], table["followed"]).round(4),
            **{x: table[x].to_numpy(float).round(2) for x in ("estimate", "expected")},
            **{x: table[x].to_numpy(float).round(4) for x in ("odds_ratio", "low", "high")},
            "poor": _poor(table, quality),
        }
    ).fillna({"share": 0})


@dataclass(frozen=True)
class _Pairs:
    """The pairs of one role and then another, with one label group for each of their rows."""

    firsts: np.ndarray  # each pair's first utterance
    roles: tuple[int, int]
    groups: tuple[int, int]


def _tiers(tally: Tally) -> np.ndarray:
    """The tiers of each label, and lastly of no label. A pair's labels must share one."""
    fine, broad = 1, 2
    tiers = np.select([tally.parent >= 0, tally.is_parent], [fine, broad], fine | broad)
    return np.append(tiers, fine | broad)


def _kinds_of_pair(tally: Tally) -> Iterator[_Pairs]:
    role = tally.utterances["role"].to_numpy()
    firsts = np.flatnonzero(np.diff(tally.dialogue) == 0)
    kinds = pd.Series(firsts).groupby([role[firsts], role[firsts + 1]])
    tiers = _tiers(tally)[np.unique(tally.group_of, return_index=True)[1]]  # of each group
    for roles, own in kinds:
        first = own.iloc[0]  # a role always has the same label groups
        for group in np.flatnonzero(tally.uses[first]):
            for next_group in np.flatnonzero(tally.uses[first + 1] & (tiers & tiers[group] > 0)):
                yield _Pairs(own.to_numpy(), roles, (int(group), int(next_group)))


def _figures(sample: Sample, pairs: _Pairs) -> pd.DataFrame:
    tally, firsts = sample.tally, pairs.firsts
    is_coded = tally.coded[firsts, pairs.groups[0]] & tally.coded[firsts + 1, pairs.groups[1]]
    coded, predicted, _ = now = _cells(tally, pairs, np.zeros(len(tally.dialogue)))
    cells = coded + predicted  # [4, labels, next labels]
    low, high, odds_ratio = np.full((3, *cells.shape[1:]), np.nan)
    odds_ratio[:] = ratio(cells[0] * cells[3], cells[1] * cells[2])

    # The model's margins say which pairs are common enough, so that luck in the sample doesn't.
    margins = np.stack([cells[0] + cells[1], cells[2] + cells[3]]).min(axis=0)
    next_margins = np.stack([cells[0] + cells[2], cells[1] + cells[3]]).min(axis=0)
    common = margins * next_margins / len(firsts) * is_coded.mean() >= FEWEST
    if common.any():
        then = _cells(tally, pairs, sample.later) if sample.later.any() else now
        at_present, at_draw = [
            Sums(np.array([uncoded]), x[:, common].reshape(1, -1), y[:, common].reshape(1, -1))
            for x, y, uncoded in (now, then)
        ]
        drawn, skipped, truth, scores = _drawn_pairs(sample, pairs, common)
        rows = np.array([len(firsts)])
        evidence = Evidence(rows, at_present, at_draw, drawn, skipped, truth, scores)
        evidence = estimator.fitted(evidence, ODDS_RATIO)
        found = estimator.product(evidence, ODDS_RATIO, chance=True)
        odds_ratio[common], low[common], high[common] = found.value, found.low, found.high
        cells[:, common] = estimator.totals(evidence).value.reshape(4, -1)

    label, next_label = np.meshgrid(*map(tally.columns_of, pairs.groups), indexing="ij")
    expected = (cells[0] + cells[1]) * (cells[0] + cells[2]) / len(firsts)
    table = {"label": label, "label_next": next_label, "estimate": cells[0], "expected": expected}
    table |= {"odds_ratio": odds_ratio, "low": low, "high": high}
    kept = (cells[0] > 0) | common
    return pd.DataFrame({name: x[kept] for name, x in table.items()}).assign(
        who=pairs.roles[0], who_next=pairs.roles[1]
    )


def _drawn_pairs(sample: Sample, pairs: _Pairs, wanted: np.ndarray) -> tuple[np.ndarray, ...]:
    """`Evidence`'s drawn, skipped, truth and scores, for the `wanted` [labels, next labels]."""
    tally, drawn, following = sample.tally, sample.drawn[:-1], sample.drawn[1:]
    in_run = (following["utterance"] == drawn["utterance"] + 1) & (following["run"] == drawn["run"])
    drawn = drawn[in_run & np.isin(drawn["utterance"], pairs.firsts)]
    drawn["dialogue"] = 0

    def is_coded(firsts: np.ndarray) -> np.ndarray:
        return tally.coded[firsts, pairs.groups[0]] & tally.coded[firsts + 1, pairs.groups[1]]

    def cells_of(values: np.ndarray) -> np.ndarray:
        first = _rows(values, drawn["utterance"], tally, pairs.groups[0])
        second = _rows(values, drawn["utterance"] + 1, tally, pairs.groups[1])
        return _split(first, second, *np.nonzero(wanted))

    drawn = begun(drawn, is_coded(drawn["utterance"]))
    skipped, scores = ~is_coded(drawn["utterance"]), cells_of(tally.scores)
    return drawn, skipped, np.where(skipped[:, None], scores, cells_of(tally.truth)), scores


def _cells(tally: Tally, pairs: _Pairs, later: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The four cells of the coded pairs, those of the other pairs, and the others' number.

    For each two labels, the cells count the pairs that have both, the first, the second and
    neither. A row counts by its probabilities so far as it is uncoded, or was coded `later`.
    """
    sizes = [len(tally.columns_of(group)) for group in pairs.groups]
    coded, predicted = np.zeros((2, 4, *sizes))
    uncoded = 0.0
    for start in range(0, len(pairs.firsts), BLOCK):
        known, truth, values = [], [], []
        for offset, group in enumerate(pairs.groups):
            rows = pairs.firsts[start : start + BLOCK] + offset
            known.append((tally.coded[rows, group] * (1 - later[rows]))[:, None])
            truth.append(_rows(tally.truth, rows, tally, group))
            scores = _rows(tally.scores, rows, tally, group)
            values.append(known[-1] * truth[-1] + (1 - known[-1]) * scores)
        both_known = np.minimum(known[0], known[1])
        coded += _weighted_cells(truth[0], truth[1], both_known)
        predicted += _weighted_cells(values[0], values[1], 1 - both_known)
        uncoded += (1 - both_known).sum()
    return coded, predicted, uncoded


def _weighted_cells(one: np.ndarray, other: np.ndarray, weight: np.ndarray) -> np.ndarray:
    both, first, second = (weight * one).T @ other, one.T @ weight, weight.T @ other
    return np.maximum([both, first - both, second - both, weight.sum() - first - second + both], 0)


def _rows(values: np.ndarray, rows: np.ndarray, tally: Tally, group: int) -> np.ndarray:
    own = values[rows][:, tally.columns_of(group)]
    return (own.toarray() if sparse.issparse(own) else own).astype(float)


def _split(first: np.ndarray, second: np.ndarray, one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The four cells of each pair, for the labels `one` and `other`: [pairs, 4 * len(one)]."""
    x, y = first[:, one], second[:, other]
    return np.hstack([x * y, x * (1 - y), (1 - x) * y, (1 - x) * (1 - y)])


def _tagged_pairs(tally: Tally, who: np.ndarray) -> pd.DataFrame:
    """Counts pairs of tags, and the first tag's rows that anything follows."""
    row, label = tally.tags.nonzero()
    bare = np.flatnonzero(np.diff(tally.tags.indptr) == 0)
    row, label = np.append(row, bare), np.append(label, np.full(len(bare), len(tally.labels)))
    tags = pd.DataFrame({"row": row, "who": who[row], "label": label})
    firsts = tags[np.append(np.diff(tally.dialogue) == 0, False)[row]]
    pairs = firsts.assign(row=firsts["row"] + 1).merge(tags, on="row", suffixes=("", "_next"))
    tiers = _tiers(tally)
    pairs = pairs[tiers[pairs["label"]] & tiers[pairs["label_next"]] > 0]
    counts = pairs.groupby(["who", "label", "who_next", "label_next"]).size().rename("tagged")
    followed = firsts.groupby(["who", "label"]).size().rename("followed")
    return counts.reset_index().join(followed, ["who", "label"])


def _names(tally: Tally, table: pd.DataFrame, whos: object) -> dict:
    return {
        "from_role": named(whos, table["who"].to_numpy()),
        **label_columns(tally, table["label"].to_numpy(), "from_"),
        "to_role": named(whos, table["who_next"].to_numpy()),
        **label_columns(tally, table["label_next"].to_numpy(), "to_"),
    }


def _poor(table: pd.DataFrame, quality: pd.DataFrame) -> np.ndarray:
    poor = np.append(quality["poor"], False)
    return poor[table["label"]] | poor[table["label_next"]]
