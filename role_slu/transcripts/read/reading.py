"""Reads files as one table.

An `Assembler` joins the readers' parts. `read_transcripts` then writes the options that the table
was read with into its cells, where pandas can't lose them. For `role-slu check`, a `Collection`
goes on past the files that can't be read.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import MAPS, OPENING, Layout, merged
from role_slu.plumbing.console import logger
from role_slu.transcripts import origin
from role_slu.transcripts.cells import (
    FILE_COLUMN,
    column_cells,
    distinct,
    listing,
    matching,
    objects,
    text_array,
)
from role_slu.transcripts.checks.wrong_columns import missing_columns
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import dotted_heads
from role_slu.transcripts.parsing.columns import find_column, with_usual_names
from role_slu.transcripts.parsing.dialogues import dialogue_keys
from role_slu.transcripts.parsing.labels import NOT_LABELLED, read_group
from role_slu.transcripts.parts.files import Notes
from role_slu.transcripts.parts.part import ColumnId, Part, column_id, is_filled, is_text, to_text
from role_slu.transcripts.read.sources import find_sources, read_parts
from role_slu.transcripts.to_corpus import Chunk, parse, parse_chunk

NO_ROWS = "skipped a file that has no rows."
# Besides the maps, these are the options that cells can express.
FILLING = (("blank_speakers", "same"), ("speakers", "alternate"))
_FILE = column_id(FILE_COLUMN)
# The types that pandas would otherwise turn into floats or objects.
_DTYPES = {
    pa.int64(): pd.Int64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
    **{kind: pd.ArrowDtype(kind) for kind in (pa.date32(), pa.time64("us"))},
}


def read_transcripts(
    *paths: str | Path | Iterable[str | Path], layout: Layout | None = None, **options: Any
) -> pd.DataFrame:
    r"""Reads transcripts as one plain DataFrame, which keeps the files' rows, order and headers.

    It reads delimited text, Excel, Word, subtitles, typed transcripts, JSON, Parquet and CHAT. The
    table remembers its options, so `Tagger.fit` and `Tagger.predict` need none of them again.

    Args:
        *paths: Files, folders, or lists of them. A folder is read with its subfolders.
        layout: The table options as one object, such as a model's `config`.
        **options: Any table options, such as `speaker="who"`. They win over those of `layout`.

    Returns:
        The table, with the role map and the label map applied to its cells. It may gain columns:
        `transcript_file` keeps the files' dialogues apart, `role_slu_name` has the names that roles
        replaced, `role_slu_original_...` has the labels as they were before a label map, and
        `role_slu_options` has the options that cells can't express.

    Raises:
        InputError: If an option is unknown, or a file can't be read.

    Examples:
        >>> from pathlib import Path
        >>> from role_slu import read_transcripts
        >>> _ = Path("monday.txt").write_text("Ann: Shall we start?\nBo: Yes, go ahead.\n")
        >>> read_transcripts("monday.txt")
          dialogue_id speaker             text
        0      monday     Ann  Shall we start?
        1      monday      Bo   Yes, go ahead.
        >>> read_transcripts("monday.txt", role_map={"Ann": "host", "*": "guest"}).speaker.tolist()
        ['host', 'guest']
    """
    layout = merged(layout or Layout(), Layout(**options).given)
    flat = chain.from_iterable([p] if isinstance(p, str | Path) else p for p in paths)
    return _with_options(read_table(flat, layout), layout)


def read_table(paths: Iterable[str | Path], layout: Layout) -> pd.DataFrame:
    """Returns the files' own cells as one table, for a caller that will parse it with `layout`."""
    notes = Notes()
    sources = find_sources(paths, layout, notes)
    frame = _table_of(list(all_parts(sources, layout, notes)), layout, notes)
    notes.show()
    return frame


def _table_of(parts: list[Part], layout: Layout, notes: Notes) -> pd.DataFrame:
    assembler = Assembler(layout, parts)
    assembler.check(notes)
    return assembler.table(parts)


def all_parts(sources: list[Path], layout: Layout, notes: Notes) -> Iterator[Part]:
    """Yields the rows of every file. Files without rows are skipped, unless none has any."""
    empty = 0
    for source in sources:
        part = None
        for part in read_parts(source, layout, notes):
            yield part
        if part is None:
            notes.add(source, NO_ROWS)
            empty += 1
    if empty == len(sources):
        raise _no_rows(sources[0])


def _no_rows(source: Path) -> InputError:
    return InputError(f"{source} has no rows. Give a file with at least one utterance.")


