import numpy as np
import pytest
from pytest import approx
from sklearn import metrics as reference

from role_slu import scoring
from role_slu.scoring import metrics
from role_slu.scoring.intervals import drawn_totals, f1_interval


def interval_of(counts: np.ndarray) -> scoring.Interval:
    return f1_interval(drawn_totals(counts)[:, 0], int(counts.any(axis=1).sum()))


def test_rows_with_no_one_and_three_labels() -> None:
    truth = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 1], [0, 0, 0]], bool)
    chosen = np.array([[0, 0, 0], [1, 1, 0], [1, 0, 0], [0, 0, 1]], bool)
    assert metrics.pooled_f1(truth, chosen) == approx(4 / (4 + 2 + 2))
    assert metrics.utterance_f1(truth, chosen) == approx((1 + 2 / 3 + 1 / 2 + 0) / 4)
    assert metrics.macro_f1(truth, chosen) == approx((1 + 0 + 0) / 3)
    assert metrics.exact_match(truth, chosen) == 1 / 4


@pytest.mark.parametrize("seed", range(3))
def test_many_labels_a_row_match_scikit_learn(seed: int) -> None:
    truth, chosen = np.random.default_rng(seed).random((2, 200, 11)) < 0.15
    for ours, average in [
        (metrics.pooled_f1, "micro"),
        (metrics.macro_f1, "macro"),
        (metrics.utterance_f1, "samples"),
    ]:
        expected = reference.f1_score(truth, chosen, average=average, zero_division=1)
        assert ours(truth, chosen) == approx(expected)
    sets = [side @ 2 ** np.arange(11) for side in (truth, chosen)]
    assert metrics.label_set_kappa(truth, chosen) == approx(reference.cohen_kappa_score(*sets))


def test_one_label_a_row_matches_scikit_learn_and_skips_absent_labels() -> None:
    true, said = np.random.default_rng(0).integers([[4], [5]], size=(2, 100))
    truth, chosen = np.eye(9, dtype=bool)[true], np.eye(9, dtype=bool)[said]
    assert metrics.macro_f1(truth, chosen) == approx(
        reference.f1_score(true, said, labels=range(4), average="macro")
    )
    assert metrics.exact_match(truth, chosen) == approx(reference.accuracy_score(true, said))
    assert metrics.label_set_kappa(truth, chosen) == approx(reference.cohen_kappa_score(true, said))


def test_kappa_is_undefined_with_one_category() -> None:
    assert metrics.label_set_kappa(np.ones((3, 1), bool), np.ones((3, 1), bool)) is None


def test_calibration_error_weights_bins_by_their_rows() -> None:
    confidence = np.array([1.0, 0.9, 0.95, 0.25, np.nan])
    right = np.array([True, True, False, False, True])
    expected = 3 / 4 * (0.95 - 2 / 3) + 1 / 4 * 0.25
    assert metrics.calibration_error(confidence, right) == approx(expected)


def test_an_interval_draws_whole_dialogues() -> None:
    all_right_and_all_wrong = np.array([[1000, 0, 0], [0, 1000, 1000]])
    assert interval_of(all_right_and_all_wrong) == approx((0.5, 0.0016, 0.9984), abs=1e-4)


def test_a_table_without_an_error_is_no_certainty() -> None:
    """Wilson's lower bound at 100% is n / (n + t^2), and t is 2.262 for ten dialogues."""
    assert interval_of(np.array([[20, 0, 0]] * 10)) == approx((1, 200 / (200 + 2.262**2), 1), 1e-4)


def test_intervals_cover_the_truth_where_errors_are_few() -> None:
    errors = np.random.default_rng(0).binomial(20, 0.01, (200, 5))
    found = [interval_of(np.column_stack([20 - x, x, x])) for x in errors]
    assert np.mean([low < 0.99 < high for _, low, high in found]) > 0.95


def test_an_interval_has_the_width_that_theory_gives() -> None:
    one_row_dialogues = np.array([[1, 0, 0], [0, 1, 1]] * 200)
    _, low, high = interval_of(one_row_dialogues)
    assert high - low == approx(2 * 1.96 * np.sqrt(0.25 / 400), rel=0.1)


def test_intervals_from_three_dialogues_cover_the_truth() -> None:
    hits = np.random.default_rng(0).normal(600, 50, (200, 3)).round()
    found = [interval_of(np.column_stack([h, 1000 - h, 1000 - h])) for h in hits]
    assert 0.9 < np.mean([low < 0.6 < high for _, low, high in found]) < 0.99


def test_pairing_removes_what_the_dialogues_share() -> None:
    hits = np.array([10, 50, 80])
    worse, better = (np.column_stack([h, 100 - h, 100 - h]) for h in (hits, hits + 2))
    margin = 4.303 * 1.5 / 300  # only that of unseen errors, with Student's t for three dialogues
    expected = 0.02, 0.02 - margin, 0.02 + margin
    assert scoring.paired_interval(better, worse) == approx(expected, abs=1e-5)
    seeds = np.stack([better, worse])
    expected = 0.01, 0.01 - margin, 0.01 + margin
    assert scoring.paired_interval(seeds, worse) == approx(expected, abs=1e-5)


def test_a_lead_is_the_same_from_either_side() -> None:
    few, many = np.array([[1, 0, 1]] * 10), np.array([[2, 5, 0]] * 10)
    lead, low, high = scoring.paired_interval(few, many)
    assert scoring.paired_interval(many, few) == approx((-lead, -high, -low))


def test_one_scored_dialogue_has_no_interval() -> None:
    assert interval_of(np.array([[1, 1, 1], [0, 0, 0]])) == (0.5, None, None)
