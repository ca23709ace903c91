"""Small layers, against numbers that can be worked out by hand."""

import numpy as np
import tensorflow as tf
from by_formula import sigmoid

from role_slu import layers
from role_slu.layers.tokenizer import END, UNKNOWN

ONE_OF_TWO = [{"size": 2, "kind": "one", "optional": False, "used_by": [True, True]}]


def ints(*values):
    return np.array(values, "int32")


def spelled(*words):
    hashes, owners = (x.numpy() for x in layers.CharacterNgrams()(tf.constant(words)))
    return [hashes[owners == number].tolist() for number in range(len(words))]


def test_a_word_has_a_hash_for_each_run_of_two_to_five_characters():
    # " cat " has 4 + 3 + 2 + 1 runs, and shares " c", "ca", "at", " ca", "cat" and " cat".
    empty, cat, cats, act, chinese = spelled("", "cat", "cats", "act", "我想订")
    assert [len(set(x)) for x in (empty, cat, cats, act, chinese)] == [1, 10, 14, 10, 10]
    assert len(set(cat) & set(cats)) == 6
    assert len(set(cat) & set(act)) == 1  # "t "
    assert spelled("cat") == [cat]


def test_a_very_long_word_costs_no_more_than_its_start():
    assert spelled("x" * 48) == spelled("x" * 5000)


def test_familiarity_is_the_credit_s_share_of_credit_and_doubt():
    layer, inputs = layers.Familiarity(4), (ints(2, 2, 1, 0, 0, 3, 0, 1, 0), ints(4, 1, 2, 2))
    layer(*inputs)
    layer.table.assign([[0, 0], [0, 0.5], [1, 0], [0.4, 0.6]])
    np.testing.assert_allclose(layer(*inputs), [2 / 2.5, 0, 0.4, 0], atol=1e-6)


def test_weighted_ngrams_sum_votes_by_rarity_and_scale_them_to_unit_length():
    # "a a" and "b". The end mark's one character n-gram is in row 0, a's in 1 and 2, and b's in 3.
    words, kinds = tf.constant(["", "a", "b"]), ints(1, 1, 0, 2, 0)
    inputs = ints(3, 2), words, kinds, ints(0, 1, 2, 3), ints(0, 1, 1, 2)
    layer = layers.WeightedNgrams(1, 4096)
    layer(*inputs)
    rows = layer.phrases(words, kinds).numpy()
    assert rows[0, 0] == rows[1, 0] and rows.min() > 3
    assert len(set(rows.ravel())) == 3 + 5  # three words, and five pairs

    table, rarity = np.zeros((4096, 1)), np.ones(4096)
    table[[1, 2, 3, rows[0, 0], rows[3, 1]], 0] = 1, 2, 5, 3, 7  # the last is "b" as a first word
    rarity[[2, rows[0, 0]]] = 3, 2
    layer.set_weights([table, rarity])
    first = (2 * 2 * 3) / np.sqrt(2 * 4 + 1 + 3) + 2 * (1 + 3 * 2) / np.sqrt(2 * (1 + 9) + 1)
    second = 7 / np.sqrt(4) + 5 / np.sqrt(2)
    np.testing.assert_allclose(layer(*inputs), [[first], [second]], rtol=1e-6)


def test_only_an_unknown_word_gets_the_vector_of_its_spelling():
    layer = layers.WordVectors(3, 1, subwords=4)
    inputs = ints(2, UNKNOWN, END), ints(1, 2, 0), ints(0, 1, 0, 1, 2, 7), ints(0, 1, 2, 2, 2, 2)
    layer(*inputs)
    layer.set_weights([np.array([[0], [10], [20]]), np.array([[1], [2], [3], [4]])])
    np.testing.assert_allclose(layer(*inputs), [[20], [10 + (1 + 2 + 3 + 4) / 2], [0]])


def test_an_unnamed_speaker_has_a_share_of_every_role_and_is_in_every_window():
    speaker, turn = ints(0, -1, 1), ints(0, 1, 2)
    np.testing.assert_array_equal(layers.SpeakerRole(2)(speaker), [[1, 0], [0.5, 0.5], [0, 1]])
    for role, expected in enumerate([[2, 1], [0, 1]]):
        _, distance, _ = layers.RoleWindow(role, 2, 4)(np.eye(3, dtype="f"), speaker, turn, ints(2))
        assert distance.numpy().tolist() == [expected]


def test_confidence_is_capped_by_the_known_share_of_the_text():
    logits, role = np.tile(np.float32([0, np.log(9)]), (5, 1)), np.eye(2, dtype="f")[[0] * 5]
    decoded = layers.Decoder(ONE_OF_TWO)([logits], role, np.float32([0, 0.25, 0.5, 0.6, 1]))
    np.testing.assert_allclose(decoded["confidence"][:, 0], [0.2, 0.35, 0.5, 0.7, 0.9], atol=1e-6)
    np.testing.assert_allclose(decoded["scores"], [[0.1, 0.9]] * 5, atol=1e-6)


def test_each_role_chooses_by_its_own_offsets():
    logits, role = np.float32([[0, 1], [0, 1]]), np.eye(2, dtype="f")
    decoder = layers.Decoder(ONE_OF_TWO, by_role=True)
    decoder([logits], role)
    decoder.offset.assign([[0, 0], [2, 0]])
    for decoded in (decoder([logits], role), decoder([logits[None]])):
        assert np.reshape(decoded["chosen"], (2, 2)).tolist() == [[False, True], [True, False]]
        np.testing.assert_allclose(np.ravel(decoded["confidence"]), sigmoid(np.r_[1, -1]), 1e-5)
