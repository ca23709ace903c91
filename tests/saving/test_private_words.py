"""What few dialogues say, and who says it, can't be read out of a model's files."""

import io
import re
import zipfile

import keras
import numpy as np
import pytest
from tiny_models import assert_differ, assert_same, briefly_trained, shaken, transcript, untrained

from role_slu import Tagger

pytestmark = pytest.mark.slow

RARE = ("zebulon", "quixwarp", "4417882093")  # said often, but in two dialogues
SHARED = "flumwick"  # in three
NAME, STRANGER, ID = "marisol", "thaddeus", "casefile"


def private_table():
    frame = transcript(12)
    number = frame["dialogue_id"].factorize()[0]
    frame.loc[number < 2, "text"] += " Zebulon Quixwarp 4417882093"
    frame.loc[(number > 2) & (number < 9), "text"] += f" {SHARED}"
    names = frame["speaker"].map({"guide": NAME.title(), "tourist": STRANGER.title()})
    return frame.assign(speaker=names, dialogue_id=ID + frame["dialogue_id"])


@pytest.fixture(scope="module", params=["roles", "people"])
def saved(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    settings = {
        "roles": {"role_map": {NAME: "guide", "*": "tourist"}},
        "people": {"role_map": {"mari": NAME}, "speakers": "people"},
    }
    tagger = shaken(briefly_trained(private_table(), **settings[request.param]))
    tagger.save(folder / "model")
    tagger.export(folder / "export")
    return folder


def unpacked(content):
    if not zipfile.is_zipfile(io.BytesIO(content)):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"\n".join(unpacked(archive.read(name)) for name in archive.namelist())


def readable(folder, words):
    """Each of the words that a file holds, in UTF-8 or as NumPy stores text."""
    files = {x: unpacked(x.read_bytes()).lower() for x in folder.rglob("*") if x.is_file()}
    return {
        (file.name, word)
        for file, content in files.items()
        for word in words
        if any(word.encode(form) in content for form in ("utf-8", "utf-16-le", "utf-32-le"))
    }


@pytest.mark.parametrize("kind", ["model", "export"])
def test_no_file_holds_a_rare_word_a_speaker_or_an_id(saved, kind):
    assert readable(saved / kind, [SHARED]), "The search must find a word that is stored."
    assert not readable(saved / kind, [*RARE, STRANGER, ID])


def test_an_export_holds_no_name_of_the_role_map(saved):
    assert not readable(saved / "export", [NAME])


def scores(tagger, speaker, text="okay"):
    call = tagger.conversation()
    call.hear("guide", "shall I book it")
    return np.array(list(call.hear(speaker, text).scores["labels"].values()))


def test_an_export_still_knows_the_rare_words_and_the_names(saved):
    model, export = (Tagger.load(saved / kind) for kind in ("model", "export"))
    table = private_table()
    assert export.predict(table)["predicted_labels"].equals(
        model.predict(table)["predicted_labels"]
    )
    assert_same(scores(export, NAME, RARE[0]), scores(model, NAME, RARE[0]))
    if not export.manifest.schema.people:
        assert_same(scores(export, " MARISOL"), scores(export, "guide"))
        assert_same(scores(export, "anyone at all"), scores(export, "tourist"))
        assert_differ(scores(export, "anyone at all"), scores(export, "guide"))


def with_one_callers_details(number, address):
    frame = transcript(6)
    frame.loc[2, "text"] = f"Zebulon here, and my card is {number}."
    frame.loc[3, "text"] = f"Is that {number}? And the address is {address}"
    return frame


def members(folder):
    """Each file's bytes, and each archived file's, without the time and Python's object ids."""
    found = {}
    for file in (x for x in folder.rglob("*") if x.is_file()):
        name = file.relative_to(folder).as_posix()
        if not zipfile.is_zipfile(file):
            found[name] = file.read_bytes()
            continue
        with zipfile.ZipFile(file) as archive:
            found |= {f"{name}/{x}": archive.read(x) for x in archive.namelist()}
    del found["model.keras/metadata.json"]
    settings = found["model.keras/config.json"]
    found["model.keras/config.json"] = re.sub(rb'"shared_object_id": \d+', b"", settings)
    return found


def test_one_callers_number_and_address_make_no_difference_to_any_file(tmp_path):
    details = [
        ("4417 8820 9312 0042", "zebulon.q@flumwick.org"),
        ("1987", "thaddeus99@example.com"),
    ]
    for number, said in enumerate(details):
        keras.utils.clear_session()  # or layers would be numbered on from the first model's
        briefly_trained(with_one_callers_details(*said)).save(tmp_path / str(number))
    one, other = members(tmp_path / "0"), members(tmp_path / "1")
    assert one.keys() == other.keys()
    assert [name for name in one if one[name] != other[name]] == []


def test_the_batches_for_your_own_fit_have_stand_ins_too():
    frame = with_one_callers_details("4417 8820", "zebulon.q@flumwick.org")
    batches = untrained(frame, recogniser_share=0.0).dataset(frame, training=True)
    text = b" ".join(row for inputs, _ in batches for row in inputs["text"].numpy())
    assert b"and my card is" in text
    assert not re.search(b"4417|ebulon", text)
