"""What few conversations say is replaced before training, whatever it was."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from role_slu import InputError
from role_slu.cli import main
from role_slu.privacy import placeholders
from role_slu.privacy.placeholders import report, require_small_cost, with_placeholders
from role_slu.privacy.rarity import conversations, said_by_few, without_identifiers
from role_slu.sample import sample_transcripts
from role_slu.transcripts import Corpus
from role_slu.transcripts.cells import objects
from role_slu.transcripts.corpus import KEY_SEPARATOR

CALL = [
    "good morning this is Zebulon speaking about my order",
    "what is the number on the front of your card",
    "it is 4417 8820 9312 0042 and it ran out last month",
    "thank you I have found it and will send a new one today",
]


def corpus_of(dialogues):
    """Each (file, id) with its texts, after the sample's dialogues."""
    sample = sample_transcripts(8, 0).groupby("dialogue_id")["text"]
    dialogues = {("sample.csv", name): list(texts) for name, texts in sample} | dialogues
    sizes = [len(texts) for texts in dialogues.values()]
    text = np.array([text for texts in dialogues.values() for text in texts], object)
    key = np.array([KEY_SEPARATOR.join(name) for name in dialogues], object).repeat(sizes)
    return Corpus(
        np.arange(len(sizes)).repeat(sizes), np.full(len(text), "a", object), text, {}, key
    )


def is_public(words):
    return np.array([word.isascii() and word[:2] not in ("ze", "qu") for word in words], bool)


def hidden(dialogues, rare_words="auto"):
    return " ".join(with_placeholders(corpus_of(dialogues), None, is_public, rare_words).train.text)


@pytest.mark.parametrize(
    ("said", "left"),
    [
        ("It's 4417 8820-9312, 0042. Right?", "It's 0. Right?"),
        ("on (555) 123-4567 or +44 20 7946", "on 0 or 0"),
        ("jo.ann+x@example.co.uk, thanks", "0, thanks"),
        ("josé_9@correo.es", "0"),
        ("order AB-12x/9.", "order 0."),
        ("Four four oh seven, yes", "0, yes"),
        ("It is Four. Nine. One. Seven.", "It is 0."),
        ("four uh nine um one", "0"),
        ("four; four; one… seven!", "0!"),
        ("4; 4; 1, uh, 7", "0"),
        ("是 四 四、一 七 吗", "是 0 吗"),
        ("四4一7", "0"),
        ("pin 4 nine 1 seven", "pin 0"),
        ("pin four 9 one", "pin 0"),
        ("to mary.o'brien@x.org", "to 0"),
        ("号码是13800138000或一三八零", "号码是0或0"),
        ("one of them, no one else", "one of them, no one else"),
    ],
)
def test_what_counts_as_an_identifier(said, left):
    assert without_identifiers(np.array([said], object)).tolist() == [left]


@pytest.mark.parametrize(
    "other", ["7", "1987", "AB-99120", "4417 8820 9312 0043", "(555) 123-4567", "٤٤١٧"]
)
def test_a_placeholder_does_not_depend_on_what_it_replaces(other):
    changed = [x.replace("4417 8820 9312 0042", other).replace("Zebulon", "Quixwarp") for x in CALL]
    assert hidden({("calls.csv", "1"): changed}) == hidden({("calls.csv", "1"): CALL})


@pytest.mark.parametrize(
    "dialogues",
    [
        {(f"{coder}.csv", "call"): CALL for coder in "abc"},
        {(f"{coder}.csv", coder): CALL for coder in "abc"},
        {("many.csv", str(number)): CALL for number in range(40)},
        {("a.csv", "1"): CALL, ("b.csv", "2"): CALL[:3], ("c.csv", "3"): [" ".join(CALL)]},
        {(f"{n}.csv", str(n)): [*CALL, f"goodbye {'now ' * n}"] for n in range(3)},
        {(f"review.xlsx (from {n})", "call"): [f"{x} Zebulon, 4417"] for n, x in enumerate(CALL)},
        {(f"{n}.xlsx: a.txt (from {n})", ""): [f"{x} Zebulon, 4417"] for n, x in enumerate(CALL)},
    ],
    ids=["coders", "other ids", "forty", "cut otherwise", "corrected", "runs", "runs without ids"],
)
def test_copies_and_pieces_of_a_conversation_count_once(dialogues):
    assert len(set(conversations(corpus_of(dialogues)))) == 9
    text = hidden(dialogues)
    assert "Zebulon" not in text
    assert "4417" not in text


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("K-O-W-A-L-S-K-I", "L E E"),
        ("k. o. w. a. l", "K, E, double L, Y"),
        ("Ж-Д-Я-Л", "N-G-U"),
        ("four; four; one; seven", "nine / two"),
        ("四 四 一 七", "九二八"),
        ("ΠΑΠΑΔΟΠΟΥΛΟΣ", "Παππάς"),
        ("İPEKÇİ", "Zebulon"),
    ],
)
def test_however_it_is_written_one_callers_detail_makes_no_difference(one, other):
    texts = [hidden({("calls.csv", "1"): [*CALL, f"it's {x}, thanks"]}) for x in (one, other)]
    assert texts[0] == texts[1]


