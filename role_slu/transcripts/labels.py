"""Label cells and True/False columns, as tuples of labels with one spelling each."""

import re
from collections import Counter

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.columns import read_column
from role_slu.transcripts.layout import INDICATOR_GROUP, Layout, fold
from role_slu.transcripts.limits import MAX_LABELS
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.spellings import commonest_spellings

NOT_LABELLED = "n/a"
_TRUE = ("true", "1", "1.0", "yes", "y", "x", "t")
_FALSE = ("false", "0", "0.0", "no", "n", "f")
_PRINTED_LIST = re.compile(r"""\[\s*(?:(?:'[^']*'|"[^"]*")\s*(?:,\s*)?)*\]""")


def read_group(frame: pd.DataFrame, group: str, layout: Layout) -> tuple[np.ndarray, list[str]]:
    """Each row's labels, None where it is not labelled, and notes on merged spellings."""
    if layout.indicators and group == INDICATOR_GROUP:
        found = {name: read_column(frame, name, layout) for name in layout.indicators}
        if columns := {name: cells for name, cells in found.items() if cells is not None}:
            return _read_indicators(frame, columns, layout), []
    column = read_column(frame, group, layout)
    if column is None:
        return np.full(len(frame), None), []
    codes, cells = distinct(column)
    values = set(map(fold, cells)) - {"", NOT_LABELLED}
    if values and values <= {"true", "false"}:
        return _read_indicators(frame, {group: column}, layout), []

    split = [_split(cell, layout) for cell in cells]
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
        None if labels is None else tuple(sorted({spellings[label] for label in labels}, key=fold))
        for labels in split
    )
    merged = [f"{old} -> {new}" for old, new in spellings.items() if old != new]
    notes = [f"Merged label spellings in {group!r}: {listing(merged)}."] if merged else []
    return tuples[codes], notes


def _split(cell: str, layout: Layout) -> list[str] | None:
    if fold(cell) == NOT_LABELLED:
        return None
    if _PRINTED_LIST.fullmatch(cell.strip()):  # how pandas writes a list into a CSV cell
        parts = [quoted[1:-1] for quoted in re.findall(r"""'[^']*'|"[^"]*\"""", cell)]
    else:
        parts = cell.split(None if layout.label_separator == " " else layout.label_separator)
    labels = [_mapped(part, layout) for part in parts if fold(part) not in ("", NOT_LABELLED)]
    return labels if labels or layout.empty_labels == "none" else None


def _mapped(label: str, layout: Layout) -> str:
    return layout.label_map.get(fold(label), " ".join(label.split()))


def _read_indicators(
    frame: pd.DataFrame, columns: dict[str, np.ndarray], layout: Layout
) -> np.ndarray:
    """A row is labelled if any of its cells is filled, even with False."""
    ticked = np.zeros((len(frame), len(columns)), bool)
    labelled = np.zeros(len(frame), bool)
    blank = (NOT_LABELLED,) if layout.empty_labels == "none" else (NOT_LABELLED, "")
    for number, (name, column) in enumerate(columns.items()):
        codes, cells = distinct(column)
        for code, cell in enumerate(cells):
            if fold(cell) not in (*_TRUE, *_FALSE, "", NOT_LABELLED):
                raise InputError(
                    f"{locate(frame, int(np.argmax(codes == code)))}: the True/False column "
                    f"{name!r} holds {listing([cell])}. Write True or False, 1 or 0, or yes or "
                    "no; name a column of label names with --labels."
                )
        ticked[:, number] = np.array([fold(cell) in _TRUE for cell in cells], bool)[codes]
        labelled |= np.array([fold(cell) not in blank for cell in cells], bool)[codes]
    labels = objects(_mapped(name, layout) for name in columns)
    codes, patterns = distinct_rows(ticked)
    tuples = objects(tuple(sorted(set(labels[pattern]), key=fold)) for pattern in patterns)[codes]
    tuples[~labelled] = None
    return tuples


def distinct_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For a boolean matrix: each row's number, and the distinct rows."""
    packed = np.ascontiguousarray(np.packbits(matrix, axis=1))
    as_bytes = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, codes = np.unique(as_bytes, return_index=True, return_inverse=True)
    return codes, matrix[first]
