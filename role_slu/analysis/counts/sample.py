"""Which coded rows are a random sample of the uncoded ones, and what they show of a count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts.estimator import Evidence
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import ratio, sum_by

MOST_SKIPPED = 0.1  # of a draw's rows, up to where the coder stopped
COLUMNS = {"draw": int, "run": int, "chance": float, "skipped": float}


@dataclass(frozen=True)
class Sample:
    """Rows that were coded for any other reason count as themselves, and stand for no others."""

    tally: Tally
    # A record for each coded utterance, in their order: `utterance`, `dialogue`, `draw`, `run`, its
    # `chance` of being coded, and the share of its draw that was `skipped`.
    drawn: np.ndarray
    notes: list[str]  # why a draw is no evidence

    @classmethod
    def of(cls, tally: Tally, coded_at_random: bool = False) -> "Sample":
        found = [_workbook_draw(tally, rows) for _, rows in tally.drawn.groupby("draw", sort=False)]
        if coded_at_random:
            found.append(_own_rows(tally))
        notes = [x for x in found if isinstance(x, str)]
        draws = [x for x in found if not isinstance(x, str)]
        drawn = pd.concat(
            [pd.DataFrame(columns=list(COLUMNS)), *(x.assign(draw=n) for n, x in enumerate(draws))]
        ).astype(COLUMNS)
        drawn["run"] = drawn.groupby(["draw", "run"]).ngroup()
        drawn = drawn.assign(utterance=drawn.index.astype(int)).sort_values("utterance")
        drawn["dialogue"] = tally.dialogue[drawn["utterance"]]
        return cls(tally, np.asarray(drawn.to_records(index=False)), notes)

    def weights(self) -> np.ndarray:
        """For each utterance, how many it stands for, over the sample's mean; 0 if not drawn."""
        weights = np.zeros(len(self.tally.dialogue))
        for draw in np.unique(self.drawn["draw"]):
            own = self.drawn[self.drawn["draw"] == draw]
            weights[own["utterance"]] = 1 / own["chance"] / np.mean(1 / own["chance"])
        return weights

    def evidence(self, sums: sparse.csr_array, rows: np.ndarray | bool = True) -> Evidence:
        """For K counts, over the `rows` that can have their labels.

        Args:
            sums: [labels, K], with a 1 where a count takes in a label.
            rows: Whether to count each utterance.
        """
        tally, size = self.tally, len(self.tally.dialogues)
        groups = np.unique(tally.group_of[sums.nonzero()[0]])
        uses = tally.uses[:, groups]
        counted = uses.any(axis=1) & rows
        coded = counted & (tally.coded[:, groups] | ~uses).all(axis=1)
        uncoded = np.flatnonzero(counted & ~coded)
        drawn = self.drawn[coded[self.drawn["utterance"]]]
        return Evidence(
            rows=np.bincount(tally.dialogue[counted], minlength=size),
            uncoded=np.bincount(tally.dialogue[uncoded], minlength=size),
            coded=sum_by(tally.dialogue, tally.truth, size, np.flatnonzero(coded)) @ sums,
            predicted=sum_by(tally.dialogue, tally.scores, size, uncoded) @ sums,
            drawn=drawn,
            truth=(tally.truth[drawn["utterance"]] @ sums).toarray(),
            scores=tally.scores[drawn["utterance"]] @ sums,
        )


def _workbook_draw(tally: Tally, rows: pd.DataFrame) -> pd.DataFrame | str:
    """The coded rows of one `review --random`, or else why they are no evidence."""
    coded = tally.coded[rows.index] & rows[["answered"]].to_numpy(bool)
    asked = tally.uses[rows.index]
    done = coded.any(axis=1)
    if not done.any():
        return f"None of the {len(rows):,} rows of a random draw is coded yet."
    name = f"The {done.sum():,} coded rows of a random draw are counted, but are no evidence"
    if tally.utterances["trained"].to_numpy()[rows.index[done]].mean() > 0.5:
        return f"{name}: the model was trained on them. Draw others, or use the earlier model."
    uncoded = (tally.uses & ~tally.coded).any(axis=1)
    if uncoded.sum() + (~uncoded[rows.index]).sum() > rows["uncoded_rows"].max():
        return (
            f"{name}: this table has uncoded rows that they were not drawn from. Give the files "
            "that `review` was given, or draw again."
        )
    # Runs come in random order, so a coder may stop at any point, but may not pass over rows.
    run = rows["run"].to_numpy()
    reached = done | ((run > run[done].min()) & (run < run[done].max()))
    begun = coded.any(axis=0)  # a label column that nobody filled simply has no sample
    gaps = (asked & ~coded & begun)[reached]
    deleted = max(np.ptp(rows["number"][reached]) + 1 - reached.sum(), 0)
    skipped = gaps.any(axis=1).sum() + deleted
    by_group = ratio(gaps.sum(axis=0) + deleted, asked[reached].sum(axis=0) + deleted)
    if (by_group[begun] > MOST_SKIPPED).any():
        return (
            f"{name}: the coder passed over or deleted {skipped:,} others, which may be unlike "
            "them. Give each of those its likeliest label."
        )
    share = skipped / (reached.sum() + deleted)
    found = rows.assign(chance=rows["chance"] * done.mean(), skipped=share)
    return found.loc[done, ["run", "chance", "skipped"]]


def _own_rows(tally: Tally) -> pd.DataFrame | str:
    """The table's own coded rows, or else why they are no evidence.

    A run is consecutive ones, or a dialogue that is mostly coded.
    """
    said, codable = tally.utterances, tally.uses.any(axis=1)
    coded = tally.coded.any(axis=1)
    own = coded & ~said["picked"].to_numpy() & ~said["trained"].to_numpy()
    own[tally.drawn.index] = False
    used = np.flatnonzero(tally.truth[own].sum(axis=0))
    on_every_row = len(used) == 1 and tally.truth[own].sum() == own.sum()
    if on_every_row and tally.scores[codable, used[0]].mean() < 0.5:
        return (
            f"Every coded row is {tally.labels[used[0]]!r}, so they were not drawn at random, and "
            "are no evidence. If the other rows of those dialogues have no label, give "
            "--empty-labels none."
        )
    mostly = 2 * np.bincount(tally.dialogue, own) > np.bincount(tally.dialogue, codable)
    breaks = (np.diff(tally.dialogue, prepend=-1) != 0) | (codable & ~own & ~mostly[tally.dialogue])
    chance = own.sum() / max(own.sum() + (codable & ~coded).sum(), 1)
    rows = {"run": np.cumsum(breaks)[own], "chance": chance, "skipped": 0.0}
    return pd.DataFrame(rows, np.flatnonzero(own))
