"""What `sheet` and `Tagger.review` return: rows for a coder."""

from dataclasses import dataclass
from numbers import Integral
from pathlib import Path

import pandas as pd

from role_slu.analysis.dialogue_ids import id_table
from role_slu.analysis.review.workbook import Task, write_review
from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.review_columns import CHECK, CODE, RUN, TASK, hash_of
from role_slu.transcripts.write.workbook import MAX_SHEET_CELL


@dataclass(frozen=True, repr=False)
class Review(Task):
    """Rows for a coder, in runs with their context. `save` writes the workbook."""

    def save(self, path: str | Path, overwrite: bool = False) -> Path:
        """A file that is there already may hold a coder's work, so it takes `overwrite`."""
        check_workbook_path(path, overwrite)
        write_review(self, path)
        return Path(path)

    def __repr__(self) -> str:
        task = self.table[TASK]
        to_check = f" and {(task == CHECK).sum():,} to check" if (task == CHECK).any() else ""
        runs = self.table[RUN].nunique()
        return f"{(task == CODE).sum():,} row(s) to code{to_check}, in {runs:,} run(s) of talk."

    def _repr_html_(self) -> str:
        shown = self.table.drop(columns=list(columns.HIDDEN), errors="ignore").head(12)
        return f"<p>{self!r}</p>{shown.to_html(index=False, classes='tex2jax_ignore')}"


def sheet_table(
    shown: pd.DataFrame, cells: dict[str, object], id_headers: list[str], layout: Layout
) -> pd.DataFrame:
    """The columns of every coder's workbook.

    Args:
        shown: Each row's `key`, `speaker` and `text`, and our own columns.
        cells: The label columns, and what goes beside them.
    """
    ids = id_table(shown["key"], id_headers).set_axis(shown.index)
    text = shown["text"].str[: MAX_SHEET_CELL // 2]
    talk = {layout.speaker: shown["speaker"], layout.text_column: text}
    if len(layout.text_columns) > 1:  # one for each speaker, as in the transcripts
        own = shown["speaker"].where(shown["speaker"].isin(layout.text_columns), layout.text_column)
        talk = {name: text.where(own == name, "") for name in layout.text_columns}
    table = {
        RUN: shown[RUN],
        **ids,
        **talk,
        TASK: shown[TASK],
        **cells,
        **shown[[name for name in columns.HIDDEN if name in shown]],
        columns.HASH: list(map(hash_of, shown["text"])),
    }
    if FILE_COLUMN in ids:
        table[columns.FILE] = ids[FILE_COLUMN]
    return pd.DataFrame(table).reset_index(drop=True)


def check_workbook_path(path: str | Path, overwrite: bool) -> None:
    if Path(path).suffix.lower() != ".xlsx":
        raise InputError(f"A coder's rows go in a workbook, so end {path} with .xlsx.")
    if user_path(path).exists() and not overwrite:
        raise InputError(
            f"{path} exists, and may hold a coder's work. Choose another name, or use --overwrite."
        )


def check_number(option: str, number: int, least: int, most: int) -> None:
    if not isinstance(number, Integral) or not least <= number <= most:
        raise InputError(f"{option} is {number!r}. Give a whole number from {least} to {most:,}.")
