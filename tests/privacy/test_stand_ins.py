"""What few conversations say is replaced before training, whatever it was."""

import numpy as np
import pytest

from role_slu.privacy.conversations import conversations
from role_slu.privacy.identifiers import without_identifiers
from role_slu.privacy.stand_ins import with_stand_ins
from role_slu.sample import sample_transcripts
from role_slu.transcripts import Corpus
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


def hidden(dialogues):
    def is_public(words):
        return np.array([word not in ("zebulon", "quixwarp") for word in words], bool)

    return " ".join(with_stand_ins(corpus_of(dialogues), None, is_public)[0].text)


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
def test_a_stand_in_does_not_depend_on_what_it_replaces(other):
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


def test_what_three_conversations_say_is_kept():
    text = hidden({("calls.csv", str(n)): [f"{CALL[n]}, Zebulon: press 1"] for n in range(3)})
    assert text.count("Zebulon: press 1") == 3


def test_where_most_words_are_rare_only_identifiers_are_replaced():
    text = np.array(["guten Tag, meine Nummer ist 4417"], object)
    corpus = Corpus(np.zeros(1, int), np.array(["a"], object), text, {})
    (found,) = with_stand_ins(corpus, None, lambda words: np.zeros(len(words), bool))[0].text
    assert found.startswith("guten Tag, meine Nummer ist ")
    assert "4417" not in found
