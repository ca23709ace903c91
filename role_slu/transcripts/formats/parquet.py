"""Parquet files of rows, or of conversations with a list of messages."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.transcripts.cells import cell_text
from role_slu.transcripts.formats.part import BATCH, Note, Part
from role_slu.transcripts.formats.records import MESSAGE_LISTS, record_parts
from role_slu.transcripts.layout import Layout


def read_parquet(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            if any(map(_holds_messages, file.schema_arrow)):
                records = (row for batch in file.iter_batches(100) for row in batch.to_pylist())
                yield from record_parts(str(path), "row", enumerate(records, 1), layout)
            else:
                yield from _flat_parts(path, file, layout)
    except pa.ArrowException as error:
        raise InputError(
            f"{path} is not a readable Parquet file ({error}). Export it again."
        ) from error


def _holds_messages(field: pa.Field) -> bool:
    return field.name.lower() in MESSAGE_LISTS and pa.types.is_nested(field.type)


def _flat_parts(path: Path, file: pq.ParquetFile, layout: Layout) -> Iterator[Part]:
    start = 1
    for batch in file.iter_batches(BATCH):
        # pandas saves a filtered table's index under such a name.
        kept = [i for i, name in enumerate(batch.schema.names) if "__index_level_" not in name]
        columns = [
            [cell_text(value, layout.label_separator) for value in batch.column(i).to_pylist()]
            for i in kept
        ]
        names = [batch.schema.names[i] for i in kept]
        yield Part.from_columns(str(path), "row", range(start, start + len(batch)), names, columns)
        start += len(batch)