class Collection:
    """Files that are each read once. `faults` says why each bad one is left out of the table."""

    def __init__(self, paths: Iterable[str | Path], layout: Layout) -> None:
        notes = Notes()
        self.layout = layout
        self.faults: dict[Path, str] = {}
        self._parts: dict[Path, list[Part]] = {}
        self._sources = find_sources(paths, layout, notes)
        for source in self._sources:
            try:
                self._parts[source] = list(read_parts(source, layout, notes))
            except InputError as error:
                self.faults[source] = str(error)
        lacking = Assembler(layout, self._good_parts()).faults()
        for source, parts in self._parts.items():
            if not parts:
                notes.add(source, NO_ROWS)
            for part in (part for part in parts if part.file.name in lacking):
                self.faults[source] = str(lacking[part.file.name])
        Assembler(layout, self._good_parts()).check(notes)
        notes.show()

    def table(self) -> pd.DataFrame:
        """Returns the good files as one table. If there are none, raises their faults."""
        if parts := self._good_parts():
            return _table_of(parts, self.layout, Notes())
        raise InputError("\n".join(by_cause(self.faults)) or _no_rows(self._sources[0]))

    def parse_each(self) -> bool:
        """Adds the files that can't be parsed even alone to `faults`. True if there are any."""
        count = len(self.faults)
        for source in [x for x, parts in self._parts.items() if parts and x not in self.faults]:
            try:
                with suppress(AmbiguityError):
                    parse(_table_of(self._parts[source], self.layout, Notes()), self.layout, False)
            except InputError as error:
                self.faults[source] = str(error)
        return len(self.faults) > count

    def _good_parts(self) -> list[Part]:
        good = (parts for source, parts in self._parts.items() if source not in self.faults)
        return [part for parts in good for part in parts]


def by_cause(faults: Mapping[Path, str] | Mapping[str, str]) -> list[str]:
    """Returns one message for all the files whose faults differ only in numbers and quotations."""
    particulars = r"""(\d+|(?<!\w)'.*?'(?!\w)|".*?"|[, ])+"""
    causes: dict[str, list[str]] = {}  # the first message, and then the name of each file
    for source, message in faults.items():
        cause = re.sub(particulars, "", message.replace(str(source), ""))
        causes.setdefault(cause, [message]).append(Path(source).name)
    return [
        f"{message} The same goes for {listing(others, 3)}." if others else message
        for message, _, *others in causes.values()
    ]


class Assembler:
    """Joins parts into a table, matching their columns by name.

    It is shown all the parts first, so that every chunk of a table gets the same columns and types.
    """

    def __init__(self, layout: Layout, parts: Iterable[Part] = ()) -> None:
        self.layout = layout
        self.headers: dict[ColumnId, str] = {}  # as the first file spells them
        self.sources: dict[str, dict[ColumnId, str]] = {}  # each file's own headers
        self.kinds: dict[ColumnId, set] = {}  # Arrow types, and `object` for a mix
        for part in parts:
            self.add(part)

    def add(self, part: Part) -> None:
        self.sources.setdefault(part.file.name, {}).update(part.headers)
        for column, cells in part.cells.items():
            self.headers.setdefault(column, part.headers[column])
            kinds = self.kinds.setdefault(column, set())
            if not is_text(cells) or is_filled(cells).any():  # blanks fit any type
                kinds.add(getattr(cells, "type", object))

    def lacking(self, name: str) -> list[str]:
        """Returns the files that lack this column, if other files have it."""
        columns = set(map(column_id, dotted_heads(name)))
        lacking = [source for source, own in self.sources.items() if not columns & own.keys()]
        return lacking if len(lacking) < len(self.sources) else []

    def faults(self) -> dict[str, InputError]:
        """Returns an error for each file that lacks a speaker or text column that others have."""
        advice = " Other files have it, and all must use the same column names."
        return {
            source: missing_columns(source, [name], self.sources[source].values(), advice)
            for name in self.layout.needed_columns
            for source in self.lacking(name)
        }

    def check(self, notes: Notes) -> None:
        """Raises the first of the `faults`, and notes the files that lack a label column."""
        for fault in self.faults().values():
            raise fault
        for name in self.layout.label_columns:
            for source in self.lacking(name):
                what = f"there is no column {name!r}, so its rows count as unlabelled."
                notes.add(source, what, harmless=True)

    def table(self, parts: list[Part], start: int = 0) -> pd.DataFrame:
        """Returns some of the parts as a table, whose index counts from `start`."""
        headers = dict(self.headers)
        if len(self.sources) > 1:
            headers.setdefault(_FILE, FILE_COLUMN)
        frame = pd.DataFrame(dict(enumerate(self._column(parts, key) for key in headers)))
        frame.columns = pd.Index(headers.values())
        frame.index = pd.RangeIndex(start, start + len(frame))
        return origin.remembered(frame, self.layout, list(self.sources), _runs(parts))

    def _column(self, parts: list[Part], column: ColumnId) -> pd.Series:
        pieces = [self._cells(part, column) for part in parts]
        kinds = self.kinds.get(column, set())
        if kinds <= {pa.large_string()} or column == _FILE:
            return pa.chunked_array(map(to_text, pieces)).to_pandas()
        kind, *others = {pa.float64()} if kinds == {pa.int64(), pa.float64()} else kinds
        if others or kind is object or any(is_filled(x).any() for x in pieces if is_text(x)):
            values = (None if x == "" else x for cells in pieces for x in cells.tolist())
            return pd.Series(objects(values), dtype=object)
        typed = (pa.nulls(len(x), kind) if is_text(x) else x.cast(kind, safe=False) for x in pieces)
        return pa.chunked_array(typed).to_pandas(types_mapper=_DTYPES.get)

    def _cells(self, part: Part, column: ColumnId) -> pa.Array:
        if column == _FILE and len(self.sources) > 1:
            if column in part.cells:  # a table that was itself put together from several files
                return text_array([f"{part.file.name}: {x}" for x in part.cells[column].tolist()])
            return text_array([part.file.name] * len(part.lines))
        if column in part.cells:
            return part.cells[column]
        # A file that lacks a label column doesn't say that no label applies.
        is_label = (column[0], 0) in map(column_id, self.layout.label_columns)
        is_lacking = is_label and column not in self.sources[part.file.name]
        filler = NOT_LABELLED if is_lacking and self.layout.empty_labels == "none" else ""
        return text_array([filler] * len(part.lines))


