"""Label cells and True/False columns, as tuples of labels with one spelling each."""

import re
from collections import Counter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import INDICATOR_GROUP, Layout
from role_slu.transcripts.cells import coded, distinct_rows, listing, objects
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.label_cells import NotLabels, split_cells
from role_slu.transcripts.parsing.spellings import commonest_spellings

NOT_LABELLED = "n/a"
_UNCODED = (NOT_LABELLED, "#n/a")  # the second is what Excel's look-ups give
_TRUE = re.compile(r"true|yes|[yxt]|[1-9]\d*(\.0)?")  # a count is a tick too
_FALSE = ("false", "0", "0.0", "no", "n", "f")


def read_group(
    frame: pd.DataFrame, group: str, layout: Layout, skip: np.ndarray | None = None
) -> tuple[np.ndarray, list[str]]:
    """Each row's labels, None where it is not labelled, and notes on merged spellings.

    The rows that `skip` marks are read as empty.
    """
    if layout.indicators and group == INDICATOR_GROUP:
        found = {name: read_cells(frame, name, layout) for name in layout.indicators}
        if columns := {name: cells for name, cells in found.items() if cells is not None}:
            return _read_indicators(frame, columns, layout), []
    name = layout.column_of(group)
    column = read_cells(frame, name, layout)
    if column is None:
        return np.full(len(frame), None), []
    if skip is not None:
        column = pc.if_else(skip, "", column)
    codes, cells = coded(column)
    values = set(map(caseless, cells)) - {"", *_UNCODED}
    if values and values <= {"true", "false"}:
        return _read_indicators(frame, {group: column}, layout), []

    try:
        parts = split_cells(cells, name, layout.label_separator)
    except NotLabels as error:
        raise InputError(f"{locate(frame, int(np.argmax(codes == error.cell)))}: {error}") from None
    label_map = _label_map(layout, group)
    split = [_mapped(labels, label_map, layout) for labels in parts]
    counts: Counter[str] = Counter()
    for labels, count in zip(split, np.bincount(codes).tolist(), strict=True):
        for label in labels or ():
            counts[label] += count
    spellings = commonest_spellings(counts)
    if (n_labels := len(set(spellings.values()))) > MAX_LABELS:
        raise InputError(
            f"{name_of(frame)}: the column {group!r} has {n_labels:,} distinct labels, such "
            f"as {listing(list(counts)[:3])}, and the limit is {MAX_LABELS:,}. Check that --labels "
            "names the label column and that --label-separator is right."
        )
    tuples = objects(
        None
        if labels is None
        else tuple(sorted({spellings[label] for label in labels}, key=caseless))
        for labels in split
    )
    merged = [f"{old} -> {new}" for old, new in spellings.items() if old != new]
    notes = [f"Merged label spellings in {group!r}: {listing(merged)}."] if merged else []
    return tuples[codes], notes


def _label_map(layout: Layout, group: str) -> dict[str, str]:
    return {name_key(old): new for old, new in layout.label_map_of(group).items()}


def _mapped(parts: list[str] | None, label_map: dict[str, str], layout: Layout) -> list[str] | None:
    """The labels that a cell's parts stand for, or None if the cell is not labelled."""
    if parts is None:
        return [] if layout.empty_labels == "none" else None
    found = [label_map.get(name_key(part), " ".join(part.split())) for part in parts]
    labels = [label for label in found if caseless(label) not in _UNCODED]
    return labels if labels or not found else None


def _read_indicators(
    frame: pd.DataFrame, columns: dict[str, pa.Array], layout: Layout
) -> np.ndarray:
    """A row is labelled if any of its cells is filled, even with False."""
    ticked = np.zeros((len(frame), len(columns)), bool)
    labelled = np.zeros(len(frame), bool)
    blank = _UNCODED if layout.empty_labels == "none" else (*_UNCODED, "")
    for number, (name, column) in enumerate(columns.items()):
        codes, cells = coded(column)
        is_tick = np.array([bool(_TRUE.fullmatch(caseless(cell))) for cell in cells], bool)
        for code, cell in enumerate(cells):
            if not is_tick[code] and caseless(cell) not in (*_FALSE, "", *_UNCODED):
                raise InputError(
                    f"{locate(frame, int(np.argmax(codes == code)))}: the True/False column "
                    f"{name!r} holds {listing([cell])}. Write True or False, 1 or 0, or yes or "
                    "no; name a column of label names with --labels."
                )
        ticked[:, number] = is_tick[codes]
        labelled |= np.array([caseless(cell) not in blank for cell in cells], bool)[codes]
    label_map = _label_map(layout, INDICATOR_GROUP)
    labels = objects(label_map.get(name_key(name), " ".join(name.split())) for name in columns)
    codes, patterns = distinct_rows(ticked)
    tuples = objects(tuple(sorted(set(labels[pattern]), key=caseless)) for pattern in patterns)
    return np.where(labelled, tuples[codes], np.array(None))


def writes_false(frame: pd.DataFrame, layout: Layout) -> bool:
    """Whether the True/False columns say False in so many words, so that a blank is uncoded."""
    columns = filter(None, (read_cells(frame, name, layout) for name in layout.indicators))
    return any(caseless(cell) in _FALSE for column in columns for cell in coded(column)[1])
