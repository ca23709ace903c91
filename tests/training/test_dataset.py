"""Batches, their targets, and the loss."""

import numpy as np
import pandas as pd
import pytest
import zoo
from tiny_models import assert_same, scores, transcript, untrained

from role_slu import InputError
from role_slu.layers.groups import NO_TARGET
from role_slu.training.loss import GroupLoss

NO = [NO_TARGET] * 2


def test_targets_leave_out_what_is_not_known():
    frame = pd.DataFrame(
        [
            (1, "agent", "hello", "a"),
            (1, "caller", "", "b"),
            (1, "agent", "well", "a"),
            (2, "caller", "hi", "b"),
            (2, "agent", "yes", "b"),
            (3, "agent", "unlabelled", ""),
        ],
        columns=["dialogue_id", "speaker", "text", "labels"],
    )
    (_, targets), *_ = untrained(frame).dataset(frame).as_numpy_iterator()
    assert targets["understanding"].tolist() == [[1, 0], NO, [1, 0], [0, 1], [0, 1], NO]
    by_role = [[NO, [0, 1]], [[1, 0], NO], [NO, NO], [[0, 1], NO], [NO, NO], [NO, NO]]
    assert targets["next_action"].tolist() == by_role


def test_training_batches_are_drawn_afresh_and_each_row_has_its_whole_history():
    frame = transcript(8)
    marks = str.maketrans("01", "!?")  # a number would get a stand-in
    frame["text"] += [f" {number:b}".translate(marks) for number in range(len(frame))]
    tagger = untrained(frame, recogniser_share=0.0)
    expected = dict(zip(frame["text"].str.encode("utf-8"), scores(tagger, frame)[0], strict=True))
    dataset, passes = tagger.dataset(frame, training=True), []
    for _ in range(2):
        passes.append([])
        for inputs, _ in dataset:
            tagged = inputs["text"].numpy()[inputs["rows"]].tolist()
            assert_same(tagger.model(inputs)["scores"], [expected[text] for text in tagged])
            passes[-1] += tagged
    assert passes[0] != passes[1]
    assert set(passes[0]) == set(passes[1]) == set(expected)


def test_only_training_batches_have_varied_text():
    tagger, frame = zoo.model("text"), transcript(40)

    def unchanged(dataset):
        texts = [x for inputs, _ in dataset for x in inputs["text"].numpy()[inputs["rows"]]]
        return pd.Series(texts).str.decode("utf-8").isin(frame["text"]).mean()

    assert unchanged(tagger.dataset(frame)) == 1
    assert 0.3 < unchanged(tagger.dataset(frame, training=True)) < 0.9


def test_the_loss_is_cross_entropy_over_what_is_known():
    groups = [{"size": 2, "kind": x, "optional": False, "used_by": [True]} for x in ("one", "any")]
    logits = np.log(np.float32([[1, 3, 4, 1]] * 3))  # chances of 1/4, 3/4; 4/5; and 1/2
    targets = np.float32([[0, 1, 0, 1], [1, 0, *NO], NO + NO])
    rows = -np.log([3 / 4 * 1 / 5 * 1 / 2, 1 / 4])  # the third has no target
    assert float(GroupLoss(groups, 0.5)(targets, logits)) == pytest.approx(0.5 * rows.mean())
    weighted = -np.log([(3 / 4) ** 2 * 1 / 5 * (1 / 2) ** 5, (1 / 4) ** 3])
    loss = GroupLoss(groups, label_weights=[3, 2, 7, 5])
    assert float(loss(targets, logits)) == pytest.approx(weighted.mean())


def test_labels_are_weighted_by_name():
    loss = untrained(labels=["length"], label_weights={"Short": 3}).loss["understanding"]
    assert float(loss(np.float32([[0, 1]]), np.zeros((1, 2), "f"))) == pytest.approx(3 * np.log(2))
    with pytest.raises(InputError, match=r"'shrot', which is not a label\. Use: long, short"):
        untrained(labels=["length"], label_weights={"shrot": 3})


def test_a_pass_has_the_same_steps_and_labels_however_they_are_spread():
    frame = transcript(200)
    tagger = untrained(frame, labels=["length"])

    def labels_in_each_batch(coded):
        table = frame.assign(length=frame["length"].where(coded, ""))
        batches = tagger.dataset(table, training=True).as_numpy_iterator()
        return [(targets["understanding"] == 1).sum() for _, targets in batches]

    scattered = labels_in_each_batch((frame.index % 8 == 0) & (frame.index < 8 * 256))
    assert scattered == labels_in_each_batch(frame.index < 256) == [64] * 4
