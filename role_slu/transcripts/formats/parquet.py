"""Parquet files of rows, or of conversations with a list of messages."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.formats.fields import fields_of
from role_slu.transcripts.formats.part import BATCH, Column, Note, Part, column_of
from role_slu.transcripts.formats.records import Records
from role_slu.transcripts.formats.typed import typed


def read_parquet(path: Path, layout: Layout, note: Note) -> Iterator[Part]:
    try:
        with pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            # pandas saves a filtered table's index under such a name.
            names = file.schema_arrow.names
            kept = [i for i, name in enumerate(names) if "__index_level_" not in name]
            if _holds_conversations(file.schema_arrow, layout):
                rows = (
                    x for batch in file.iter_batches(100) for x in batch.select(kept).to_pylist()
                )
                yield from Records(path, "row", layout, note).parts(enumerate(rows, 1))
                return
            start = 1
            for batch in file.iter_batches(4 * BATCH):
                columns = [_column(batch.column(i), layout) for i in kept]
                lines = range(start, start := start + len(batch))
                yield Part.from_columns(str(path), "row", lines, [names[i] for i in kept], columns)
    except pa.ArrowException as error:
        raise InputError(
            f"{path} is not a readable Parquet file ({error}). Export it again."
        ) from error


def _holds_conversations(schema: pa.Schema, layout: Layout) -> bool:
    """As objects, or as a list of speakers beside a list of texts."""
    speaker = fields_of(dict.fromkeys(schema.names), layout).speaker
    return any(_holds_objects(x.type) or (x.name == speaker and x.type.num_fields) for x in schema)


def _holds_objects(kind: pa.DataType) -> bool:
    inner = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_struct(kind) or any(map(_holds_objects, inner))


def _column(values: pa.Array, layout: Layout) -> Column:
    if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
        return values.cast(pa.large_string()).fill_null(""), None
    if not pa.types.is_primitive(values.type) or pa.types.is_float16(values.type):
        return column_of([typed(value, layout.label_separator) for value in values.to_pylist()])
    coded = values.dictionary_encode(null_encoding="encode")
    cells, kinds = column_of(list(map(typed, coded.dictionary.to_pylist())))
    return cells.take(coded.indices), None if kinds is None else kinds[coded.indices.to_numpy()]
