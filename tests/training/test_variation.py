import numpy as np
import pytest

from role_slu.training.variation import bare, varied

TEXT = np.array([f"Row{n}, is THAT word{n}?" if n % 7 else "" for n in range(20_000)], object)


def vary(text, share, seed=0):
    return varied(np.array(text, object), share, np.random.default_rng(seed))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Well,  I'll GO - okay?", "well i'll go okay"),
        ("¿Qué?", "qué"),
        ("好的。", "好的"),
        ("?!", "?!"),
        ("", ""),
    ],
)
def test_bare_text_has_no_capitals_or_punctuation(text, expected):
    assert bare(np.array([text], object)).tolist() == [expected]


@pytest.mark.parametrize("share", [0.0, 0.35, 1.0])
def test_about_the_given_share_is_varied_and_no_row_gains_or_loses_its_text(share):
    result, spoken = vary(TEXT, share), TEXT != ""
    assert (result != TEXT)[spoken].mean() == pytest.approx(share, abs=0.06)
    assert ((result != "") == spoken).all()


def test_most_words_are_heard_right_and_none_is_made_up():
    heard, said = vary(TEXT, 1.0), bare(TEXT)
    assert 0.4 < (heard == said).mean() < 0.8
    kept = [
        word in row.split() for row, own in zip(heard, said, strict=True) for word in own.split()
    ]
    assert 0.8 < np.mean(kept) < 0.95
    assert set(" ".join(heard).split()) <= set(" ".join(said).split())


def test_the_seed_decides_it_and_the_input_is_untouched():
    text = TEXT[:500].copy()
    first, again, other = (varied(text, 0.5, np.random.default_rng(seed)) for seed in (1, 1, 2))
    assert first.tolist() == again.tolist() != other.tolist()
    assert text.tolist() == TEXT[:500].tolist()


@pytest.mark.parametrize("text", [[""], ["", ""], [" "], ["?"], ["yes"], ["好"]])
def test_tables_with_hardly_a_word_come_through(text):
    for seed in range(10):
        assert [bool(x) for x in vary(text, 1.0, seed)] == [bool(x) for x in text]
