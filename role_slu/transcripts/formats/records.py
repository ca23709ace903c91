"""Records to parts. A record is an utterance, or holds conversations."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.fields import SPEAKERS, Record, fields_of, id_column, key_of
from role_slu.transcripts.formats.grid import has_column
from role_slu.transcripts.formats.messages import (
    as_rows,
    mistimed,
    speaker_cell,
    text_cell,
    turns_of,
    with_times,
)
from role_slu.transcripts.formats.part import Column, Note, Part, batches, column_of, text_array
from role_slu.transcripts.formats.searching import (
    Rank,
    Talk,
    best_rank,
    find_talks,
    identified,
    talks_inside,
)
from role_slu.transcripts.formats.spoken import file_id
from role_slu.transcripts.formats.times import START
from role_slu.transcripts.formats.typed import typed
from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_COLUMNS
from role_slu.transcripts.parsing.cells import listing
from role_slu.transcripts.parsing.columns import label_columns
from role_slu.transcripts.parsing.dialogue_ids import ALIASES

MAX_REPEATED = 5_000  # characters of a conversation's own field, which is repeated on each row
MAX_NESTED = 32_767  # characters of an unused list or object; a workbook's cell holds no more

Numbered = tuple[int, Any]


@dataclass
class Records:
    """Reads one file's records."""

    path: Path
    unit: str
    layout: Layout
    note: Note

    def __post_init__(self) -> None:
        layout = self.layout
        names = (
            *layout.dialogue_columns,
            layout.speaker,
            layout.text_column,
            *label_columns(layout),
        )
        self.used = [*names, *filter(None, (layout.utterance_id, layout.order))]
        self.columns: set[str] = set()
        self.left_out: dict[str, None] = {}
        self.skipped = 0
        self.mistimed: list[str] = []

    def uses(self, field: str) -> bool:
        return any(has_column([field], name) for name in self.used)

    def parts(self, records: Iterable[Numbered]) -> Iterator[Part]:
        return self._parts(self._rows(records))

    def document_parts(self, document: Record) -> Iterator[Part]:
        """One object for the whole file. Its rows are counted, for it has no records to count."""
        talks = talks_inside(document, self.layout)
        if not talks:
            return self.parts([(1, document)])
        rows = chain.from_iterable(self._talk_rows(talk, str(self.path)) for talk in talks)
        return self._parts(enumerate(rows, 1))

    def _rows(self, records: Iterable[Numbered]) -> Iterator[Numbered]:
        for batch in batches(enumerate(records, 1)):
            found = [(line, record, self._talks(record, n, line)) for n, (line, record) in batch]
            for flat, run in groupby(found, lambda item: not item[2]):
                if flat:
                    lines, objects, _ = zip(*run, strict=True)
                    rows = list(zip(lines, as_rows(list(objects), self.layout), strict=True))
                    self.skipped += sum(row is None for _, row in rows)
                    yield from (pair for pair in rows if pair[1] is not None)
                    continue
                for line, _, talks in run:
                    for talk in talks:
                        yield from ((line, row) for row in self._talk_rows(talk, self._place(line)))

    def _talks(self, record: Any, number: int, line: int) -> list[Talk]:
        """None for a record that is one utterance."""
        if isinstance(record, dict):
            fields = fields_of(record, self.layout)
            spoken = fields.speaker and fields.text and not fields.lists
            if spoken and not isinstance(record[fields.speaker or ""], dict | list):
                return []
            talks = talks_inside(record, self.layout)
            if not best_rank(talks) and not fields.text and "messages" in record:
                raise _misshapen(
                    record["messages"], self._place(line), "messages as a list of objects"
                )
        elif isinstance(record, list):
            talks = find_talks(record, "messages", self.layout) or [Talk(Rank.NAMED, record)]
        else:
            raise _misshapen(record, self._place(line), "an object")
        return identified(talks, f"#{number}") if best_rank(talks) else []

    def _talk_rows(self, talk: Talk, place: str) -> list[Record]:
        layout, messages = self.layout, talk.messages
        for message in messages:
            if not isinstance(message, dict):
                raise _misshapen(message, place, "an object")
        found = turns_of(messages, layout) if talk.rank is Rank.WORDS else as_rows(messages, layout)
        rows = with_times([row for row in found if row is not None], layout)
        self.skipped += len(found) - len(rows)
        self.mistimed += [f"{place}, utterance {number}" for number in mistimed(rows)]
        names = dict.fromkeys(chain.from_iterable(rows))
        shared: Record = {}
        if talk.id is not None:
            shared[id_column(layout)] = talk.id
        elif not any(map(_may_name_dialogue, names)):
            shared |= file_id(self.path)
        # A recogniser gives the whole text again, in one piece.
        whole = fields_of(talk.shared, layout).text if START in names else None
        for name, value in talk.shared.items():
            if name != whole and (kept := self._within(name, value, MAX_REPEATED)) is not None:
                shared.setdefault(name, kept)
        # A conversation's own labels, speaker or text are not its messages'.
        taken = set(map(key_of, (*names, *layout.labels, layout.speaker, layout.text_column)))
        shared = {f"conversation_{k}" if key_of(k) in taken else k: v for k, v in shared.items()}
        return [shared | row for row in rows]

    def _parts(self, rows: Iterable[Numbered]) -> Iterator[Part]:
        for batch in batches(rows):
            lines, records = zip(*batch, strict=True)
            names = list(filter(self._has_room, dict.fromkeys(chain.from_iterable(records))))
            spellings: dict[str, list[str]] = {}
            for name in names:  # `Text` in one record and `text` in the next are one column
                others = spellings.get(key_of(name), [])
                together = others and any(name in x and others[0] in x for x in records)
                spellings.setdefault(f" {name}" if together else key_of(name), []).append(name)
            columns = (self._column(same, lines, records) for same in spellings.values())
            headers = [same[0] for same in spellings.values()]
            yield Part.from_columns(str(self.path), self.unit, lines, headers, columns)
        if self.skipped:
            self.note(f"{self.path}: skipped {self.skipped:,} object(s) that are not utterances.")
        if self.mistimed:
            self.note(
                f"{self.mistimed[0]}: the start or end is broken, as on {len(self.mistimed):,} "
                "row(s) in all. They are kept as they are."
            )
        if self.left_out:
            self.note(
                f"{self.path}: left out large or surplus fields: {listing(self.left_out, 5)}."
            )

    def _has_room(self, name: str) -> bool:
        if name in self.columns or len(self.columns) < MAX_COLUMNS or self.uses(name):
            self.columns.add(name)
            return True
        self.left_out[name] = None
        return False

    def _column(
        self, names: list[str], lines: tuple[int, ...], records: tuple[Record, ...]
    ) -> Column:
        name = names[0]
        values: list[Any] = [record.get(name) for record in records]
        for other in names[1:]:
            values = [x.get(other, value) for x, value in zip(records, values, strict=True)]
        kinds = set(map(type, values))
        if kinds == {str} and max(map(len, values)) <= MAX_CHARACTERS:
            return text_array(values), None
        unwrap = {self.layout.speaker: speaker_cell, self.layout.text_column: text_cell}.get(name)
        if unwrap and kinds & {dict, list}:
            values = [unwrap(x, self._place(line)) for x, line in zip(values, lines, strict=True)]
        cells = [typed(value, self.layout.label_separator) for value in values]
        for row in (row for row, cell in enumerate(cells) if len(cell) > MAX_NESTED):
            limit = MAX_CHARACTERS if isinstance(values[row], str) else MAX_NESTED
            cells[row] = typed(self._within(name, values[row], limit), self.layout.label_separator)
        return column_of(cells)

    def _within(self, name: str, value: Any, limit: int) -> Any:
        """The value, or as much of it as the layout uses if it has more characters than this."""
        if isinstance(value, dict | list):
            large = (
                len(value) > limit
                or len(json.dumps(value, ensure_ascii=False, default=str)) > limit
            )
        else:
            large = isinstance(value, str) and len(value) > limit
        if not large or key_of(name) in map(key_of, self.used):
            return value
        self.left_out[name] = None
        paths = [path.split(".") for path in self.used if "." in path]
        return _pruned({name: value}, paths).get(name)

    def _place(self, line: int) -> str:
        return f"{self.path}, {self.unit} {line}"


def _may_name_dialogue(field: str) -> bool:
    key = key_of(field)
    return key in ALIASES or (key.endswith("id") and key not in ("id", *SPEAKERS))


def _pruned(value: Any, paths: list[list[str]]) -> Any:
    """Only what lies on these paths."""
    if isinstance(value, list):
        return [_pruned(item, paths) for item in value]
    if not isinstance(value, dict) or [] in paths:
        return value
    onward = {
        name: [rest for first, *rest in paths if key_of(first) == key_of(name)] for name in value
    }
    return {name: _pruned(value[name], rest) for name, rest in onward.items() if rest}


def _misshapen(value: Any, place: str, expected: str) -> InputError:
    example = '{"role": "user", "content": "Hello"}'
    return InputError(f"{place}: found {listing([value])}. Give {expected} like {example}.")
