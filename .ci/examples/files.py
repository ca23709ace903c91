"""Writes the tables that the manual's examples name, and a `model` trained on train.csv."""

import sys
from pathlib import Path

import pandas as pd
from role_slu.sample import sample_transcripts

from role_slu import Tagger
from role_slu.transcripts import write_table

DIALOGUES = {
    "train": 120,
    "calls": 120,
    "valid": 30,
    "test": 30,
    "other_calls": 30,
    "new_calls": 30,
}


def table(name: str, seed: int) -> pd.DataFrame:
    """The sample, with a turn number, a site, and three more label columns."""
    frame = sample_transcripts(DIALOGUES[name], seed)
    by_dialogue, text = frame.groupby("dialogue_id"), frame["text"]
    return frame.assign(
        dialogue_id=f"{name}-" + frame["dialogue_id"],
        turn=by_dialogue.cumcount() + 1,
        site=(by_dialogue.ngroup() % 2).map({0: "north", 1: "south"}),
        act=frame["labels"].str.split(";").str[0],
        topic=text.str.contains("book|ticket|price").map({True: "booking", False: "other"}),
        attributes=(text.str.len() < 12).map({True: "short", False: "long"}),
    )


folder = Path(sys.argv[1])
tables = {name: table(name, seed) for seed, name in enumerate(DIALOGUES)}
for name, frame in tables.items():
    for suffix in ("csv", "xlsx"):
        write_table(frame, folder / f"{name}.{suffix}")
Tagger().fit(tables["train"], tables["valid"], quiet=True).save(folder / "model")
