"""Which coded rows are a random sample of the uncoded ones, and what they show of a count."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts.estimator import Evidence, Sums
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import sum_by
from role_slu.analysis.review.random_sample import was_coded

MOST_MISSING = 2  # rows, which is about as many unseen errors as an interval allows for
COLUMNS = {"draw": int, "run": int, "chance": float}


@dataclass(frozen=True)
class Draw:
    """One random draw, as far as its coder got."""

    rows: pd.DataFrame  # by utterance: its `run`, and its `chance` of being reached
    later: np.ndarray  # bool [utterances]: coded since the draw, and not at random
    skipped: int = 0  # of `rows`
    by_review: bool = True  # or else the table's own rows, by --coded-at-random


@dataclass(frozen=True)
class Sample:
    """The rows that were coded at random, from which the model's errors are estimated."""

    tally: Tally
    draws: list[Draw]
    # A record for each row of each draw: `utterance`, `dialogue`, `draw`, `run` and `chance`.
    drawn: np.ndarray
    # For each utterance, the share of the sample that was drawn before a coder chose to code it.
    later: np.ndarray
    refusals: list[str]  # why other draws are no evidence

    @classmethod
    def of(cls, tally: Tally, coded_at_random: bool = False) -> "Sample":
        workbooks = (rows for _, rows in tally.drawn.groupby("draw", sort=False))
        found = [_workbook_draw(tally, rows, coded_at_random) for rows in workbooks]
        if coded_at_random:
            found.append(_own_rows(tally))
        refusals = [x for x in found if isinstance(x, str)]
        draws = [x for x in found if isinstance(x, Draw)]
        parts = (draw.rows.assign(draw=number) for number, draw in enumerate(draws))
        drawn = pd.concat([pd.DataFrame(columns=list(COLUMNS)), *parts]).astype(COLUMNS)
        drawn["run"] = drawn.groupby(["draw", "run"]).ngroup()
        drawn = drawn.assign(utterance=drawn.index.astype(int)).sort_values(["run", "utterance"])
        drawn["dialogue"] = tally.dialogue[drawn["utterance"]]
        later = np.zeros(len(tally.dialogue))
        for draw in draws:
            later += draw.later * len(draw.rows)
        records = np.asarray(drawn.to_records(index=False))
        return cls(tally, draws, records, later / max(len(drawn), 1), refusals)

    @property
    def answered(self) -> int:
        """How many rows of the sample are coded."""
        return int(self.tally.coded[np.unique(self.drawn["utterance"])].any(axis=1).sum())

    @property
    def skipped(self) -> int:
        """How many rows of the sample the coder passed over."""
        return sum(draw.skipped for draw in self.draws)

    def weights(self) -> np.ndarray:
        """For each utterance, how many it stands for, over the sample's mean; 0 if not drawn."""
        weights = np.zeros(len(self.tally.dialogue))
        for draw in self.draws:
            stands_for = 1 / draw.rows["chance"]
            weights[draw.rows.index] = stands_for / stands_for.mean()
        return weights

    def evidence(self, sums: sparse.csr_array, rows: np.ndarray | bool = True) -> Evidence:
        """For K counts, over the `rows` that can have their labels.

        Args:
            sums: [labels, K]: how many times each count takes in each label.
            rows: Whether to count each utterance.
        """
        tally, size = self.tally, len(self.tally.dialogues)
        groups = np.unique(tally.group_of[sums.nonzero()[0]])
        uses = tally.uses[:, groups]
        counted = np.asarray(uses.any(axis=1) & rows)
        coded = counted & np.asarray((tally.coded[:, groups] | ~uses).all(axis=1))

        def summed(known: np.ndarray) -> Sums:
            unknown = counted * 1.0 - known
            return Sums(
                uncoded=np.bincount(tally.dialogue, unknown, size),
                coded=sum_by(tally.dialogue, tally.truth, size, known) @ sums,
                predicted=sum_by(tally.dialogue, tally.scores, size, unknown) @ sums,
            )

        now = summed(coded)
        drawn = self.drawn[counted[self.drawn["utterance"]]]
        drawn = begun(drawn, coded[drawn["utterance"]])
        skipped = ~coded[drawn["utterance"]]
        truth = tally.truth[drawn["utterance"]].toarray() @ sums
        scores = tally.scores[drawn["utterance"]] @ sums
        return Evidence(
            rows=np.bincount(tally.dialogue[counted], minlength=size),
            now=now,
            at_draw=summed(coded * (1 - self.later)) if self.later.any() else now,
            drawn=drawn,
            skipped=skipped,
            truth=np.where(skipped[:, None], scores, truth),
            scores=scores,
            most=np.maximum((tally.truth @ sums).max(axis=0).toarray().ravel(), 1),
        )


