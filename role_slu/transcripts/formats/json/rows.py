"""A JSON file's records as rows. It is one document, or JSON Lines.

A record is an utterance, or holds conversations.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import COLUMNS, Layout
from role_slu.transcripts.cells import cell_text, listing
from role_slu.transcripts.formats.json import conversations, messages
from role_slu.transcripts.formats.json.conversations import Rank, Talk, is_message
from role_slu.transcripts.formats.json.messages import Record, fields_of, is_number, texts_of
from role_slu.transcripts.formats.json.recognisers import by_channel
from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_COLUMNS, MAX_DOCUMENT
from role_slu.transcripts.names import (
    DIALOGUE_NAMES,
    SPEAKER_NAMES,
    TEXT_NAMES,
    find_name,
    header_key,
)
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.part import Column, Part, batches, column_of
from role_slu.transcripts.parts.turns import stem
from role_slu.transcripts.times import END, START

MAX_REPEATED = 5_000  # characters of a conversation's own field, which is repeated on each row
MAX_NESTED = 32_767  # characters of an unused list or object; a workbook's cell holds no more
LONG_FIELD = 15  # words; a shorter field beside no list may be a status or an error message
_NAME_FIELDS = (*SPEAKER_NAMES, "name", "id")  # of an object that stands for a speaker
_NO_UTTERANCE = "skipped objects in which nothing is said, such as a bot's actions."
_LEFT_OUT = "left out a large or surplus field that no option names."

Numbered = tuple[int, Any]

_DECODER = json.JSONDecoder(strict=False)  # a tab that was pasted into a string is accepted


def plain(value: Any, layout: Layout) -> Any:
    """A value as a cell. A list of names is joined, and other lists and objects are JSON text."""
    if isinstance(value, list | dict | bytes):
        return cell_text(value, layout.label_separator)
    return None if value != value else value  # NaN is a blank


class Records:
    """Reads one file's records."""

    def __init__(self, path: Path, unit: str, layout: Layout, notes: Notes) -> None:
        self.path, self.unit, self.layout, self.notes = path, unit, layout, notes
        self.used = [name for option in COLUMNS for name in layout.columns_named_by(option)]
        self._columns: set[str] = set()
        self._ids: Counter[str] = Counter()

    def uses(self, field: str) -> bool:
        return any(find_name([field], name) for name in self.used)

    def parts(self, records: Iterable[Numbered]) -> Iterator[Part]:
        """The rows of records that each have a line."""
        return self._parts(self._rows(records))

    def document_parts(self, document: Any) -> Iterator[Part]:
        """One value for the whole file. Its rows are counted, for it has no lines to count."""
        found = self._conversations(document, str(self.path))
        if found is None:
            return self.parts([] if _says_nothing(document, self.layout) else [(1, document)])
        if found and found[0].rank is Rank.OBJECTS and found[0].messages is document:
            return self.parts(enumerate(document, 1))  # a table, whose columns may be named later
        rows = (row for x in found for row in self._conversation_rows(x, str(self.path)))
        return self._parts(enumerate(rows, 1))

    def _rows(self, records: Iterable[Numbered]) -> Iterator[Numbered]:
        for batch in batches(enumerate(records, 1)):
            found = {line: self._conversations(x, self._place(line)) for _, (line, x) in batch}
            flat = {line: x for _, (line, x) in batch if found[line] is None}
            rows = dict(zip(flat, messages.as_rows(list(flat.values()), self.layout), strict=True))
            for number, (line, record) in batch:
                place = self._place(line)
                for one in conversations.identified(found[line] or [], f"#{number}"):
                    yield from ((line, row) for row in self._conversation_rows(one, place))
                # Among conversations, a record without a list may be one that is empty.
                is_odd = line in flat and len(flat) < len(batch)
                is_empty = is_odd and _says_nothing(record, self.layout)
                if rows.get(line) and not is_empty:
                    yield line, rows[line]
                elif not found[line]:
                    self.notes.add(place, _NO_UTTERANCE)

    def _conversations(self, record: Any, place: str) -> list[Talk] | None:
        """None for a record that holds no list of talk, and so may be one utterance."""
        layout = self.layout
        if not layout.records and is_message(record, layout):
            return None
        paths = [tuple(path.split(".")) for path in layout.records]
        try:
            if layout.records:
                found = conversations.find_named(record, paths, layout)
            else:
                found = conversations.find(record, layout)
        except InputError as error:
            raise InputError(f"{place}: {error}") from error
        if layout.records and not found and not _says_nothing(record, layout):
            raise InputError(
                f"{place} has no list at --records {listing(layout.records)}. It begins "
                f"{listing([cell_text(record)])}. Give the fields that lead to the utterances."
            )
        if not found and not isinstance(record, dict):
            raise _misshapen(record, place)
        if isinstance(record, dict) and conversations.best_rank(found) < Rank.TEXT:
            fields = fields_of(record, layout)
            if not found or fields.speaker or fields.text or _says_nothing(record, layout):
                return None
        return found

    def _conversation_rows(self, conversation: Talk, place: str) -> list[Record]:
        layout, objects = self.layout, conversation.messages
        for message in objects:
            if not isinstance(message, dict):
                raise _misshapen(message, place)
        _require_no_replies(conversation, layout, place)
        rows = list(filter(None, messages.as_rows(objects, layout)))
        if any(layout.speaker in row for row in rows):  # then one with neither is an event
            rows = [row for row in rows if layout.speaker in row or row.get(layout.text_column)]
        if len(rows) < len(objects) or not rows:
            self.notes.add(place, _NO_UTTERANCE)
        rows = messages.with_times(rows, layout)
        if layout.speaker == Layout.speaker and _is_stereo(rows):
            rows = by_channel(rows)
        self._note_oddities(rows, place)
        shared = self._shared(conversation, set(chain.from_iterable(rows)), place)
        return [shared | row for row in rows]

    def _shared(self, conversation: Talk, names: set[str], place: str) -> Record:
        """The id, and the fields around the list, for rows that have fields of these names."""
        layout, shared = self.layout, {}
        if conversation.id is not None:
            shared[conversations.id_column(layout)] = self._unique(conversation.id, place)
        elif not any(map(_may_name_dialogue, names)):
            shared[str(Layout.dialogue)] = stem(self.path)
        # A recogniser gives the whole text again, in one piece.
        whole = fields_of(conversation.shared, layout).text if START in names else None
        for name, value in conversation.shared.items():
            if name != whole and (kept := self._within(name, value, MAX_REPEATED)) is not None:
                shared.setdefault(name, kept)
        # A conversation's own labels, speaker or text are not its messages'.
        taken = set(map(header_key, (*names, *layout.labels, layout.speaker, layout.text_column)))
        return {f"conversation_{k}" if header_key(k) in taken else k: x for k, x in shared.items()}

    def _note_oddities(self, rows: list[Record], place: str) -> None:
        is_timed = any(isinstance(row.get(START), float) for row in rows)
        for number, row in enumerate(rows if is_timed else (), 1):
            start, end = row.get(START), row.get(END)
            is_read = all(time is None or is_number(time) for time in (start, end))
            if not is_read or (is_number(end) and end < (start or 0)):
                what = "the start or end is broken, and is kept as it is."
                self.notes.add(f"{place}, utterance {number}", what)
        voices = {(str(x.get("channel")), x["voice"]) for x in rows if type(x.get("voice")) is str}
        if len(voices) > len(dict(voices)) > 1 and self.layout.speaker == Layout.speaker:
            what = "each channel is one speaker. To tell a channel's voices apart: --speaker voice."
            self.notes.add(place, what)

    def _unique(self, name: Any, place: str) -> Any:
        """Two records with one id are two dialogues, unless they are coders' or the id is named."""
        layout = self.layout
        self._ids[str(name)] += 1
        if self._ids[str(name)] == 1 or layout.dialogue != Layout.dialogue or layout.coder:
            return name
        self.notes.add(
            f"{place} (id {listing([name])})",
            "an earlier conversation has this id, and is kept apart. To join them, name the id's "
            "field with --dialogue.",
        )
        return f"{name} ({self._ids[str(name)]})"

    def _parts(self, rows: Iterable[Numbered]) -> Iterator[Part]:
        for batch in batches(rows):
            lines, records = zip(*batch, strict=True)
            names = filter(self._has_room, dict.fromkeys(chain.from_iterable(records)))
            columns = ((x, self._column(x, lines, [row.get(x) for row in records])) for x in names)
            yield Part.from_columns(str(self.path), self.unit, lines, columns)

    def _has_room(self, name: str) -> bool:
        if name in self._columns or len(self._columns) < MAX_COLUMNS or self.uses(name):
            self._columns.add(name)
            return True
        self.notes.add(f"{self.path} ({listing([name])})", _LEFT_OUT)
        return False

    def _column(self, name: str, lines: Iterable[int], values: list[Any]) -> Column:
        layout = self.layout
        if set(map(type, values)) == {str} and max(map(len, values)) <= MAX_CHARACTERS:
            return column_of(values)
        if name in (layout.speaker, layout.text_column):
            is_text = name == layout.text_column
            inner = TEXT_NAMES if is_text else _NAME_FIELDS
            values = [messages.text_of(value, inner) for value in values]
            for line, value in zip(lines, values, strict=True):
                if isinstance(value, dict):
                    raise InputError(
                        f"{self._place(line)}: expected text, and found an object with the fields "
                        f"{listing(value)}. Name one after a dot, as in "
                        f"--{'text' if is_text else 'speaker'} FIELD.{next(iter(value))}."
                    )
        limits = (MAX_CHARACTERS if isinstance(x, str) else MAX_NESTED for x in values)
        return column_of(list(map(self._within, [name] * len(values), values, limits)))

    def _within(self, name: str, value: Any, limit: int) -> Any:
        """The value as a cell, or as much as the layout uses if it is longer than `limit`."""
        cell = plain(value, self.layout)
        if not isinstance(cell, str) or len(cell) <= limit:
            return cell
        if header_key(name) in map(header_key, self.used):
            return cell
        self.notes.add(f"{self.path} ({listing([name])})", _LEFT_OUT)
        inner = [path.partition(".")[2] for path in self.used if find_name([name], path)]
        if not inner or not isinstance(value, dict):
            return cell if inner else None
        keys = filter(None, (find_name(value, path) for path in inner))
        return plain({key: value[key] for key in keys}, self.layout)

    def _place(self, line: int) -> str:
        return f"{self.path}, {self.unit} {line}"


