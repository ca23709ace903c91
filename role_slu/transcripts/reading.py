"""Files to one table of text cells."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from role_slu.layout import Layout
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.origin import remember_options


def read_transcripts(
    *paths: str | Path, layout: Layout | None = None, **options: Any
) -> pd.DataFrame:
    """Read files as one table of text cells."""
    frames = [pd.read_csv(path, dtype=str, keep_default_na=False) for path in paths]
    if len(frames) > 1:
        frames = [f.assign(**{FILE_COLUMN: str(p)}) for f, p in zip(frames, paths, strict=True)]
    frame = pd.concat(frames, ignore_index=True).fillna("")
    remember_options(frame, replace(layout or Layout(), **options))
    return frame


def read_chunks(*paths: str | Path, layout: Layout, rows: int = 20_000) -> Iterator[pd.DataFrame]:
    """The same table, a part at a time."""
    yield read_transcripts(*paths, layout=layout)


def read_splits(
    folder: str | Path, layout: Layout | None = None
) -> tuple[pd.DataFrame, pd.DataFrame, pd.DataFrame, Layout]:
    """A folder's train, valid and test tables, and their layout."""
    train, valid, test = (
        read_transcripts(next(Path(folder).glob(f"{name}.*")))
        for name in ("train", "valid", "test")
    )
    labels = tuple(c for c in train.columns if c not in ("dialogue_id", "speaker", "text"))
    return train, valid, test, layout or Layout(labels=labels)
