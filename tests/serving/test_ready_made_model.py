"""The committed export works from a clone."""

import json
from pathlib import Path

import pandas as pd
import pytest

from role_slu import Config, Tagger
from role_slu.pages.text import escape_markdown
from role_slu.saving import folder
from role_slu.saving.manifest import Manifest
from role_slu.transcripts.codebook import named_definitions

BASE = Path(__file__).parents[2] / "exported_models" / "task_dialogue"
CHAT = [
    ("user", "I need a table for two tonight.", "INFORM;INFORM_INTENT"),
    ("system", "Which city should I look in?", "REQUEST"),
    ("user", "San Jose, please.", "INFORM"),
    ("system", "Please confirm: a table for 2 at Sino at 7 pm.", "CONFIRM"),
    ("user", "Yes, that works.", "AFFIRM"),
]


def test_it_tags_a_chat_live_and_as_a_table():
    tagger = Tagger.load(BASE)
    frame = pd.DataFrame(CHAT, columns=["speaker", "text", "expected"])
    call = tagger.conversation()

    replies = [call.hear(speaker, text) for speaker, text, _ in CHAT]

    assert [reply.labels["labels"] for reply in replies] == frame["expected"].tolist()
    assert tagger.predict(frame)["predicted_labels"].tolist() == frame["expected"].tolist()
    assert "NOTIFY_SUCCESS" in replies[-1].next_labels["system"]["labels"]


@pytest.mark.parametrize("name", ["conversation", "task_dialogue"])
def test_every_label_is_defined_in_the_model_its_card_and_what_rebuilds_it(name):
    if name == "conversation":
        manifest, card = Manifest.read(folder.BASE), folder.BASE / "README.md"
        rebuilt = Config(codebook=BASE.parents[1] / "scripts" / "base_model" / "codebook.csv")
    else:
        manifest, card = Manifest.read(BASE / "1" / folder.EXTRAS), BASE / "README.md"
        rebuilt = Config(**json.loads((BASE / "settings.json").read_text("utf-8")))
    codebook = manifest.config.codebook
    assert {code["label"] for code in codebook} == set(manifest.schema.groups[0].labels)
    assert codebook == rebuilt.codebook
    for label, meaning in named_definitions(codebook):
        assert escape_markdown(f"- {label}: {meaning}") in card.read_text("utf-8").splitlines()


def test_it_stays_small():
    sizes = [path.stat().st_size for path in (BASE / "1").rglob("*") if path.is_file()]
    assert 0 < sum(sizes) <= 15_000_000
