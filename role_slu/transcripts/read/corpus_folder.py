"""Reads a folder that holds a corpus's training, validation and test sets."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import listing
from role_slu.transcripts.formats.corpora import DSTC4_INDEX, DSTC4_SPLITS, is_session
from role_slu.transcripts.names import DIALOGUE_NAMES, header_key
from role_slu.transcripts.parsing.columns import find_column, other_columns
from role_slu.transcripts.read.reading import read_table
from role_slu.transcripts.read.sources import is_source
from role_slu.transcripts.times import CUE, END, START

SPLIT_NAMES = {
    "train": ("train",),
    "valid": ("valid", "validation", "val", "dev"),
    "test": ("test",),
}
NOT_LABELS = ("", START, END, CUE, DSTC4_INDEX, "text", "asr_text")


def read_splits(
    data: str | Path, layout: Layout | None = None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, Layout]:
    """Reads the training, validation and test sets of a corpus.

    Args:
        data: A folder with a file or a folder for each set, named `train`, `valid` (or `dev`) and
            `test`. Or a folder of DSTC4's numbered dialogues, which get the challenge's split.
        layout: The table options. If it names no label column, and there is none called `labels`,
            every column but the ids, speakers, times and texts is one.

    Returns:
        The three tables, and the layout with its label columns filled in.

    Raises:
        InputError: If a set is missing or there twice, or a file can't be read.

    Examples:
        >>> from role_slu.transcripts import read_splits, write_table
        >>> for name in ("train", "valid", "test"):
        ...     write_table(table.rename(columns={"labels": "act"}), f"{name}.csv")
        >>> train, valid, test, layout = read_splits(".")
        >>> layout.labels
        ('act',)
    """
    folder, layout = user_path(data), layout or Layout()
    if not folder.is_dir():
        raise InputError(
            f"{folder} is not a folder. Give one that holds train, valid and test tables, or "
            "DSTC4's numbered dialogue folders."
        )
    sessions = any(is_session(child) for child in folder.iterdir() if child.name.isdigit())
    paths = [
        _sessions(folder, split) if sessions else _table(folder, split) for split in SPLIT_NAMES
    ]
    train, valid, test = (read_table(split, layout) for split in paths)
    unnamed = layout.labels == Layout.labels and not layout.indicators
    if unnamed and find_column(train, "labels") is None:
        named = filter(None, (layout.utterance_id, layout.order))
        taken = set(map(header_key, (*named, *DIALOGUE_NAMES, *NOT_LABELS)))
        others = train.columns[other_columns(train, layout)]
        labels = tuple(name for name in others if header_key(name) not in taken)
        layout = replace(layout, labels=labels or layout.labels)
    if sessions and layout.empty_labels == "auto":  # an act may have no attributes
        layout = replace(layout, empty_labels="none")
    return train, valid, test, layout


def _sessions(folder: Path, split: str) -> list[Path]:
    paths = [folder / f"{number:03}" for number in DSTC4_SPLITS[split]]
    if missing := [path.name for path in paths if not path.is_dir()]:
        raise InputError(
            f"{folder} lacks the dialogues {listing(missing, 14)} of DSTC4's {split} split. "
            "Put every dialogue's folder directly in it."
        )
    return paths


def _table(folder: Path, split: str) -> list[Path]:
    children = sorted(folder.iterdir())
    found = [
        child
        for child in children
        if child.name.lower().split(".")[0] in SPLIT_NAMES[split]
        and (child.is_dir() or is_source(child))
    ]
    if len(found) != 1:
        names = listing(child.name for child in found or children) or "nothing"
        raise InputError(
            f"{folder} must have exactly one {split} table, such as {split}.csv or a folder "
            f"named {split}, but it has {names}."
        )
    return found
