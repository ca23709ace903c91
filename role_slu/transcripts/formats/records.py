"""Files of records: JSON, JSON Lines and Parquet. A record is an utterance, or holds dialogues."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.layout import COLUMNS, Layout
from role_slu.transcripts.cells import cell_text, listing
from role_slu.transcripts.formats import json_dialogues, json_messages
from role_slu.transcripts.formats.json_dialogues import Candidate, Rank, is_message
from role_slu.transcripts.formats.json_messages import Record, fields_in, is_number, texts_of
from role_slu.transcripts.formats.recognisers import by_channel
from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_COLUMNS, MAX_DOCUMENT
from role_slu.transcripts.names import (
    DIALOGUE_NAMES,
    SPEAKER_NAMES,
    TEXT_NAMES,
    find_name,
    header_key,
)
from role_slu.transcripts.parts.files import InputFile, stem
from role_slu.transcripts.parts.part import BATCH, Column, Part, column_of, new_part
from role_slu.transcripts.times import END, START

MAX_REPEATED = 5_000  # characters of a dialogue's own field, which is repeated on each row
MAX_NESTED = 32_767  # characters of an unused list or object; a workbook's cell holds no more
LONG_FIELD = 15  # words; a shorter field may be a status or an error message, and not speech
_NAME_FIELDS = (*SPEAKER_NAMES, "name", "id")  # of an object that stands for a speaker
_NO_UTTERANCE = "skipped objects in which nothing is said, such as a bot's actions."
_LEFT_OUT = "left out a field that no option names, since it is very large or one of too many."
_DECODER = json.JSONDecoder(strict=False)  # a tab that was pasted into a string is accepted

RecordLine = tuple[int, Any]  # a line number and its record


def read_json(file: InputFile) -> Iterator[Part]:
    """Reads JSON or JSON Lines. The first lines tell which, since Spark calls both `.json`."""
    filled = filter(None, map(str.strip, file.lines(MAX_DOCUMENT)))
    if not (ends := [line[0] + line[-1] for line in islice(filled, 2)]):
        return iter(())
    if ends[0] in ("{}", "[]") and (len(ends) > 1 or ".json" not in file.path.suffixes):
        return Records(file).parts(load_json_lines(file))
    return Records(replace(file, line_name="utterance")).document_parts(load_json(file))


def load_json_lines(file: InputFile) -> Iterator[RecordLine]:
    """Returns the value on each line that isn't blank, with the line's number."""
    filled = (pair for pair in enumerate(file.lines(), 1) if pair[1].strip())
    return ((number, _decoded(file, line.rstrip(), number)) for number, line in filled)


def load_json(file: InputFile) -> Any:
    """Returns the value of a file that is one JSON document."""
    lines, size = [], 0
    for line in file.lines(MAX_DOCUMENT):
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise InputError(
                f"{file.path} has more than {MAX_DOCUMENT:,} characters, which is the limit for "
                "one JSON document. Save it as JSON Lines (.jsonl), which can be of any size."
            )
    return _decoded(file, "".join(lines).rstrip(), 1)


def _decoded(file: InputFile, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise InputError(
            f"{file.place(line)} is not valid JSON ({reason}). Correct the line. JSON allows no "
            "comments and no comma after a last item, and JSON Lines has one whole object a line."
        ) from error


def read_parquet(file: InputFile) -> Iterator[Part]:
    """Reads a Parquet file whose rows are utterances, or dialogues with a list of messages."""
    layout, file = file.layout, replace(file, line_name="row")
    try:
        with pq.ParquetFile(file.path, buffer_size=1 << 20, pre_buffer=False) as parquet:
            # pandas saves a filtered table's index under such a name.
            names = parquet.schema_arrow.names
            kept = [i for i, name in enumerate(names) if "__index_level_" not in name]
            if layout.records or _holds_dialogues(parquet.schema_arrow, layout):
                batches = (batch.select(kept).to_pylist() for batch in parquet.iter_batches(100))
                yield from Records(file).parts(enumerate(chain.from_iterable(batches), 1))
                return
            start = 1
            for batch in parquet.iter_batches(4 * BATCH):
                columns = [(names[i], _parquet_column(batch.column(i), layout)) for i in kept]
                yield new_part(file, range(start, start + len(batch)), columns)
                start += len(batch)
    except (pa.ArrowException, OverflowError) as error:
        problem = f"is not a readable Parquet file ({error})."
        raise InputError(f"{file.path} {problem} Export it again.") from error


def _holds_dialogues(schema: pa.Schema, layout: Layout) -> bool:
    """Whether a column has objects in it, or a list of texts."""
    fields = fields_in(dict.fromkeys(schema.names), layout)
    listed = (fields.text, *fields.lists)
    return any(_holds_objects(x.type) or (x.name in listed and x.type.num_fields) for x in schema)


def _holds_objects(kind: pa.DataType) -> bool:
    inner = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_struct(kind) or any(map(_holds_objects, inner))


def _parquet_column(values: pa.Array, layout: Layout) -> Column:
    if values.type in (pa.string(), pa.large_string()):
        return values.cast(pa.large_string()).fill_null("")
    if pa.types.is_signed_integer(values.type):
        return values.cast(pa.int64())
    if pa.types.is_timestamp(values.type) or values.type in (pa.float64(), pa.bool_()):
        return values
    return column_of([_as_cell(value, layout) for value in values.to_pylist()])


def _as_cell(value: Any, layout: Layout) -> Any:
    """Joins a list of names, and writes any other list or object as JSON text."""
    if isinstance(value, list | dict | bytes):
        return cell_text(value, layout.label_separator)
    return None if value != value else value  # NaN is a blank


class Records:
    """Turns one file's records into rows."""

    def __init__(self, file: InputFile) -> None:
        self.file, self.layout, self.notes = file, file.layout, file.notes
        self._used = [name for option in COLUMNS for name in file.layout.columns_named_by(option)]
        self._columns: set[str] = set()
        self._ids: Counter[str] = Counter()

    def uses(self, field: str) -> bool:
        """Whether an option names this field, or something inside it."""
        return any(find_name([field], name) for name in self._used)

    def parts(self, records: Iterable[RecordLine]) -> Iterator[Part]:
        """Returns the rows of records that each have a line."""
        return self._parts(self._rows(records))

    def document_parts(self, document: Any) -> Iterator[Part]:
        """Returns the rows of a whole document. Messages number them, as they have no lines."""
        found = self._dialogues(document, self.file.name)
        if found is None:
            return self.parts([] if _says_nothing(document, self.layout) else [(1, document)])
        if found and found[0].rank is Rank.OBJECTS and found[0].messages is document:
            return self.parts(enumerate(document, 1))  # a table, whose columns may be named later
        rows = (row for dialogue in found for row in self._dialogue_rows(dialogue, self.file.name))
        return self._parts(enumerate(rows, 1))

    def _rows(self, records: Iterable[RecordLine]) -> Iterator[RecordLine]:
        for batch in _batches(enumerate(records, 1)):
            found = {line: self._dialogues(x, self.file.place(line)) for _, (line, x) in batch}
            flat = {line: x for _, (line, x) in batch if found[line] is None}
            renamed = json_messages.as_rows(list(flat.values()), self.layout)
            rows = dict(zip(flat, renamed, strict=True))
            for number, (line, record) in batch:
                place = self.file.place(line)
                for dialogue in json_dialogues.identified(found[line] or [], f"#{number}"):
                    yield from ((line, row) for row in self._dialogue_rows(dialogue, place))
                # Among records that hold dialogues, one without a list may be an empty dialogue.
                is_among_dialogues = line in flat and len(flat) < len(batch)
                is_empty = is_among_dialogues and _says_nothing(record, self.layout)
                if rows.get(line) and not is_empty:
                    yield line, rows[line]
                elif not found[line]:
                    self.notes.add(place, _NO_UTTERANCE)

    def _dialogues(self, record: Any, place: str) -> list[Candidate] | None:
        """Returns a record's dialogues, or None if it has none and so may be one utterance."""
        layout = self.layout
        if not layout.records and is_message(record, layout):
            return None
        try:
            if paths := [tuple(path.split(".")) for path in layout.records]:
                found = json_dialogues.find_named(record, paths, layout)
            else:
                found = json_dialogues.find(record, layout)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if layout.records and not found and not _says_nothing(record, layout):
            raise InputError(
                f"{place} has no list at --records {listing(layout.records)}. It begins "
                f"{listing([cell_text(record)])}. Give the fields that lead to the utterances."
            )
        if not found and not isinstance(record, dict):
            raise _misshapen(record, place)
        if isinstance(record, dict) and json_dialogues.best_rank(found) < Rank.TEXT:
            fields = fields_in(record, layout)
            if not found or fields.speaker or fields.text or _says_nothing(record, layout):
                return None
        return found

    def _dialogue_rows(self, dialogue: Candidate, place: str) -> list[Record]:
        layout, messages = self.layout, dialogue.messages
        for message in messages:
            if not isinstance(message, dict):
                raise _misshapen(message, place)
        if not layout.records:
            _require_no_replies(dialogue, layout, place)
        rows = list(filter(None, json_messages.as_rows(messages, layout)))
        if any(layout.speaker in row for row in rows):  # one without speaker or text is an event
            rows = [row for row in rows if layout.speaker in row or row.get(layout.text_column)]
        if len(rows) < len(messages) or not rows:
            self.notes.add(place, _NO_UTTERANCE)
        rows = json_messages.with_times(rows, layout)
        if layout.speaker == Layout.speaker and _is_stereo(rows):
            rows = by_channel(rows)
        self._note_oddities(rows, place)
        shared = self._shared(dialogue, set(chain.from_iterable(rows)), place)
        return [shared | row for row in rows]

    def _shared(self, dialogue: Candidate, names: set[str], place: str) -> Record:
        """Returns the cells that all of a dialogue's rows get. `names` are the rows' own fields."""
        layout, shared = self.layout, {}
        if dialogue.id is not None:
            shared[json_dialogues.id_column(layout)] = self._unique(dialogue.id, place)
        elif not any(map(_may_name_dialogue, names)):
            shared[str(Layout.dialogue)] = stem(self.file.path)
        # A recogniser gives the whole text again, in one piece.
        whole = fields_in(dialogue.shared, layout).text if START in names else None
        for name, value in dialogue.shared.items():
            if name != whole and (kept := self._cell(name, value, MAX_REPEATED)) is not None:
                shared.setdefault(name, kept)
        # A dialogue's own labels, speaker or text must not be taken for those of its messages.
        taken = set(map(header_key, (*names, *layout.labels, layout.speaker, layout.text_column)))
        return {f"conversation_{k}" if header_key(k) in taken else k: x for k, x in shared.items()}

    def _note_oddities(self, rows: list[Record], place: str) -> None:
        """Warns of times that make no sense, and of several voices on one channel."""
        is_timed = any(isinstance(row.get(START), float) for row in rows)
        for number, row in enumerate(rows if is_timed else (), 1):
            start, end = row.get(START), row.get(END)
            is_read = all(time is None or is_number(time) for time in (start, end))
            if not is_read or (is_number(end) and end < (start or 0)):
                what = "the start or end is not a valid time, and was kept as it is."
                self.notes.add(f"{place}, utterance {number}", what)
        voices = {(str(x.get("channel")), x["voice"]) for x in rows if type(x.get("voice")) is str}
        channels = {channel for channel, _ in voices}
        if 1 < len(channels) < len(voices) and self.layout.speaker == Layout.speaker:
            what = "each channel was read as one speaker. To split its voices, use --speaker voice."
            self.notes.add(place, what)

    def _unique(self, name: Any, place: str) -> Any:
        """Keeps records with one id apart, unless `--dialogue` or `--coder` is given."""
        layout = self.layout
        self._ids[str(name)] += 1
        if self._ids[str(name)] == 1 or layout.dialogue != Layout.dialogue or layout.coder:
            return name
        advice = "To join them, name the id's field with --dialogue."
        what = f"an earlier dialogue has the same id, and the two were kept apart. {advice}"
        self.notes.add(f"{place} (id {listing([name])})", what)
        return f"{name} ({self._ids[str(name)]})"

    def _parts(self, rows: Iterable[RecordLine]) -> Iterator[Part]:
        for batch in _batches(rows):
            lines, records = zip(*batch, strict=True)
            names = filter(self._has_room, dict.fromkeys(chain.from_iterable(records)))
            columns = ((x, self._column(x, lines, [row.get(x) for row in records])) for x in names)
            yield new_part(self.file, lines, columns)

    def _has_room(self, name: str) -> bool:
        if name in self._columns or len(self._columns) < MAX_COLUMNS or self.uses(name):
            self._columns.add(name)
            return True
        self.notes.add(f"{self.file.path} ({listing([name])})", _LEFT_OUT)
        return False

    def _column(self, name: str, lines: Iterable[int], values: list[Any]) -> Column:
        layout = self.layout
        if set(map(type, values)) == {str} and max(map(len, values)) <= MAX_CHARACTERS:
            return column_of(values)
        if name in (layout.speaker, layout.text_column):
            is_text = name == layout.text_column
            inner = TEXT_NAMES if is_text else _NAME_FIELDS
            values = [json_messages.text_of(value, inner) for value in values]
            for line, value in zip(lines, values, strict=True):
                if isinstance(value, dict):
                    raise InputError(
                        f"{self.file.place(line)}: expected text, and found an object with the "
                        f"fields {listing(value)}. Name one after a dot, as in "
                        f"--{'text' if is_text else 'speaker'} FIELD.{next(iter(value))}."
                    )
        limits = (MAX_CHARACTERS if isinstance(x, str) else MAX_NESTED for x in values)
        return column_of([self._cell(name, x, n) for x, n in zip(values, limits, strict=True)])

    def _cell(self, name: str, value: Any, limit: int) -> Any:
        """Returns a value as a cell. If it is over `limit`, keeps only what the options name."""
        cell = _as_cell(value, self.layout)
        if not isinstance(cell, str) or len(cell) <= limit:
            return cell
        if header_key(name) in map(header_key, self._used):
            return cell
        self.notes.add(f"{self.file.path} ({listing([name])})", _LEFT_OUT)
        inner = [path.partition(".")[2] for path in self._used if find_name([name], path)]
        if not inner or not isinstance(value, dict):
            return cell if inner else None
        keys = filter(None, (find_name(value, path) for path in inner))
        return _as_cell({key: value[key] for key in keys}, self.layout)


