import keras
import pytest
import tensorflow as tf

from role_slu.layers.word_piece import WordPiece

TOKENS = "[PAD] [UNK] [CLS] [SEP] tour tourist ##s ##ist ##st ##i cafe café Tour a ##a ? [ ] 中 文"
VOCABULARY = [*TOKENS.split(), "##文"]


def spell(layer, *texts):
    rows = tf.RaggedTensor.from_row_lengths(*layer(tf.constant(texts, tf.string))).to_list()
    assert all(row[0] == 2 and row[-1] == 3 for row in rows)
    return [" ".join(VOCABULARY[index] for index in row[1:-1]) for row in rows]


CASES = {
    "tourists": "tourist ##s",
    "CAFÉIST?tours": "cafe ##ist ? tour ##s",
    "cafe\u0301": "cafe",
    "toursx tour": "[UNK] tour",
    "a中文a": "a 中 文 a",
    "a\u00a0a\ta\u2028a": "a a a a",
    "to\x00u\u200br": "tour",
    b"to\xffur \xe4\xb8": "tour",
    "[PAD]": "[ [UNK] ]",
    "a" * 101: "[UNK]",
    "": "",
    " \n": "",
}


def test_text_is_cleaned_split_and_spelled_with_the_longest_pieces():
    layer = WordPiece(VOCABULARY)
    assert spell(layer, *CASES) == list(CASES.values())
    assert [spell(layer, text)[0] for text in CASES] == list(CASES.values())


def test_long_text_is_cut_and_still_ends_with_the_separator():
    layer = WordPiece(VOCABULARY, max_tokens=5)
    assert spell(layer, "tours " * 1000, "a" * 100) == ["tour ##s tour", "a ##a ##a"]


def test_settings_survive_a_config_round_trip():
    layer = WordPiece(VOCABULARY, 6, lowercase=False, strip_accents=False, split_cjk=False)
    copy = keras.saving.deserialize_keras_object(keras.saving.serialize_keras_object(layer))
    assert spell(copy, "Tour café 中文 a") == ["Tour café 中 ##文"]


def test_an_empty_batch_gives_no_rows():
    assert spell(WordPiece(VOCABULARY)) == []


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match=r"lacks \[CLS\] and \[SEP\]"):
        WordPiece(["[PAD]", "[UNK]"])
    with pytest.raises(ValueError, match="at least 3"):
        WordPiece(VOCABULARY, max_tokens=2)