def test_short_words_are_not_taken_for_a_name_that_is_spelled_out():
    said = "it's a T shirt, I'm a B student, and 我 是 你"
    assert said in hidden({("calls.csv", "1"): [said]})


@pytest.mark.parametrize(
    "names",
    [
        [(f"{n}.csv", "1") for n in range(3)],
        [(f"P{n}: transcript.txt", "") for n in range(3)],
        [(f"P{n}/transcript.txt", "transcript") for n in range(3)],
        [(f"review.xlsx: {n}.csv (from 4)", "1") for n in range(3)],
    ],
)
def test_equal_ids_or_file_names_do_not_make_one_conversation(names):
    text = hidden({name: [f"{said}, Zebulon"] for name, said in zip(names, CALL, strict=False)})
    assert text.count(", Zebulon") == 3


def test_a_value_is_rare_by_its_conversations_and_not_its_rows():
    values, conversation = np.array(list("aaaabbb"), object), np.array([0, 0, 1, 1, 0, 1, 2])
    assert said_by_few(values, conversation).tolist() == [True] * 4 + [False] * 3


def test_what_three_conversations_say_is_kept():
    text = hidden({("calls.csv", str(n)): [f"{CALL[n]}, Zebulon: press 1"] for n in range(3)})
    assert text.count("Zebulon: press 1") == 3


def test_where_most_words_are_rare_they_are_replaced_only_when_asked(capsys):
    text = np.array(["guten Tag, meine Nummer ist 4417"], object)
    corpus = Corpus(np.zeros(1, int), np.array(["a"], object), text, {})
    auto, always, never = (
        with_placeholders(corpus, None, lambda words: np.zeros(len(words), bool), choice)
        for choice in ("auto", "replace", "keep")
    )
    assert auto.train.text[0].startswith("guten Tag, meine Nummer ist ")
    assert "4417" not in auto.train.text[0]
    assert "Nummer" not in always.train.text[0]
    assert never.train.text[0] == text[0]
    report(auto)
    said = capsys.readouterr().err
    assert "replaces 1 rare word with" in said
    assert "Warning: Over a tenth of the words" in said


def two_long_dialogues(names, decide):
    """Each row has one of the names. If they `decide`, its label follows from that name."""
    which, other = np.random.default_rng(0).integers(len(names), size=(2, 200))
    opening = "well as I told you on the phone the other day it was all about"
    text = objects(f"{opening} {names[number]}" for number in which)
    labels = objects((f"kind {number % 3}",) for number in (which if decide else other))
    corpus = Corpus(np.arange(200) // 100, np.full(200, "a", object), text, {})
    return with_placeholders(replace(corpus, labels={"act": labels}), None, is_public, "auto")


@pytest.mark.parametrize("names", [[f"Ze{x}vex" for x in "bcdfgh"], [f"E-{n}" for n in range(6)]])
def test_training_stops_only_where_the_labels_depend_on_what_is_replaced(names):
    require_small_cost(two_long_dialogues(names, decide=False))
    with pytest.raises(InputError, match=r"'act' depend on .* from 100% to .* --rare-words keep"):
        require_small_cost(two_long_dialogues(names, decide=True))


def test_no_classifier_is_run_for_words_that_recur_only_outside_its_sample(monkeypatch):
    found = two_long_dialogues([f"Ze{x}{y}vex" for x in "bcdfgh" for y in "klmnpq"], True)
    with pytest.raises(InputError):
        require_small_cost(found)
    monkeypatch.setattr(placeholders, "MOST_ROWS", 20)
    monkeypatch.setattr(placeholders, "_accuracy", None)
    require_small_cost(found)


def test_check_foresees_that_stop(tmp_path, capsys):
    which = np.random.default_rng(0).integers(6, size=200)
    opening = "well as I told you on the phone the other day it was all about"
    table = {
        "dialogue_id": np.arange(200) // 100,
        "speaker": ["nurse", "patient"] * 100,
        "text": [f"{opening} Ze{'bcdfgh'[number]}vex" for number in which],
        "labels": [f"kind {number % 3}" for number in which],
    }
    pd.DataFrame(table).to_csv(path := tmp_path / "drugs.csv", index=False)
    assert main(["check", str(path)])
    said = capsys.readouterr()
    assert "--rare-words keep" in said.err and "Nothing here" not in said.out
    assert not main(["check", str(path), "--rare-words", "keep"])