def _says_nothing(record: Any, layout: Layout) -> bool:
    """Whether a record has no text, and no list or long field that may hold speech."""

    def has_words(value: Any, least: int) -> bool:
        if isinstance(value, str):
            return len(re.findall(r"[^\W\d] |[^\x00-\u2e7f]", value)) >= least
        if isinstance(value, dict):
            return any(has_words(inner, least) for inner in value.values())
        return isinstance(value, list) and any(has_words(item, 1) for item in value)

    return not any(texts_of([record], layout)) and not has_words(record, LONG_FIELD)


def _require_no_replies(dialogue: Candidate, layout: Layout, place: str) -> None:
    """Refuses messages inside a message, unless they are copies of the dialogue's own."""
    lists = ((k, x) for row in dialogue.messages for k, x in row.items() if type(x) is list)
    items = (item for k, x in lists if header_key(k) not in json_messages.WORD_LISTS for item in x)
    inner = texts_of([item for item in items if is_message(item, layout)], layout)
    if inner and json_dialogues.is_lost(inner, texts_of(dialogue.messages, layout)):
        raise InputError(
            f"{place}: a message holds other messages, which would not be read: "
            f"{listing(inner, 2)}. Put them in the list. Or to leave them out, give "
            f"{json_dialogues.records_option(dialogue.path)}."
        )


def _is_stereo(rows: list[Record]) -> bool:
    """Whether channels are numbered, and speakers are only numbered within them."""
    if not all(type(row.get("channel")) is int and "voice" not in row for row in rows):
        return False
    speakers = [row.get(Layout.speaker) for row in rows]
    return all(type(x) is int for x in speakers) or len(set(map(str, speakers))) == 1


def _may_name_dialogue(field: str) -> bool:
    key = header_key(field)
    return key in DIALOGUE_NAMES or (key.endswith("id") and key not in ("id", *SPEAKER_NAMES))


def _misshapen(value: Any, place: str) -> InputError:
    example = '{"role": "user", "content": "Hello"}'
    return InputError(f"{place}: found {listing([value])}. Give an object like {example}.")


def _batches(items: Iterable) -> Iterator[list]:
    iterator = iter(items)
    while batch := list(islice(iterator, BATCH)):
        yield batch
