"""A ConvoKit corpus: a folder of utterances, with the speakers' and conversations' metadata."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from role_slu.layout import Layout
from role_slu.transcripts.formats.json.rows import Records, line_values, load
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.files import TextFile
from role_slu.transcripts.parts.part import Part

UTTERANCES = "utterances.jsonl"
# The column that a file's metadata goes in, and the utterance's field that says whose it is.
METADATA = {
    "speakers.json": ("speaker_meta", "speaker"),
    "users.json": ("speaker_meta", "speaker"),
    "conversations.json": ("conversation_meta", "conversation_id"),
}
_OLDER_NAMES = {"user": "speaker", "root": "conversation_id"}


def is_corpus(folder: Path) -> bool:
    return (folder / UTTERANCES).is_file() and any((folder / name).is_file() for name in METADATA)


def read_corpus(folder: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    """Metadata is repeated on the rows only if the layout reaches into it."""
    records = Records(folder / UTTERANCES, "line", layout, notes)
    tables = {
        names: table
        for file, names in METADATA.items()
        if records.uses(names[0])
        and (folder / file).is_file()
        and isinstance(table := load(TextFile(folder / file, layout.encoding, notes)), dict)
    }

    def row(utterance: Any) -> Any:
        if not isinstance(utterance, dict):
            return utterance
        fields = {_OLDER_NAMES.get(name, name): value for name, value in utterance.items()}
        for (column, key), table in tables.items():
            entry = table.get(str(fields.get(key)))
            fields[column] = entry.get("meta", entry) if isinstance(entry, dict) else None
        return fields

    utterances = line_values(TextFile(records.path, layout.encoding, notes))
    return records.parts((line, row(utterance)) for line, utterance in utterances)
