"""Reads the rows of coders' workbooks: what each showed, and what the coder answered."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import warn
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus, DrawRecord, answered
from role_slu.transcripts.origin import Locator
from role_slu.transcripts.parsing.columns import has_column, read_cells
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.review_columns import RANDOM, SHEET, STATUS, STATUSES, hash_of


@dataclass(frozen=True)
class Shown:
    """An utterance as a workbook showed it, and what the coder answered."""

    row: int  # in the table that the workbook was read into
    coder: str  # the workbook's name
    file: str  # of the transcript, if the workbook was made from several
    dialogue_id: str
    place: int
    text: str  # with any corrections by the coder
    text_hash: str  # without them
    is_piece: bool  # of a turn that `review --split` cut, in release 0.3.0
    status: str
    answers: dict[str, tuple[str, ...] | None]  # for each label group
    drawn: DrawRecord | None

    @property
    def is_answered(self) -> bool:
        return any(cell is not None for cell in self.answers.values())


def workbook_rows(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Whether each row of a table comes from a coder's workbook."""
    if not any(has_column(frame, x) for x in (columns.PLACE, columns.RUN, columns.TASK)):
        return np.zeros(len(frame), bool)
    cells = _our_cells(frame, layout)
    rows = (cells[columns.PLACE] != "") | cells[columns.TASK].isin((columns.CODE, columns.CHECK))
    return (rows | (cells[columns.RUN] != "") & cells[STATUS].isin(STATUSES)).to_numpy()


def read_shown(frame: pd.DataFrame, said: Corpus, layout: Layout, read_labels: bool) -> list[Shown]:
    """The workbooks' rows. `said` has each of them as an utterance."""
    frame = Locator(frame).passed_on(frame.take(said.row), said.row)
    cells = _checked(_our_cells(frame, layout), said)
    # Reading puts the workbook's name before that of the transcript's file.
    keys = pd.Series(said.key).str.partition(KEY_SEPARATOR)
    cells["id"] = keys[2]
    cells["file"] = cells[columns.FILE].where(
        cells[columns.FILE] != "", keys[0].str.partition(": ")[2]
    )
    cells["coder"] = [
        both.removesuffix(file).removesuffix(": ")
        for both, file in zip(keys[0], cells["file"], strict=True)
    ]
    answers = _answers(frame if read_labels else frame.iloc[:, :0], cells, said, layout)
    rows = [
        _shown(int(row), text, own, dict(zip(answers, given, strict=True)))
        for row, text, own, *given in zip(
            said.row, said.text, cells.to_dict("records"), *answers.values(), strict=True
        )
    ]
    _require_whole_rows(rows, said)
    return rows


def _our_cells(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    found = {name: read_cells(frame, name, layout) for name in columns.COLUMNS}
    texts = {name: "" if cells is None else cells.to_pandas() for name, cells in found.items()}
    return pd.DataFrame(texts, range(len(frame)))


def _checked(cells: pd.DataFrame, said: Corpus) -> pd.DataFrame:
    """The cells, with numbers as such. A row that has lost one of them stops the command."""
    numbers = cells[list(columns.NUMBERS)].apply(pd.to_numeric, errors="coerce")
    right = (numbers > 0) & (numbers <= pd.Series(columns.NUMBERS))
    right[columns.DRAW] = cells[columns.DRAW] != ""
    right.loc[cells[STATUS] != RANDOM, right.columns != columns.PLACE] = True
    right[STATUS] = cells[STATUS].isin(STATUSES)
    for name, rows in right.items():
        if not rows.all():
            cell = cells[name][rows.idxmin()]
            raise InputError(
                f"{said.where(rows.idxmin())}: this row of a coder's workbook can't be placed, for "
                f"its {name!r} is {listing([cell]) if cell else 'missing'}. Restore that column, "
                "which may be hidden, from the workbook as it was written."
            )
    return cells.assign(**numbers)


def _answers(
    frame: pd.DataFrame, cells: pd.DataFrame, said: Corpus, layout: Layout
) -> dict[str, np.ndarray]:
    """For each group, the coders' labels. A blank is no answer, except on some rows of a sheet."""
    typed = {group: _labels(frame, group, layout, "unlabelled") for group in layout.labels}
    if layout.empty_labels != "none":
        return typed
    reached = _reached(cells, np.any([answered(x) for x in typed.values()], axis=0))
    if (left := (cells[STATUS] == SHEET).to_numpy() & ~reached).any() and frame.shape[1]:
        warn(
            f"{left.sum():,} row(s) of a sheet come after its last answer, or in a dialogue that "
            f"has none, so they count as uncoded. The first is {said.where(int(left.argmax()))}. "
            f"If no label applies to them, choose {columns.NO_LABEL} on their dialogue's last row."
        )
    return {x: np.where(reached, _labels(frame, x, layout, "none"), typed[x]) for x in typed}


def _labels(frame: pd.DataFrame, group: str, layout: Layout, empty_labels: str) -> np.ndarray:
    """The labels in a drop-down have been through the label map already, so it leaves them be."""
    label_map = layout.label_map_of(group)
    label_map |= {new: new for new in label_map.values()}
    plain = replace(layout, indicators=(), label_map=label_map, empty_labels=empty_labels)
    return read_group(frame, group, plain)[0]


def _reached(cells: pd.DataFrame, filled: np.ndarray) -> np.ndarray:
    """The rows of sheets that their coders have read, working from the top down.

    They are in a dialogue that has an answer, and no further down than the sheet's last answer.
    """
    rows = cells.assign(filled=filled).sort_values([columns.RUN, columns.PLACE])
    begun = rows.groupby(["coder", "file", "id"])["filled"].transform("any")
    before_last = rows[::-1].groupby("coder")["filled"].cummax()
    return (begun & before_last & (rows[STATUS] == SHEET)).sort_index().to_numpy()


def _shown(row: int, text: str, cells: dict, answers: dict) -> Shown:
    drawn = None
    if cells[STATUS] == RANDOM:
        drawn = DrawRecord(
            draw=cells[columns.DRAW],
            run=int(cells[columns.RUN]),
            number=int(cells[columns.NUMBER]),
            chance=cells[columns.CHANCE],
            uncoded_rows=int(cells[columns.DRAWN_FROM]),
            coded_before=cells[columns.CODED_BEFORE],
            answered=any(cell is not None for cell in answers.values()),
        )
    return Shown(
        row=row,
        coder=cells["coder"],
        file=cells["file"],
        dialogue_id=cells["id"],
        place=int(cells[columns.PLACE]),
        text=text,
        text_hash=cells[columns.HASH] or hash_of(text),
        is_piece=cells[columns.SPLIT] != "",
        status=cells[STATUS],
        answers=answers,
        drawn=drawn,
    )


def _require_whole_rows(rows: list[Shown], said: Corpus) -> None:
    """A correction gives a row new words. Sorting some columns gives it those that another lost."""
    changed = [row for row in rows if hash_of(row.text) != row.text_hash]
    lost = {(row.coder, row.text_hash) for row in changed}
    if moved := [row for row in changed if (row.coder, hash_of(row.text)) in lost]:
        raise InputError(
            f"{said.locate(moved[0].row)}: {len(moved):,} row(s) of this workbook have another "
            "row's words, so the visible columns were sorted or moved without the hidden ones, "
            "which say where each answer belongs. Undo that, or sort the visible columns back. To "
            "sort whole rows, use the arrows in the header."
        )
