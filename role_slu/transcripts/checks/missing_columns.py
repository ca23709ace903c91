"""Stop where a table lacks a column, and propose the one that seems to be meant."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import FILE_COLUMN, coded, column_cells, listing, matching
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.limits import MAX_ROLES
from role_slu.transcripts.origin import name_of
from role_slu.transcripts.parsing.columns import find_fields, has_column, other_cells, read_cells
from role_slu.transcripts.parsing.moments import kind_of
from role_slu.transcripts.parsing.nested import decoded, field_names
from role_slu.transcripts.words import count_words

NO_SPEAKERS = (
    "If nothing says who speaks, use --speakers alternate where two speakers take turns, "
    "or --speakers one where it doesn't matter."
)
SEEN = 200  # the first rows, from which a column is proposed
TEXT_WORDS = 2.5  # on average, in a cell of a column that may be the text
_TURNS = r"(?m)(^[^\n:]{1,40}: \S.*\n+){2}[^\n:]{1,40}: \S"  # three lines of `Name: words`
_MESSAGES = r"""(?s)^\s*\[\s*\{.*["'](role|speaker|from)["']\s*:"""


def require_talk_columns(frame: pd.DataFrame, layout: Layout) -> None:
    """The table must have rows, and the speakers and the text in columns of their own."""
    missing = [name for name in layout.needed_columns if not has_column(frame, name)]
    if not missing and not len(frame):
        raise InputError(f"{name_of(frame)} has no rows. Give one utterance a row.")
    if not missing and has_column(frame, layout.speaker):
        return
    others = other_cells(frame, layout, np.arange(min(len(frame), SEEN)))
    text = read_cells(frame.iloc[:SEEN], layout.text_column, layout)
    for name, cells in (others if text is None else {layout.text_column: text}).items():
        if matching(cells, f"{_TURNS}|{_MESSAGES}").sum() > len(cells) / 2:
            raise InputError(
                f"{name_of(frame)} has a whole dialogue in each cell of {name!r}, and a table "
                "needs one utterance a row. Save each cell as a file of its own, .txt or .json, "
                "and give their folder."
            )
    if not missing:
        return
    proposal = _proposal(others, text is None, layout.speaker in missing)
    error = missing_columns(name_of(frame), missing, frame.columns, proposal)
    raise error if text is None else AmbiguityError(f"{error} {NO_SPEAKERS}", speakers="one")


def _proposal(others: dict[str, pa.Array], text: bool, speaker: bool) -> str:
    """Options for the missing columns: text has words and varies, and speakers take turns."""
    said, speakers = [], {}
    for name, cells in others.items():
        codes, values = coded(cells)
        words = count_words(np.array([value for value in values if value], object))
        changes = np.count_nonzero(np.diff(codes))
        if len(words) and words.mean() >= TEXT_WORDS and not kind_of(cells):
            varies = len(words) > matching(cells, r"\S").sum() / 2
            if varies and not matching(cells, r'^\{"').any():
                said.append(name)
        elif all(values) and len(values) <= MAX_ROLES and changes > len(codes) / 4:
            speakers[name] = len(values)
    names = [name for name, count in speakers.items() if count == min(speakers.values())]
    if len(said) == len(names) == 1 and names[0] in coded(others[names[0]])[1]:
        meant = {said[0]: "text", names[0]: "speaker"}
        columns = ",".join(meant.get(name, f"column{n}") for n, name in enumerate(others, 1))
        return f" Its first row seems to be talk, and no header. Try --columns {quoted(columns)}."
    options = []
    if text and (len(said) == 1 or (speaker and not names)):
        options += [f"--text {quoted(name)}" for name in said]
    if speaker and len(names) == 1 and (options or not text):
        options.append(f"--speaker {quoted(names[0])}")
    return f" Try {' '.join(options)}." if options else ""


def missing_columns(
    source: str, missing: list[str], found: Iterable[object], advice: str = ""
) -> InputError:
    return InputError(
        f"{source} has no column {listing(missing)}. Its columns are {listing(found, 30)}.{advice} "
        "Name yours with --dialogue, --speaker, --text and --labels (once for each label "
        "column), or --indicators for True/False columns. For a file with no header, use "
        "--columns. In JSON, say where the utterances are with --records."
    )


def require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if missing := [name for name in names if not has_column(frame, name)]:
        raise missing_columns(name_of(frame), missing, frame.columns)


def require_named_columns(frame: pd.DataFrame, layout: Layout, earlier: Layout) -> None:
    """A table may lack the id, order and feature columns of an `earlier` layout, but no others."""
    named, known = (
        (*x.dialogue_columns, x.utterance_id, x.coder, x.order, *x.features)
        for x in (layout, earlier)
    )
    require_columns(frame, (name for name in named if name and name not in (*known, FILE_COLUMN)))


def lacking_label_columns(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """A model trained on True/False columns also reads a column of label names."""
    if all(has_column(frame, layout.column_of(group)) for group in layout.labels):
        return []
    return [name for name in layout.label_columns if not has_column(frame, name)]


def require_labels(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    require_columns(frame, lacking_label_columns(frame, layout))
    if corpus.has_label.any():
        return
    advice = "Fill in labels, or name the label column with --labels."
    for position, path in (x for name in layout.label_columns for x in find_fields(frame, name)):
        cells = coded(column_cells(frame.iloc[:, position]))[1][:SEEN] if path else []
        if inner := field_names(list(map(decoded, cells))):
            advice = f"The fields inside {frame.columns[position]!r} are {listing(inner)}."
    raise InputError(
        f"{name_of(frame)} has no labelled row: {', '.join(layout.label_columns)} is empty "
        f"throughout. {advice}"
    )
