"""Each label's count: in all, in each group of dialogues, and for each speaker of each dialogue.

`quality` is `Findings.quality`, which has the `icc` of each label and whether it is `poor`.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import CountInterval, Evidence
from role_slu.analysis.counts.sample import Sample
from role_slu.analysis.counts.tally import Tally, named, unused_name
from role_slu.analysis.labelling import sum_by
from role_slu.analysis.reliability import ALL
from role_slu.scoring.metrics import ratio

NAMES = dict.fromkeys(["role", "group", "label"], str)
SIGNIFICANCE = 0.05  # for all the differences of one comparison together


def totals_table(sample: Sample, quality: pd.DataFrame) -> pd.DataFrame:
    """Returns each label's total: for all roles together, and then for each role."""
    tally = sample.tally
    roles = [] if tally.schema.people else np.unique(tally.role).tolist()
    by_role = sum_by(tally.role, tally.assigned, len(tally.roles))
    parts = []
    for role in (None, *roles):
        raw = by_role.sum(axis=0) if role is None else by_role[role]
        for labels, evidence in _label_groups(sample, role):
            (estimate,) = estimator.estimates(evidence, np.zeros(len(tally.dialogues), int))
            found = estimator.counts(evidence).around(estimate)
            rows = evidence.rows.sum()
            figures = {
                "role": ALL if role is None else tally.roles[role],
                **tally.label_columns(labels),
                "rows": rows,
                "coded_rows": rows - round(evidence.now.unlabelled.sum()),
                "sample_rows": evidence.sample_rows,
                "tagged": raw[labels].astype(int),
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
    """Returns each group's shares, and their differences from those of all the other dialogues.

    Two groups have only one difference, which is on the first group's rows. The table's
    `attrs["tests"]` is the number of comparisons that the column `clear` is corrected for.
    """
    tally = sample.tally
    group = by.cat.codes.to_numpy()
    members = by.groupby(group).indices
    roles = np.unique(tally.role).tolist()
    cases = [(role, *case) for role in roles for case in _label_groups(sample, role)]
    # Bonferroni's correction counts a parent with only one label, and that label, as one test.
    repeats = np.bincount(tally.parent[tally.parent >= 0], minlength=len(tally.labels)) == 1
    tests = max(sum(int((~repeats[labels]).sum()) for _, labels, _ in cases), 1)
    if len(members) > 2:
        tests *= len(members)
    parts = []
    for role, labels, whole in cases:
        estimates = estimator.estimates(whole, group)
        names = tally.label_columns(labels)
        for value, dialogues in members.items():
            own = whole.of(dialogues)
            if not (rows := own.rows.sum()):
                continue
            share = _share(own)
            gap = strict = share  # if the share has no bounds, neither has its difference
            others = ratio(estimates.sum(axis=0) - estimates[value], whole.rows.sum() - rows)
            if not np.isnan(share.low).all():
                rest = _share(whole.of(np.flatnonzero(group != value)))
                gap, strict = share.minus(rest), share.minus(rest, 1 - SIGNIFICANCE / tests)
                others = rest.around(others).value
            share = share.around(estimates[value] / rows)
            gap = gap.around(share.value - others)
            if len(members) == 2 and value == 1:
                gap = strict = CountInterval(*np.full((3, len(labels)), np.nan))
            figures = {
                "role": tally.roles[role],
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
    table.insert(0, unused_name(by.name, table), by.cat.categories[table.index].astype(str))
    table.attrs["tests"] = tests
    return table.reset_index(drop=True)


def counts_table(tally: Tally, quality: pd.DataFrame, speakers: range) -> pd.DataFrame:
    """Returns each label's count for these rows of `tally.speakers`.

    A sample can't correct one dialogue's count. So it is the annotators' count plus the model's
    probabilities, and it has bounds only where every row is labelled, which makes it exact.
    """
    who = tally.speakers.iloc[speakers.start : speakers.stop]
    owner = tally.utterances["speaker"].to_numpy() - speakers.start
    own = np.flatnonzero((owner >= 0) & (owner < len(who)))

    def by_speaker(values: np.ndarray) -> np.ndarray:
        return sum_by(owner[own], values, len(who))

    unlabelled = tally.unlabelled[own]
    rows = by_speaker(tally.uses[own])[:, tally.group_of]
    predicted = np.where(unlabelled[:, tally.group_of], tally.scores[own], 0)
    estimate = by_speaker(tally.truth[own]) + by_speaker(predicted)
    exact = np.where(by_speaker(unlabelled)[:, tally.group_of] == 0, estimate, np.nan)

    by_group = np.argsort(tally.group_of, kind="stable")
    speaker, place = np.nonzero((tally.possible[who["role"]] & (rows > 0))[:, by_group])
    label = by_group[place]
    table = {
        "role": named(tally.speakers["name"], speaker + speakers.start),
        **tally.label_columns(label),
        "tagged": by_speaker(tally.assigned[own])[speaker, label].astype(np.int32),
        "estimate": estimate[speaker, label].round(2),
        "low": exact[speaker, label],
        "high": exact[speaker, label],
        "share": ratio(estimate, rows)[speaker, label].round(4),
        "icc": quality["icc"].to_numpy()[label],
        "poor": quality["poor"].to_numpy()[label],
    }
    return tally.with_ids(who["dialogue"].to_numpy()[speaker], table)


def _label_groups(sample: Sample, role: int | None) -> Iterator[tuple[np.ndarray, Evidence]]:
    """Yields the labels that a role can have in each label group, and the evidence on them.

    The role None means all roles together.
    """
    tally = sample.tally
    each_label = sparse.eye_array(len(tally.labels), format="csr")
    for group in range(len(tally.schema.groups)):
        labels = tally.columns_of(group)
        labels = labels if role is None else labels[tally.possible[role, labels]]
        evidence = sample.evidence(each_label[:, labels], role is None or tally.role == role)
        if evidence.rows.any():
            yield labels, estimator.fitted(evidence)


def _share(evidence: Evidence) -> CountInterval:
    return estimator.counts(evidence, across_dialogues=True).per(evidence.rows.sum())


def _columns(name: str, found: CountInterval) -> dict[str, np.ndarray]:
    bounds = {f"{name}_low": found.low.round(4), f"{name}_high": found.high.round(4)}
    return {name: found.value.round(4), **bounds}