def _runs(parts: list[Part]) -> list[origin.Run]:
    """Returns the file and the line of every row, in the short form that `origin` keeps."""
    runs, start = [], 0
    for part in parts:
        lines = np.asarray(part.lines)
        # Messages of one record share its line, so a run either counts up or stands still.
        step = 1 if np.diff(lines).sum() >= (len(lines) - 1) / 2 else 0
        breaks = np.flatnonzero(np.diff(lines, prepend=-2) != step).tolist()
        place = f"{part.file.name}, {part.file.line_name}"
        runs += [(start + row, place, int(lines[row]), step) for row in breaks]
        start += len(lines)
    return runs


def _with_options(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    """Puts roles and mapped labels in a table's cells, and the other options in a column."""
    options = merged(Layout(), origin.written_options(frame), layout.table_options).given
    left = {name: value for name, value in options.items() if name not in OPENING}
    table = frame.drop(columns=origin.OPTIONS_COLUMN, errors="ignore")
    keys = None
    with _in_silence():
        keys = dialogue_keys(table, Layout(**left))
        table, left = _applied(table, left)
    # `pd.concat` drops the origins of tables with different maps, so nothing else would show that
    # it has run their dialogues together.
    if options.keys() & MAPS and FILE_COLUMN not in table:
        table[FILE_COLUMN] = origin.name_of(frame)
    if left:
        table[origin.OPTIONS_COLUMN] = json.dumps(left, ensure_ascii=False, sort_keys=True)
    changed = bool(options.keys() - OPENING) or origin.OPTIONS_COLUMN in frame
    return origin.with_dialogues(table, keys, changed)


def _applied(table: pd.DataFrame, options: dict) -> tuple[pd.DataFrame, dict]:
    """Returns the table with roles and mapped labels in its cells, and the options that are left.

    Cells change only if the table then parses as before, both with those options and without. So
    giving an option again is harmless, and a map that swaps two names stays an option.
    """
    of_roles = [name for name, x in options.items() if name == "role_map" or (name, x) in FILLING]
    of_labels = [name for name in options if name == "label_map"]
    if not of_roles and not of_labels:
        return table, options
    layout = Layout(**options)
    corpus = _parsed(table, layout)
    for names in filter(None, (of_roles, of_labels)):
        new = table.copy(deep=False)
        new = _with_roles(new, corpus, layout) if names == of_roles else _with_labels(new, layout)
        rest = {name: value for name, value in options.items() if name not in names}
        if all(_says_the_same(_parsed(new, x), corpus) for x in (layout, Layout(**rest))):
            table, options = new, rest
    return table, options


@contextmanager
def _in_silence() -> Iterator[None]:
    """Drops errors and warnings about the table, since whoever parses it next reports them."""
    was_disabled = logger.disabled
    logger.disabled = True
    try:
        with suppress(InputError):
            yield
    finally:
        logger.disabled = was_disabled


def _with_roles(table: pd.DataFrame, corpus: Corpus, layout: Layout) -> pd.DataFrame:
    column = with_usual_names(table, layout).speaker
    if (position := find_column(table, column)) is not None:
        column = table.columns[position]
    table[column] = corpus.per_row(corpus.speaker, "")
    if (corpus.name != corpus.speaker).any():
        table[origin.NAME_COLUMN] = corpus.per_row(corpus.name, "")
    return table


def _with_labels(table: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    join = layout.label_separator.join
    for group in layout.labels:
        if (position := find_column(table, layout.column_of(group))) is not None:
            codes, answers = distinct(read_group(table, group, layout)[0])
            cells = objects(NOT_LABELLED if x is None else join(x) for x in answers)[codes]
            original = table.iloc[:, position]
            table.isetitem(position, np.where(matching(column_cells(original), r"\S"), cells, ""))
            if origin.ORIGINAL + group not in table:
                table[origin.ORIGINAL + group] = original
    return table


def _parsed(table: pd.DataFrame, layout: Layout) -> Corpus:
    """Parses a table as if it were a chunk, so that copies are kept and it isn't checked whole."""
    return parse_chunk(Chunk(table, total_rows=len(table) + 1), layout, True, {})


def _says_the_same(one: Corpus, other: Corpus) -> bool:
    arrays = ((x.row, x.speaker, x.text, x.features, *x.labels.values()) for x in (one, other))
    return all(map(np.array_equal, *arrays))
