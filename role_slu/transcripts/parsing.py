"""Any DataFrame to a validated corpus."""

from collections import Counter
from functools import partial

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.transcripts.cells import FILE_COLUMN, distinct, objects
from role_slu.transcripts.coders import merge_coders
from role_slu.transcripts.columns import (
    find_column,
    label_columns,
    read_column,
    require_columns,
)
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.labels import read_group
from role_slu.transcripts.layout import Layout, fold
from role_slu.transcripts.origin import locate, name_of
from role_slu.transcripts.spellings import commonest_spellings


def parse(
    frame: pd.DataFrame, layout: Layout, need_labels: bool, read_labels: bool = True
) -> Corpus:
    """Validate a table. With `need_labels`, label columns must exist and hold some label.

    Without `read_labels`, every row is unlabelled, whatever the label columns hold.
    """
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, not {type(frame).__name__}. "
            "Open files with role_slu.read_transcripts."
        )
    wanted = label_columns(layout) if need_labels else []
    if all(find_column(frame, group) is not None for group in layout.labels):
        wanted = []  # a model trained on True/False columns also reads a column of label names
    require_columns(frame, [layout.speaker, layout.text, *wanted])
    if not len(frame):
        raise InputError(f"{name_of(frame)} has no rows. Give one utterance a row.")

    source = frame if read_labels else frame.iloc[:, :0]
    groups = {group: read_group(source, group, layout) for group in layout.labels}
    if need_labels and not any(any(cells) for cells, _ in groups.values()):
        raise InputError(
            f"{name_of(frame)} has no labelled row: {', '.join(label_columns(layout))} is empty "
            "throughout. Fill in labels, or name the label column with --labels."
        )
    text = _column(frame, layout.text, layout)
    text[np.fromiter(map(str.isspace, text), bool, len(text))] = ""
    dialogue, key = _dialogues(frame, layout)
    corpus = Corpus(
        dialogue,
        _speakers(frame, layout),
        text,
        {group: cells for group, (cells, _) in groups.items()},
        key=key,
        locate=partial(locate, frame.copy(deep=False)),
        notes=tuple(note for _, notes in groups.values() for note in notes),
    )
    ids = read_column(frame, layout.utterance_id, layout) if layout.utterance_id else None
    return corpus if ids is None else merge_coders(corpus, ids)


def _column(frame: pd.DataFrame, name: str, layout: Layout) -> np.ndarray:
    cells = read_column(frame, name, layout)
    return np.full(len(frame), "", object) if cells is None else cells


def _speakers(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    codes, cells = distinct(_column(frame, layout.speaker, layout))
    names = [layout.role_map.get(fold(cell), " ".join(cell.split())) for cell in cells]
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes).tolist(), strict=True):
        counts[name] += count
    spellings = commonest_spellings(counts)
    return objects(spellings[name] for name in names)[codes]


def _dialogues(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Each row's dialogue, as a number and as a key made of its file and id."""
    file_codes, files = distinct(_column(frame, FILE_COLUMN, layout))
    id_codes, ids = distinct(_column(frame, layout.dialogue, layout))
    ids = [name.strip() for name in ids]
    _require_ids(frame, layout, file_codes, np.array([not name for name in ids])[id_codes])
    pair_codes, pairs = pd.factorize(file_codes * len(ids) + id_codes)
    codes, keys = distinct(
        objects(files[pair // len(ids)] + KEY_SEPARATOR + ids[pair % len(ids)] for pair in pairs)
    )
    dialogue = codes[pair_codes]
    return dialogue, objects(keys)[dialogue]


def _require_ids(frame: pd.DataFrame, layout: Layout, file: np.ndarray, blank: np.ndarray) -> None:
    """A file gives every row a dialogue id, or none."""
    stray = blank & np.isin(file, np.unique(file[~blank]))
    if stray.any():
        raise InputError(
            f"{locate(frame, int(stray.argmax()))}: the {layout.dialogue!r} cell is empty, so the "
            "row belongs to no dialogue. Fill in the id on every row, unmerging any merged cells."
        )
