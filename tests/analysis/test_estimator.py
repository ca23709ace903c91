"""The estimator, on numbers worked out on paper and by simulation."""

import numpy as np
import pandas as pd
import pytest

from role_slu.analysis.counts import estimator
from role_slu.analysis.counts.estimator import Evidence, Sums
from role_slu.analysis.review.random_sample import draw


def evidence(truth, scores, dialogue, drawn):
    """For a table of which only the rows in `drawn` are labelled."""
    coded, size = np.isin(np.arange(len(truth)), drawn.index), dialogue.max() + 1
    own = np.eye(size)[dialogue].T
    records = drawn.assign(draw=0, dialogue=dialogue[drawn.index]).to_records(index=False)
    sums = Sums(own @ ~coded, own @ (truth * coded[:, None]), own @ (scores * ~coded[:, None]))
    sample = np.zeros(len(drawn), bool), truth[drawn.index], scores[drawn.index]
    return estimator.fitted(Evidence(own.sum(axis=1), sums, sums, np.asarray(records), *sample))


def first_rows(count, of):
    return pd.DataFrame({"run": range(count), "chance": count / of})


def test_a_model_that_is_off_by_a_constant_is_corrected_by_it():
    """It gives 0.5 too little to every row with the label. λ stops at 1, so 80 unlabelled rows,
    with probabilities that sum to 20, gain the sample's mean error of 0.125 each."""
    truth = np.append(np.arange(20) < 5, np.arange(80) < 40)[:, None].astype(float)
    found = evidence(truth, truth / 2, np.zeros(100, int), first_rows(20, 100))
    assert estimator.counts(found).value == pytest.approx([5 + 20 + 80 * 0.125])


def test_a_model_that_is_wrong_is_left_out():
    truth = (np.arange(100) % 4 == 0)[:, None].astype(float)
    found = evidence(truth, 1 - truth, np.zeros(100, int), first_rows(20, 100))
    assert (estimator.counts(found).value, estimator.worth(found)) == pytest.approx((25, 1))


def test_a_label_with_no_error_in_the_sample_still_has_a_width():
    truth = np.zeros((1000, 1))
    found = estimator.counts(evidence(truth, truth, np.zeros(1000, int), first_rows(100, 1000)))
    assert (found.low[0], round(found.high[0])) == (0, 19)


def test_too_few_rows_give_the_summed_probabilities_and_no_interval():
    scores = np.full((100, 1), 0.5)
    found = estimator.counts(evidence(0 * scores, scores, np.zeros(100, int), first_rows(10, 100)))
    assert found.value == [45] and np.isnan([found.low, found.high]).all()


def test_where_every_pair_is_labelled_the_odds_ratio_has_woolfs_interval():
    cells = np.repeat(np.eye(4), [20, 10, 30, 40], axis=0)
    all_coded = evidence(cells, cells, np.zeros(100, int), first_rows(100, 100))
    found = estimator.product(all_coded, (1, -1, -1, 1), chance=True)
    margin = 1.96 * np.sqrt(1 / 20 + 1 / 10 + 1 / 30 + 1 / 40)
    expected = 8 / 3 * np.exp([0, -margin, margin])
    assert np.ravel([found.value, found.low, found.high]) == pytest.approx(expected, rel=1e-3)


def talk(random, sharpness):
    """Sixty dialogues, each with its own share of the first label. It is commoner in the first
    fifteen, where the model misses it. Rows come in bursts of one label."""
    dialogue = np.repeat(np.arange(60), 50)
    share = np.where(dialogue < 15, 0.5, 0.3) + random.uniform(-0.1, 0.1, 60)[dialogue]
    truth = (random.random(1500).repeat(2) < share)[:, None] == [True, False]
    odds = np.exp(sharpness * (2.5 * truth + random.normal(size=truth.shape)))
    odds[dialogue < 15, 0] *= 0.2**sharpness
    return truth.astype(float), odds / odds.sum(axis=1, keepdims=True), dialogue


@pytest.mark.parametrize(("sharpness", "coded"), [(1, 300), (8, 300), (1, 150)])
def test_intervals_cover_although_the_model_is_biased_or_too_sure_or_the_annotator_stops(
    sharpness, coded
):
    random, held, worth = np.random.default_rng(0), [], []
    for _ in range(200):
        truth, scores, dialogue = talk(random, sharpness)
        drawn = draw(dialogue, (dialogue < 15) * 1, np.ones(3000, bool), 300, random).head(coded)
        found = evidence(truth, scores, dialogue, drawn.assign(chance=drawn.chance * coded / 300))
        few, many = found.of(np.arange(15)), found.of(np.arange(15, 60))
        one, other = (estimator.counts(x, True).per(x.rows.sum()) for x in (few, many))
        intervals = estimator.counts(found), one.minus(other), estimator.product(found, (1, -1))
        true = truth[:, 0].sum(), 0.2, truth[:, 0].sum() / truth[:, 1].sum()
        held.append([x.low[0] <= y <= x.high[0] for x, y in zip(intervals, true, strict=True)])
        worth.append(estimator.worth(found)[0])
    assert np.mean(held, axis=0) == pytest.approx([0.955] * 3, abs=0.036)
    assert min(worth) >= 1 and np.mean(worth) > 1.8


@pytest.mark.parametrize("bias", [0, 0.4])
def test_small_groups_share_their_corrections_unless_their_errors_differ(bias):
    """Eight groups have 50 sampled rows each. In every other one, `bias` more rows have the label
    than the model expects."""
    random, group, errors = np.random.default_rng(0), np.repeat(np.arange(8), 500), []
    for _ in range(40):
        scores = random.beta(0.5, 4, (4000, 1))
        truth = 1.0 * (random.random((4000, 1)) < scores + bias * (group % 2)[:, None])
        found = evidence(truth, scores, group, draw(group, group, group >= 0, 400, random))
        pooled = estimator.estimates(found, np.arange(8))[:, 0]
        alone = [estimator.totals(found.of(np.array([x]))).value[0] for x in range(8)]
        true = np.bincount(group, truth[:, 0])
        errors.append([np.abs(x - true).mean() for x in (pooled, alone, found.now.unchecked[:, 0])])
    pooled, alone, no_sample = np.mean(errors, axis=0)
    assert pooled < (0.5 * no_sample if bias else 0.6 * alone) and pooled < 1.05 * alone


def test_rows_are_drawn_with_the_chances_that_are_stored_and_a_small_group_gets_its_share():
    dialogue, random = np.repeat(np.arange(40), 25), np.random.default_rng(0)
    small, unlabelled = dialogue < 6, np.arange(1000) % 50 > 0
    draws = [draw(dialogue, small * 1, unlabelled, 100, random) for _ in range(300)]
    assert {len(x) for x in draws} == {100}
    every = pd.concat(draws)
    assert unlabelled[every.index].all()
    assert small[every.index].mean() == pytest.approx(0.5, abs=0.02)
    stands_for = (1 / every["chance"]).groupby(small[every.index]).sum() / 300
    assert stands_for.tolist() == pytest.approx([833, 147], rel=0.03)
    # Any two neighbours may share a run.
    follows = every.index[:-1][(np.diff(every.index) == 1) & (np.diff(every["run"]) == 0)]
    assert set(range(1, 24)) <= set(follows)
