"""The packaged model: a start for every default one, and ready to use as `conversation`."""

import shutil

import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file
from tiny_bert import tiny_bert
from tiny_models import assert_same, eagerly, transcript

from role_slu import Config, Tagger
from role_slu.layers.tokenizer import UNKNOWN
from role_slu.pretrained import multilingual
from role_slu.saving.folder import BASE

TALK = pd.DataFrame(
    [
        ("Ann", "What do you think about the price?"),
        ("Bob", "I think we should make it cheaper."),
        ("Cy", "Mm-hmm."),
    ],
    columns=["speaker", "text"],
).assign(dialogue_id=1)


@pytest.fixture(autouse=True)
def nothing_is_downloaded(monkeypatch):
    def refuse(*arguments, **options):
        pytest.fail(f"Asked the Hub for {arguments}.")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)


@pytest.fixture(scope="module")
def base():
    return Tagger.load("conversation")


def ids_of(tagger, text):
    return tagger.model.get_layer("tokenizer")(np.array([text], object))[0][:-1].numpy()


def vectors(tagger, text):
    return tagger.model.get_layer("words").table.numpy()[ids_of(tagger, text)]


def test_it_is_small():
    assert 0 < sum(path.stat().st_size for path in BASE.iterdir()) < 15_000_000


def test_it_tags_any_speakers(base):
    tagged = base.predict(TALK)
    (column,) = tagged.filter(like="predicted_")
    question, statement, murmur = tagged[column].str.lower()
    assert "elicit" in question and "elicit" not in statement and murmur == "backchannel"
    renamed = base.predict(TALK.assign(speaker=["1", "导游", "teacher"]))
    pd.testing.assert_frame_equal(renamed.drop(columns="speaker"), tagged.drop(columns="speaker"))


def test_a_folder_of_that_name_wins(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(project / "model", "conversation")
    assert Tagger.load("conversation").manifest.schema.roles == ("guide", "tourist")


def test_english_starts_from_it_and_trains_without_a_download(base):
    tagger = Tagger(Config(epochs=1, cross_validate=False)).build(transcript())
    kernels = (x.model.get_layer("sentence_encoder").get_weights()[0] for x in (tagger, base))
    assert_same(*kernels)
    assert base.config.codebook and not tagger.config.codebook
    with eagerly():
        tagger.fit(transcript(), quiet=True)
    assert UNKNOWN not in ids_of(tagger, "battery")
    assert_same(vectors(tagger, "battery"), vectors(base, "battery"))


def test_naming_it_as_the_start_needs_no_download_either(base):
    tagger = Tagger().build(transcript(), init_from="conversation")
    assert_same(vectors(tagger, "battery"), vectors(base, "battery"))


def test_another_language_gets_multilingual_vectors_among_the_english_ones(
    base, tmp_path, monkeypatch
):
    """In the stand-in for the Hub's model, a word and its translation have one vector."""
    english = [x for x in base.model.get_layer("tokenizer").vocabulary if x.isalpha()][:400]
    meanings = {"gracias": "thanks", "precio": "price", "manzana": "apple", "viernes": "friday"}
    english = list(dict.fromkeys([*english, *meanings.values()]))
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *english, *meanings]
    table = vectors(base, " ".join([*["the"] * 4, *english, *meanings.values()]))
    folder = tiny_bert(tmp_path)
    (folder / "vocab.txt").write_text("\n".join(pieces) + "\n", "utf-8")
    save_file({"word_embeddings.weight": table[:, ::-1].copy()}, folder / "model.safetensors")
    monkeypatch.setattr(multilingual, "MULTILINGUAL", str(folder))

    frame = transcript()
    tagger = Tagger().build(frame.assign(text=np.resize(list(meanings), len(frame))))
    found, wanted = vectors(tagger, " ".join(meanings)), vectors(base, " ".join(meanings.values()))
    distances = np.linalg.norm(found[:, None] - wanted, axis=-1)
    assert distances.argmin(axis=1).tolist() == [0, 1, 2, 3]
    assert ids_of(tagger, "battery").tolist() == [UNKNOWN]
