"""Finds the labelled rows that are a random sample of the unlabelled ones."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.counts.estimator import Evidence, Sums
from role_slu.analysis.counts.tally import Tally
from role_slu.analysis.labelling import sum_by
from role_slu.analysis.review.random_sample import was_labelled
from role_slu.plumbing.console import plural

MOST_MISSING = 2  # rows, which is about as many unseen errors as a confidence interval allows for
COLUMNS = {"draw": int, "run": int, "chance": float}


@dataclass(frozen=True)
class Draw:
    """One random draw, as far as its annotator got."""

    rows: pd.DataFrame  # indexed by utterance: its `run`, and its `chance` of being reached
    later: np.ndarray  # bool [utterances]: labelled since the draw, and not at random
    by_review: bool = True  # or else the table's own rows, with --coded-at-random


@dataclass(frozen=True)
class Sample:
    """The randomly drawn rows that are labelled, from which the model's errors are estimated."""

    tally: Tally
    draws: list[Draw]
    # A record for each row of each draw: `utterance`, `dialogue`, `draw`, `run` and `chance`.
    drawn: np.ndarray
    # For each utterance, the share of the sample that was drawn before someone chose to label it.
    later: np.ndarray
    refusals: list[str]  # for the user: why other draws could not be used

    @classmethod
    def of(cls, tally: Tally, coded_at_random: bool = False) -> "Sample":
        """Pools the draws of `review --random` and, if the user says so, the table's own labels."""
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
            later[draw.later] += len(draw.rows)
        records = np.asarray(drawn.to_records(index=False))
        return cls(tally, draws, records, later / max(len(drawn), 1), refusals)

    @property
    def answered(self) -> int:
        """How many rows of the sample are labelled."""
        return int(self.tally.is_labelled[np.unique(self.drawn["utterance"])].sum())

    @property
    def skipped(self) -> int:
        """How many rows of the sample the annotator left empty, although they came that far."""
        skipped = 0
        for draw in self.draws:
            begun = self.tally.labelled[draw.rows.index].any(axis=0)  # the label columns in use
            skipped += int(self.tally.unlabelled[draw.rows.index][:, begun].any(axis=1).sum())
        return skipped

    def size(self, by_review: bool) -> dict[str, int]:
        """Counts the `draws`, `runs` and labelled `rows` of `review`, or else the user's own."""
        numbers = [n for n, draw in enumerate(self.draws) if draw.by_review == by_review]
        own = self.drawn[np.isin(self.drawn["draw"], numbers)]
        rows = self.tally.is_labelled[np.unique(own["utterance"])].sum()
        return {"draws": len(numbers), "runs": len(np.unique(own["run"])), "rows": rows}

    def weights(self) -> np.ndarray:
        """Returns each utterance's sampling weight. A draw's mean is 1, and other rows have 0."""
        weights = np.zeros(len(self.tally.dialogue))
        for draw in self.draws:
            represents = 1 / draw.rows["chance"]
            weights[draw.rows.index] = represents / represents.mean()
        return weights

    def evidence(self, sums: sparse.csr_array, rows: np.ndarray | bool = True) -> Evidence:
        """Gathers what the estimator needs for K counts, over the rows that can have their labels.

        Args:
            sums: [labels, K]: how many times each count includes each label.
            rows: Whether to count each utterance.
        """
        tally = self.tally
        size = len(tally.dialogues)
        groups = np.unique(tally.group_of[sums.nonzero()[0]])
        counted = np.asarray(tally.uses[:, groups].any(axis=1) & rows)
        labelled = counted & ~tally.unlabelled[:, groups].any(axis=1)

        def summed(known: np.ndarray) -> Sums:
            unknown = counted.astype(float) - known
            return Sums(
                unlabelled=np.bincount(tally.dialogue, unknown, size),
                labelled=sum_by(tally.dialogue, tally.truth, size, known) @ sums,
                predicted=sum_by(tally.dialogue, tally.scores, size, unknown) @ sums,
            )

        now = summed(labelled)
        drawn = self.drawn[counted[self.drawn["utterance"]]]
        drawn = without_empty_draws(drawn, labelled[drawn["utterance"]])
        skipped = ~labelled[drawn["utterance"]]
        truth = tally.truth[drawn["utterance"]].toarray() @ sums
        scores = tally.scores[drawn["utterance"]] @ sums
        return Evidence(
            rows=np.bincount(tally.dialogue[counted], minlength=size),
            now=now,
            at_draw=summed(np.where(labelled, 1 - self.later, 0)) if self.later.any() else now,
            drawn=drawn,
            skipped=skipped,
            truth=np.where(skipped[:, None], scores, truth),
            scores=scores,
            most=np.maximum((tally.truth @ sums).max(axis=0).toarray().ravel(), 1),
        )


