"""What `Tagger.review` returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_names import id_headers, id_table
from role_slu.analysis.shortlist import CODE, Shortlist
from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.plumbing.paths import user_path
from role_slu.transcripts import Layout, Schema
from role_slu.transcripts.review.columns import (
    CHECK,
    CURRENT,
    PICKED,
    PLACE,
    RUN,
    SEEN,
    STATUS,
    SUGGESTED,
    TASK,
)

MOST_ROWS = 20_000


@dataclass(frozen=True, repr=False)
class Review:
    """Rows for a coder, in runs with their context. `save` writes the workbook."""

    table: pd.DataFrame  # the workbook's sheet
    schema: Schema
    layout: Layout
    asked: pd.DataFrame  # for each label column, whether each row's cell is to be filled

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """A file that is there already may hold a coder's work, so it takes `overwrite`."""
        from role_slu.analysis.workbook import write_review

        check_workbook_path(path, overwrite)
        write_review(self, path)
        return Path(path)

    def __repr__(self) -> str:
        task = self.table[TASK]
        return (
            f"{(task == CODE).sum():,} row(s) to code and {(task == CHECK).sum():,} to check, in "
            f"{self.table[RUN].nunique():,} run(s) with their context."
        )

    def _repr_html_(self) -> str:
        shown = self.table.drop(columns=STATUS).head(12)
        return f"<p>{self!r}</p>{shown.to_html(index=False, classes='tex2jax_ignore')}"


def check_workbook_path(path: str | Path, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"A review is a workbook, so end {path} with .xlsx.")
    if user_path(path).exists() and not overwrite:
        raise InputError(
            f"{path} exists, and may hold a coder's work. Choose another name, or use --overwrite."
        )


def check_rows(rows: int) -> None:
    if not isinstance(rows, Integral) or not 1 <= rows <= MOST_ROWS:
        raise InputError(f"--rows is {rows!r}. Give a whole number from 1 to {MOST_ROWS:,}.")


def review(stream: Iterable[Tagged], rows: int, random: bool = False, seed: int = 0) -> Review:
    check_rows(rows)
    shortlist, last = Shortlist(rows, np.random.default_rng(seed) if random else None), None
    for tagged in stream:
        if len(tagged.corpus):
            shortlist.add(last := tagged)
    if last is None or (shown := shortlist.finish()).empty:
        raise InputError(
            "There is nothing to review: no row with text is uncoded"
            + ("." if random else ", and the model doubts none of the codes.")
        )
    schema, layout, task = last.schema, last.layout, shown["task"]
    table = {
        RUN: shown["run"],
        **id_table(shown["key"], id_headers(last)),
        PLACE: shown["place"],
        layout.speaker: shown["speaker"],
        layout.text_column: shown["text"],
        TASK: task,
    }
    asked = {}
    for group in schema.groups:
        current, column = shown[CURRENT + group.name], layout.column_of(group.name)
        asked[column] = shown[f"uses_{group.name}"] & (task != "")
        if (current != "").any():
            table[CURRENT + group.name] = current
        table[SUGGESTED + group.name] = shown[SUGGESTED + group.name].where(asked[column], "")
        table[column] = ""
    statuses = {CODE: SEEN if random else PICKED, CHECK: CHECK, "": SEEN}
    table[STATUS] = task.map(statuses)
    return Review(pd.DataFrame(table), schema, layout, pd.DataFrame(asked))
