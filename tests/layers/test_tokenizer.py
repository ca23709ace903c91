"""From raw text to words: the word rule, Unicode's forms, and words that are kept as hashes."""

import sys
import unicodedata
from types import SimpleNamespace

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from role_slu import layers, transcripts
from role_slu.layers.tokenizer import END, FIRST_WORD, UNKNOWN, WORDS_READ, aliases, split_words
from role_slu.layers.unicode_forms import decomposed

# We depart from Unicode for a typed apostrophe, and for the two styles of an emoji.
OUR_OWN = str.maketrans({"\u00b4": "'", "\ufe0e": None, "\ufe0f": None})
TRICKY = "ae ÅéệǖñİßǅﬁⅣ½한がｶﾞ中👍\uff21\u0301\u0323\u0328\u0345\u05b4\u0e48\u3099\u200d\u00a0"
TEXTS = st.text(st.sampled_from(TRICKY) | st.characters(codec="utf-8"), max_size=12)


def strings(tensor):
    return [x.decode() for x in tensor.numpy()]


def words_of(text):
    return strings(split_words(tf.constant([text]))[0])


class Texts(SimpleNamespace):
    def __len__(self):
        return len(self.text)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Was it MONDAY?", ["was", "it", "monday", "?"]),
        ("I'll I\u2019ll", ["i", "ll", "i", "ll"]),
        ("ÉCOLE 👍", ["école", "👍"]),
        ("我想订", ["我", "想", "订"]),
        ("one\u2028two\x85three\u00a0four\n", ["one", "two", "three", "four"]),
        ("\uff2f\uff2b\uff1f \ufb01ne", ["ok", "?", "fine"]),
        ("\u2764\ufe0f I\u00b4ll", ["\u2764", "i", "ll"]),
        ("がき", ["が", "き"]),
        (" ", []),
    ],
)
def test_text_is_split_into_words(text, words):
    assert words_of(text) == [unicodedata.normalize("NFKD", word) for word in words]


def test_each_utterance_ends_with_a_mark_and_long_ones_are_cut():
    tokenizer = layers.Tokenizer(["yes"])
    ids, lengths = tokenizer(tf.constant(["Yes sir", "", "yes " * (WORDS_READ + 5)]))
    assert lengths.numpy().tolist() == [3, 1, WORDS_READ + 1]
    assert ids.numpy().tolist() == [FIRST_WORD, UNKNOWN, END, END, *[FIRST_WORD] * WORDS_READ, END]


@settings(max_examples=100)
@given(st.lists(TEXTS, max_size=6))
def test_decomposition_is_unicode_s(texts):
    expected = [unicodedata.normalize("NFKD", text.translate(OUR_OWN)) for text in texts]
    assert strings(decomposed(tf.constant(texts, tf.string))) == expected


def test_every_character_that_has_a_decomposition_gets_it():
    changing = [
        x for x in map(chr, range(sys.maxunicode + 1)) if not unicodedata.is_normalized("NFKD", x)
    ]
    expected = [unicodedata.normalize("NFKD", x.translate(OUR_OWN)) for x in changing]
    assert strings(decomposed(tf.constant(changing))) == expected


@given(st.text(TRICKY, max_size=20))
def test_equivalent_forms_give_the_same_words(text):
    for form in ("NFC", "NFD", "NFKC", "NFKD"):
        assert words_of(unicodedata.normalize(form, text)) == words_of(text)


def test_a_tokenizer_that_does_not_normalise_takes_text_as_it_is():
    ids, _ = layers.Tokenizer(["caf\u00e9"])(tf.constant(["Caf\u00e9 cafe\u0301"]))
    assert ids.numpy().tolist() == [FIRST_WORD, UNKNOWN, END]


def test_a_word_is_found_by_its_alias():
    (alias,) = strings(aliases(tf.constant(["ottoline"])))
    assert "ottoline" not in alias
    ids, _ = layers.Tokenizer(["yes", alias])(tf.constant([f"Ottoline yes {alias}"]))
    assert ids.numpy().tolist() == [FIRST_WORD + 1, FIRST_WORD, UNKNOWN, UNKNOWN, END]


def test_the_distinct_words_spell_out_the_tokens():
    text = tf.constant(["no no yes", "", "yes"])
    *_, words, kinds = layers.Tokenizer([])(text, with_words=True)
    assert strings(words) == ["", "no", "yes"]
    assert kinds.numpy().tolist() == [1, 1, 2, 0, 0, 2, 0]


@pytest.mark.parametrize(
    "phrase",
    [
        *("yes", "I'll go, ok?", "a\u00a0b\tc", "我想订", "👍\u2764\ufe0f", "caf\u00e9 cafe\u0301"),
        *(
            "\uff4f\uff4b\uff01",
            "well\u2026",
            "がき",
            "か\u3099",
            "ไม่ใช่",
            "한국어",
            "\u00bd",
            "I\u00b4d",
        ),
    ],
)
def test_the_note_about_cut_utterances_counts_words_as_the_tokenizer_does(phrase):
    assert transcripts.MAX_WORDS == WORDS_READ
    full = f"{phrase} " * 3 + "a " * (WORDS_READ - 3 * len(words_of(phrase))) + "   "
    assert len(words_of(full)) == len(words_of(full + "more")) == WORDS_READ
    cut = [transcripts.count_cut(Texts(text=np.array([x], object))) for x in (full, full + "more")]
    assert cut == [0, 1]
