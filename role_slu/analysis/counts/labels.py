"""Each label's count: in all, in each group of dialogues, and for each speaker of each dialogue."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import CountInterval, Evidence
from role_slu.analysis.counts.naming import beside, free, label_columns, named
from role_slu.analysis.counts.sample import Sample
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import ratio, sum_by
from role_slu.analysis.model_agreement import ALL

NAMES = dict.fromkeys(["role", "group", "label"], str)


def totals_table(sample: Sample, quality: pd.DataFrame) -> pd.DataFrame:
    """`quality` has a row for each label, from `label_quality`."""
    tally, parts = sample.tally, []
    role_of = tally.utterances["role"].to_numpy()
    by_role = sum_by(role_of, tally.tags, len(tally.roles))
    for role, labels, evidence in _by_role(sample, with_all=True):
        (estimate,) = estimator.estimates(evidence, np.zeros(len(tally.dialogues), int))
        found, rows = estimator.counts(evidence).around(estimate), evidence.rows.sum()
        tagged = by_role.sum(axis=0) if role is None else by_role[role]
        figures = {
            "role": ALL if role is None else tally.roles[role],
            **label_columns(tally, labels),
            "rows": rows,
            "coded_rows": rows - round(evidence.now.uncoded.sum()),
            "sample_rows": evidence.sample_rows,
            "tagged": tagged[labels].astype(int),
            "estimate": found.value.round(2),
            "low": found.low.round(2),
            "high": found.high.round(2),
            **_columns("share", found.per(rows)),
            "worth": estimator.worth(evidence).round(2),
            "poor": quality["poor"].to_numpy()[labels],
        }
        parts.append(pd.DataFrame(figures))
    return pd.concat(parts, ignore_index=True).astype(NAMES)


def comparison_table(sample: Sample, quality: pd.DataFrame, by: pd.Series) -> pd.DataFrame:
    """Each group's shares, and their differences from those of all the other dialogues.

    Two groups have one difference, which is on the first one's rows.
    """
    tally, parts, group = sample.tally, [], by.cat.codes.to_numpy()
    members = by.groupby(group).indices
    cases = list(_by_role(sample, with_all=False))
    # Bonferroni's count. A parent of a single label has that label's figures.
    repeats = np.bincount(tally.parent[tally.parent >= 0], minlength=len(tally.labels)) == 1
    looked_at = sum(int((~repeats[labels]).sum()) for _, labels, _ in cases)
    looked_at = max(looked_at, 1) * (len(members) if len(members) > 2 else 1)
    for role, labels, whole in cases:
        estimates, names = estimator.estimates(whole, group), label_columns(tally, labels)
        for value, dialogues in members.items():
            own = whole.of(dialogues)
            if not (rows := own.rows.sum()):
                continue
            share = _share(own)
            gap = strict = share  # where it has no bounds, neither has the difference
            others = ratio(estimates.sum(axis=0) - estimates[value], whole.rows.sum() - rows)
            if not np.isnan(share.low).all():
                rest = _share(whole.of(np.flatnonzero(group != value)))
                gap, strict = share.minus(rest), share.minus(rest, 1 - 0.05 / looked_at)
                others = rest.around(others).value
            share = share.around(estimates[value] / rows)
            gap = gap.around(share.value - others)
            if len(members) == 2 and value == 1:
                gap = strict = CountInterval(*np.full((3, len(labels)), np.nan))
            figures = {
                "role": tally.roles[role or 0],
                **names,
                "dialogues": np.count_nonzero(own.rows),
                "rows": rows,
                "sample_rows": own.sample_rows,
                "estimate": (share.value * rows).round(2),
                **_columns("share", share),
                **_columns("difference", gap),
                "clear": (strict.low > 0) | (strict.high < 0),
                "poor": quality["poor"].to_numpy()[labels],
            }
            parts.append(pd.DataFrame(figures, np.full(len(labels), value)))
    table = pd.concat(parts).sort_index(kind="stable").astype(NAMES)
    table.insert(0, free(str(by.name), table), by.cat.categories[table.index].astype(str))
    return table.reset_index(drop=True)


def counts_table(tally: Tally, quality: pd.DataFrame, speakers: range) -> pd.DataFrame:
    """The model's own sums. No sample can check one dialogue's, unless it is all coded."""
    size = len(speakers)
    owner = tally.utterances["speaker"].to_numpy() - speakers.start
    own = np.flatnonzero((owner >= 0) & (owner < size))
    owner, uncoded = owner[own], (tally.uses & ~tally.coded)[own]
    rows, open_rows = (sum_by(owner, x, size) for x in (tally.uses[own], uncoded))
    estimate = sum_by(owner, tally.truth[own], size)
    estimate += sum_by(owner, tally.scores[own] * uncoded[:, tally.group_of], size)

    by_group = np.argsort(tally.group_of, kind="stable")
    possible = tally.possible[tally.speakers["role"].to_numpy()[speakers.start : speakers.stop]]
    speaker, label = np.nonzero((possible & (rows[:, tally.group_of] > 0))[:, by_group])
    label = by_group[label]
    cells, estimate = (speaker, tally.group_of[label]), estimate[speaker, label]
    exact = np.where(open_rows[cells] == 0, estimate, np.nan)
    table = {
        "role": named(tally.speakers["name"], speaker + speakers.start),
        **label_columns(tally, label),
        "tagged": sum_by(owner, tally.tags[own], size)[speaker, label].astype(np.int32),
        "estimate": estimate.round(2),
        "low": exact,
        "high": exact,
        "share": ratio(estimate, rows[cells]).round(4),
        "icc": quality["icc"].to_numpy()[label],
        "poor": quality["poor"].to_numpy()[label],
    }
    return beside(tally, tally.speakers["dialogue"].to_numpy()[speaker + speakers.start], table)


def _by_role(sample: Sample, with_all: bool) -> Iterator[tuple[int | None, np.ndarray, Evidence]]:
    """For each role, or None for everyone, and each of its label groups: the labels that it can
    have, and their evidence."""
    tally = sample.tally
    role_of = tally.utterances["role"].to_numpy()
    roles: list[int | None] = [None] if with_all else []
    if not (with_all and tally.schema.people):
        roles += np.unique(role_of).tolist()
    each_label = sparse.eye_array(len(tally.labels), format="csr")
    for role in roles:
        for group in range(len(tally.schema.groups)):
            labels = tally.columns_of(group)
            labels = labels if role is None else labels[tally.possible[role, labels]]
            evidence = sample.evidence(each_label[:, labels], role is None or role_of == role)
            if evidence.rows.any():
                yield role, labels, estimator.fitted(evidence)


def _share(evidence: Evidence) -> CountInterval:
    return estimator.counts(evidence, across_dialogues=True).per(evidence.rows.sum())


def _columns(name: str, found: CountInterval) -> dict[str, np.ndarray]:
    bounds = {f"{name}_low": found.low.round(4), f"{name}_high": found.high.round(4)}
    return {name: found.value.round(4), **bounds}