def without_empty_draws(drawn: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Drops each draw of which no record is `labelled`, as when a label column was left empty."""
    return drawn[np.isin(drawn["draw"], drawn["draw"][labelled])]


def _workbook_draw(tally: Tally, rows: pd.DataFrame, coded_at_random: bool) -> Draw | str:
    """Returns the rows of one `review --random` that were reached, or why they can't be used."""
    done = tally.is_labelled[rows.index] & rows["answered"].to_numpy(bool)
    if not done.any():
        return f"A random sample of {plural(len(rows), 'row')} has no labels yet, so it isn't used."
    refusal = (
        f"A random sample with {plural(done.sum(), 'labelled row')} is included in the counts, but "
        "gives no confidence intervals"
    )
    if tally.utterances["trained"].to_numpy()[rows.index[done]].mean() > 0.5:
        return (
            f"{refusal}, because the model was trained on it. Draw a new sample, or use the model "
            "from before that training."
        )

    # Runs come in random order, so an annotator who stops early has skipped nothing.
    reached = rows[rows["number"].between(rows["number"][done].min(), rows["number"][done].max())]
    if (deleted := np.ptp(reached["number"]) + 1 - len(reached)) > MOST_MISSING:
        return (
            f"{refusal}, because {deleted:,} of its rows were deleted from the workbook, and the "
            "rest may not be typical. Run the same `review` command to write them again, label "
            "them, and give `analyse` both workbooks."
        )
    if (later := _labelled_later(tally, rows)) is None:
        return (
            f"{refusal}, because the table has changed since, and may have rows that the sample "
            "was not drawn from. Give `analyse` the files that `review` had, or draw a new sample."
        )
    later[reached.index] = False
    if coded_at_random:
        later &= ~is_own(tally)
    chance = reached["chance"] * len(reached) / len(rows)
    return Draw(reached[["run"]].assign(chance=chance), later)


def _labelled_later(tally: Tally, rows: pd.DataFrame) -> np.ndarray | None:
    """Finds the utterances that were labelled after this draw, and not at random.

    Returns None if that can't be told.
    """
    drawn_from = rows["unlabelled_rows"].max()
    unlabelled = tally.unlabelled.any(axis=1)
    is_no_earlier = tally.drawn["unlabelled_rows"] <= drawn_from
    since = tally.drawn[tally.drawn["answered"].astype(bool) & is_no_earlier]
    at_random = np.isin(np.arange(len(tally.dialogue)), since.index)
    hashes = tally.utterances["hash"].to_numpy()
    before = was_labelled(max(rows["labelled_before"]), tally.dialogue, hashes)
    later = tally.is_labelled & ~before & ~at_random
    if (unlabelled | at_random | later).sum() <= drawn_from:
        return later
    # The record is missing, or labelled dialogues were added. That is harmless if the draw's
    # unlabelled rows are all accounted for.
    return np.zeros_like(later) if (unlabelled | at_random).sum() == drawn_from else None


def is_own(tally: Tally) -> np.ndarray:
    """Finds the rows that --coded-at-random applies to.

    They are labelled, `review` neither drew nor picked them, and the model wasn't trained on them.
    """
    own = tally.is_labelled & ~(tally.utterances["picked"] | tally.utterances["trained"]).to_numpy()
    own[tally.drawn.index] = False
    return own


def _own_rows(tally: Tally) -> Draw | str:
    """Returns the table's own labelled rows as a draw, or why they can't be used as one.

    Consecutive labelled rows form one run, and so does a dialogue that is mostly labelled. If most
    of the dialogues with labels are like that, whole dialogues were drawn. Their empty rows then
    count as skipped, as far down as the annotator came.
    """
    own = is_own(tally)
    if not own.any():
        return (
            "--coded-at-random finds no rows to use. A random sample can't include rows that the "
            "model was trained on, or that `review` picked as doubtful."
        )
    has_cells = tally.uses.any(axis=1)
    used = np.flatnonzero((tally.truth[own].sum(axis=0) > 0) & ~tally.is_parent)
    on_every_row = len(used) == 1 and tally.truth[own][:, used].sum() == own.sum()
    if on_every_row and tally.scores[has_cells, used[0]].mean() < 0.5:
        return (
            f"Every labelled row is {tally.labels[used[0]]!r}, so these rows can't be a random "
            "sample, and they give no confidence intervals. If the empty rows of their dialogues "
            "mean that no label applies, add --empty-labels none."
        )
    answers = np.bincount(tally.dialogue, own)
    mostly = answers > np.bincount(tally.dialogue, has_cells) / 2
    unlabelled = has_cells & ~tally.is_labelled
    reached = own.copy()
    if mostly.sum() > np.count_nonzero(answers) / 2:  # whole dialogues were drawn
        before_last_answer = pd.Series(own)[::-1].groupby(tally.dialogue[::-1]).cummax()[::-1]
        reached |= unlabelled & mostly[tally.dialogue] & before_last_answer.to_numpy()
    opens_dialogue = np.diff(tally.dialogue, prepend=-1) != 0
    breaks = opens_dialogue | (has_cells & ~own & ~mostly[tally.dialogue])
    # Picking takes a model, so these rows were labelled after the table's own.
    picked = tally.is_labelled & tally.utterances["picked"].to_numpy()
    chance = reached.sum() / (own | picked | unlabelled).sum()
    rows = pd.DataFrame({"run": np.cumsum(breaks), "chance": chance})[reached]
    return Draw(rows, picked, by_review=False)