def begun(drawn: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """Without the draws that have no `coded` record, as when a label column was left empty."""
    return drawn[np.isin(drawn["draw"], drawn["draw"][coded])]


def _workbook_draw(tally: Tally, rows: pd.DataFrame, coded_at_random: bool) -> Draw | str:
    """The rows of one `review --random` that the coder reached, or why they are no evidence."""
    done = tally.coded[rows.index].any(axis=1) & rows["answered"].to_numpy(bool)
    if not done.any():
        return f"None of the {len(rows):,} rows of a random draw is coded yet."
    name = f"The {done.sum():,} coded rows of a random draw are counted, but give no intervals"
    if tally.utterances["trained"].to_numpy()[rows.index[done]].mean() > 0.5:
        return f"{name}: the model was trained on them. Draw others, or use the earlier model."

    # Runs come in random order, so a coder may stop at any point, which skips nothing.
    reached = rows[rows["number"].between(rows["number"][done].min(), rows["number"][done].max())]
    if (deleted := np.ptp(reached["number"]) + 1 - len(reached)) > MOST_MISSING:
        return (
            f"{name}: {deleted:,} others were deleted from the workbook, and may be unlike them. "
            "The same `review` command writes those rows again. Code them, and give both workbooks."
        )
    if (later := _coded_later(tally, rows)) is None:
        return (
            f"{name}: the table has changed since, and it may have rows that they were not drawn "
            "from. Give the files as `review` was given them, or draw again."
        )
    later[reached.index] = False
    if coded_at_random:
        later &= ~is_own(tally)
    chance = reached["chance"] * len(reached) / len(rows)
    return Draw(reached[["run"]].assign(chance=chance), later, _skipped(tally, reached.index))


def _skipped(tally: Tally, utterances: pd.Index) -> int:
    """How many of these lack an answer. A label column that nobody filled has no sample at all."""
    asked, coded = tally.uses[utterances], tally.coded[utterances]
    return int((asked & ~coded & coded.any(axis=0)).any(axis=1).sum())


def _coded_later(tally: Tally, rows: pd.DataFrame) -> np.ndarray | None:
    """Which utterances were coded since this draw, and not at random. None if it can't be told."""
    drawn_from, drawn = rows["uncoded_rows"].max(), tally.drawn
    uncoded = (tally.uses & ~tally.coded).any(axis=1)
    since = drawn[drawn["answered"].astype(bool) & (drawn["uncoded_rows"] <= drawn_from)]
    at_random = np.isin(np.arange(len(uncoded)), since.index)
    hashes, coded = tally.utterances["hash"].to_numpy(), tally.coded.any(axis=1)
    before = was_coded(max(rows["coded_before"]), tally.dialogue, hashes)
    later = coded & ~before & ~at_random
    if (uncoded | at_random | later).sum() <= drawn_from:
        return later
    # The record is missing, or coded dialogues were added. Neither matters if nothing else changed.
    return np.zeros_like(later) if (uncoded | at_random).sum() == drawn_from else None


def is_own(tally: Tally) -> np.ndarray:
    """Whether each utterance is one that --coded-at-random speaks of."""
    said = tally.utterances
    own = tally.coded.any(axis=1) & ~said["picked"].to_numpy() & ~said["trained"].to_numpy()
    own[tally.drawn.index] = False
    return own


def _own_rows(tally: Tally) -> Draw | str:
    """The table's own coded rows, or else why they are no evidence.

    A run is consecutive ones, or a dialogue that is mostly coded. Where such dialogues are the
    rule, their uncoded rows were passed over, as far down as the coder came.
    """
    own, codable, coded = is_own(tally), tally.uses.any(axis=1), tally.coded.any(axis=1)
    if not own.any():
        return (
            "--coded-at-random finds no rows to use. A sample can't have rows that the model was "
            "trained on, or that `review` picked as doubtful."
        )
    used = np.flatnonzero(tally.truth[own].sum(axis=0) * ~tally.is_parent)
    on_every_row = len(used) == 1 and tally.truth[own][:, used].sum() == own.sum()
    if on_every_row and tally.scores[codable, used[0]].mean() < 0.5:
        return (
            f"Every coded row is {tally.labels[used[0]]!r}, so they were not drawn at random, and "
            "give no intervals. If the other rows of those dialogues have no label, give "
            "--empty-labels none."
        )
    answers = np.bincount(tally.dialogue, own)
    mostly = 2 * answers > np.bincount(tally.dialogue, codable)
    reached, uncoded = own.copy(), codable & ~coded
    if 2 * mostly.sum() > np.count_nonzero(answers):  # then whole dialogues were drawn
        before_last_answer = pd.Series(own)[::-1].groupby(tally.dialogue[::-1]).cummax()[::-1]
        reached |= uncoded & mostly[tally.dialogue] & before_last_answer.to_numpy()
    breaks = (np.diff(tally.dialogue, prepend=-1) != 0) | (codable & ~own & ~mostly[tally.dialogue])
    picked = coded & tally.utterances["picked"].to_numpy()  # by a model, so after the first codes
    chance = reached.sum() / (own | picked | uncoded).sum()
    rows = pd.DataFrame({"run": np.cumsum(breaks), "chance": chance})[reached]
    return Draw(rows, picked, _skipped(tally, rows.index), by_review=False)
