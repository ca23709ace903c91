"""Parquet files of rows, or of conversations with a list of messages."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.json.messages import fields_of
from role_slu.transcripts.formats.json.rows import Records, plain
from role_slu.transcripts.parts.accounting import Notes
from role_slu.transcripts.parts.part import BATCH, Column, Part, column_of


def read_parquet(path: Path, layout: Layout, notes: Notes) -> Iterator[Part]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            # pandas saves a filtered table's index under such a name.
            names = file.schema_arrow.names
            kept = [i for i, name in enumerate(names) if "__index_level_" not in name]
            if layout.records or _holds_conversations(file.schema_arrow, layout):
                rows = (
                    x for batch in file.iter_batches(100) for x in batch.select(kept).to_pylist()
                )
                yield from Records(path, "row", layout, notes).parts(enumerate(rows, 1))
                return
            start = 1
            for batch in file.iter_batches(4 * BATCH):
                columns = [(names[i], _column(batch.column(i), layout)) for i in kept]
                lines = range(start, start := start + len(batch))
                yield Part.from_columns(str(path), "row", lines, columns)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"{path} is not a readable Parquet file ({error}). Export it again."
        ) from error


def _holds_conversations(schema: pa.Schema, layout: Layout) -> bool:
    """As objects, or as a list of texts."""
    fields = fields_of(dict.fromkeys(schema.names), layout)
    listed = (fields.text, *fields.lists)
    return any(_holds_objects(x.type) or (x.name in listed and x.type.num_fields) for x in schema)


def _holds_objects(kind: pa.DataType) -> bool:
    inner = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_struct(kind) or any(map(_holds_objects, inner))


def _column(values: pa.Array, layout: Layout) -> Column:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return values.cast(pa.large_string()).fill_null("")
    if pa.types.is_signed_integer(values.type):
        return values.cast(pa.int64())
    if pa.types.is_timestamp(values.type) or values.type in (pa.float64(), pa.bool_()):
        return values
    return column_of([plain(value, layout) for value in values.to_pylist()])
