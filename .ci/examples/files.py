"""Writes the files that the manual's examples name, and a `model` trained on train.csv.

All of them are made from the package's synthetic sample. Pages import `fill_in` and
`archive_labels`, to play the part of an annotator.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

from role_slu.sample import sample_transcripts
from role_slu.transcripts import write_table

DIALOGUES = {
    "train": 120,
    "calls": 120,
    "valid": 30,
    "test": 30,
    "other_calls": 30,
    "new_calls": 30,
}
TALK = ["dialogue_id", "speaker", "text"]
WRONG_LLM_LABELS = 0.2  # of the rows


def sample(name: str, dialogues: int, seed: int) -> pd.DataFrame:
    frame = sample_transcripts(dialogues, seed)
    return frame.assign(dialogue_id=f"{name}-" + frame["dialogue_id"])


def with_more_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Adds a turn number, a site, and three more label columns."""
    by_dialogue, text = frame.groupby("dialogue_id"), frame["text"]
    return frame.assign(
        turn=by_dialogue.cumcount() + 1,
        site=(by_dialogue.ngroup() % 2).map({0: "north", 1: "south"}),
        act=frame["labels"].str.split(";").str[0],
        topic=text.str.contains("book|ticket|price").map({True: "booking", False: "other"}),
        attributes=(text.str.len() < 12).map({True: "short", False: "long"}),
    )


def with_llm_labels(frame: pd.DataFrame) -> pd.DataFrame:
    """Adds a column like a language model's: the true labels, some swapped for another row's."""
    random = np.random.default_rng(0)
    is_wrong = random.random(len(frame)) < WRONG_LLM_LABELS
    return frame.assign(llm=frame["labels"].mask(is_wrong, random.permutation(frame["labels"])))


def archive() -> pd.DataFrame:
    """Returns dialogues from two sites, where the guides of the north make more offers."""
    frame = sample("archive", 400, seed=10)
    has_offer = frame["labels"].eq("offer").groupby(frame["dialogue_id"]).any()
    is_north = np.random.default_rng(0).random(len(has_offer)) < np.where(has_offer, 0.7, 0.1)
    sites = pd.Series(np.where(is_north, "north", "south"), has_offer.index)
    return frame.assign(site=frame["dialogue_id"].map(sites))


def archive_labels() -> Callable[[dict], str]:
    """Returns a function that gives the true labels of a workbook's row from archive.csv."""
    labels = archive().groupby("dialogue_id")["labels"].agg(list)
    return lambda row: labels[row["dialogue_id"]][int(row["review_place"]) - 1]


def fill_in(path: str, label_of: Callable[[dict], str]) -> None:
    """Fills in every row that a workbook asks for. `label_of` gets the row's cells by name."""
    book = openpyxl.load_workbook(path)
    header, *rows = book["review"].rows
    names = [cell.value for cell in header]
    for cells in rows:
        row = {name: cell.value for name, cell in zip(names, cells, strict=True)}
        if row["review_task"]:
            cells[names.index("labels")].value = label_of(row)
    book.save(path)


def as_subtitles(dialogue: pd.DataFrame) -> str:
    """Returns a dialogue as WebVTT, with a cue for each whole turn."""
    turn = dialogue["speaker"].ne(dialogue["speaker"].shift()).cumsum()
    cues = ["WEBVTT"]
    for number, (_, rows) in enumerate(dialogue.groupby(turn)):
        minutes, seconds = divmod(5 * number, 60)
        times = f"{minutes:02}:{seconds:02}.000 --> {minutes:02}:{seconds + 4:02}.000"
        cues.append(f"{times}\n<v {rows['speaker'].iloc[0]}>{' '.join(rows['text'])}")
    return "\n\n".join(cues) + "\n"


def write_files(folder: Path) -> None:
    tables = {
        name: with_more_columns(sample(name, dialogues, seed))
        for seed, (name, dialogues) in enumerate(DIALOGUES.items())
    }
    for name, frame in tables.items():
        for suffix in ("csv", "xlsx"):
            write_table(frame, folder / f"{name}.{suffix}")

    few_labels = sample("labelled", 20, seed=6)
    others = {
        "labelled": few_labels,
        "unlabelled": sample("unlabelled", 40, seed=7)[TALK],
        "today": sample("today", 5, seed=14)[TALK],
        "archive": archive()[[*TALK, "site"]],
        "train_llm": with_llm_labels(few_labels),
        "valid_llm": with_llm_labels(tables["valid"][[*TALK, "labels"]]),
        "test_llm": with_llm_labels(tables["test"][[*TALK, "labels"]]),
    }
    for name, frame in others.items():
        write_table(frame, folder / f"{name}.csv")
    (folder / "recordings").mkdir(exist_ok=True)
    for name, dialogue in sample_transcripts(20, seed=11).groupby("dialogue_id"):
        (folder / "recordings" / f"{name}.vtt").write_text(as_subtitles(dialogue), "utf-8")


def train_model(folder: Path) -> None:
    from role_slu import Tagger, read_transcripts  # only here, since it starts TensorFlow

    train, valid = (read_transcripts(folder / name) for name in ("train.csv", "valid.csv"))
    Tagger().fit(train, valid, quiet=True).save(folder / "model")


if __name__ == "__main__":
    write_files(Path(sys.argv[1]))
    train_model(Path(sys.argv[1]))