def _says_nothing(record: Any, layout: Layout) -> bool:
    """Whether a record has neither a text nor, in a list or a long field, what may be words."""

    def has_words(value: Any, least: int) -> bool:
        if isinstance(value, str):
            return len(re.findall(r"[^\W\d] |[^\x00-\u2e7f]", value)) >= least
        if isinstance(value, dict):
            return any(has_words(inner, least) for inner in value.values())
        return isinstance(value, list) and any(has_words(item, 1) for item in value)

    return not any(texts_of([record], layout)) and not has_words(record, LONG_FIELD)


def _require_no_replies(conversation: Talk, layout: Layout, place: str) -> None:
    """Stops at messages inside a message, unless they are copies or --records passes over them."""
    if layout.records:
        return
    objects = conversation.messages
    lists = ((k, x) for row in objects for k, x in row.items() if type(x) is list)
    items = (item for k, x in lists if header_key(k) not in messages.WORD_LISTS for item in x)
    inner = texts_of([item for item in items if is_message(item, layout)], layout)
    if inner and conversations.is_lost(inner, texts_of(objects, layout)):
        raise InputError(
            f"{place}: a message holds other messages, which would not be read: "
            f"{listing(inner, 2)}. Put them in the list. Or to leave them out, give "
            f"{conversations.option(conversation.path)}."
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


def read_json(file: TextFile, layout: Layout, notes: Notes) -> Iterator[Part]:
    """Spark and others save JSON Lines as `.json`, so the first lines tell which a file is."""
    top = [x[0] + x[-1] for x in islice(filter(None, map(str.strip, file.lines(MAX_DOCUMENT))), 2)]
    if not top:
        return iter(())
    if top[0] in ("{}", "[]") and (len(top) > 1 or ".json" not in file.path.suffixes):
        return Records(file.path, "line", layout, notes).parts(line_values(file))
    return Records(file.path, "utterance", layout, notes).document_parts(load(file))


def line_values(file: TextFile) -> Iterator[Numbered]:
    """The value on each line that isn't blank, with the line's number."""
    filled = (pair for pair in enumerate(file.lines(), 1) if pair[1].strip())
    return ((number, _decoded(file, line.rstrip(), number)) for number, line in filled)


def load(file: TextFile) -> Any:
    """The value of a file that is one document."""
    lines, size = [], 0
    for line in file.lines(MAX_DOCUMENT):
        lines.append(line)
        if (size := size + len(line)) > MAX_DOCUMENT:
            raise InputError(
                f"{file.path} has more than {MAX_DOCUMENT:,} characters, which is the limit for "
                "one JSON document. Save it as JSON Lines (.jsonl), which can be of any size."
            )
    return _decoded(file, "".join(lines).rstrip(), 1)


def _decoded(file: TextFile, text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except ValueError as error:
        line = first_line + getattr(error, "lineno", 1) - 1
        reason = getattr(error, "msg", "a number is too long").removesuffix(" at")
        raise InputError(
            f"{file.path}, line {line} is not valid JSON ({reason}). Correct the line. JSON has no "
            "comments and no comma after a last item, and JSON Lines has one whole object on each "
            "line."
        ) from error
