"""Tables to CSV, TSV, xlsx, Parquet or JSON Lines, a chunk at a time."""

import csv
import gzip
import io
import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.writing_workbook import write_workbook

Chunks = Iterable[pd.DataFrame]


def write_table(chunks: Chunks | pd.DataFrame, path: str | Path | None) -> None:
    """Write the format that the suffix names, whole or not at all. None is CSV on stdout."""
    chunks = [chunks] if isinstance(chunks, pd.DataFrame) else chunks
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        _write_delimited(chunks, sys.stdout, ",")
        return
    write = _writer(Path(path))
    with replacing_file(user_path(path)) as temporary:
        write(chunks, temporary)


def check_output(path: str | Path | None, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, a path that `write_table` can't or shouldn't write."""
    if path is not None:
        check_not_input(path, inputs)
        _writer(Path(path))


def check_not_input(path: str | Path, inputs: Iterable[str | Path]) -> None:
    """Refuse an output file, of any kind, that is a folder, an input, or in an input folder."""
    output = user_path(path)
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give the name of a file to write.")
    for source in map(user_path, inputs):
        if output.exists() and source.is_file() and output.samefile(source):
            raise InputError(f"{output} is also an input file. Choose another name for the output.")
        if source.is_dir() and output.resolve().is_relative_to(source.resolve()):
            raise InputError(
                f"{output} is in the input folder {source}, whose files are all read as "
                "transcripts. Write the output elsewhere."
            )


def _writer(path: Path) -> Callable[[Chunks, Path], None]:
    name = path.name.lower()
    if write_text := _TEXT_WRITERS.get(Path(name.removesuffix(".gz")).suffix):
        return partial(_write_text, write=write_text)
    if write := _BINARY_WRITERS.get(Path(name).suffix):
        return write
    raise InputError(
        f"{path} doesn't say which format to write. End its name with one of "
        f"{', '.join([*_TEXT_WRITERS, *_BINARY_WRITERS])}."
    )


def _write_text(chunks: Chunks, path: Path, write: Callable[[Chunks, IO[str]], None]) -> None:
    opener: Callable[..., IO[str]] = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "wt", encoding="utf-8", newline="") as stream:
        write(chunks, stream)


def _write_delimited(chunks: Chunks, stream: IO[str], delimiter: str) -> None:
    for number, chunk in enumerate(chunks):
        as_text = partial(
            chunk.to_csv, sep=delimiter, index=False, header=not number, lineterminator="\n"
        )
        text = as_text()
        # Before Python 3.13, a cell with a lone carriage return is not quoted by itself.
        stream.write(as_text(quoting=csv.QUOTE_ALL) if "\r" in text else text)


def _write_json_lines(chunks: Chunks, stream: IO[str]) -> None:
    encode = json.JSONEncoder(ensure_ascii=False, default=str).encode
    for table in _arrow_tables(chunks):
        stream.writelines(encode(row) + "\n" for row in table.to_pylist())


def _write_parquet(chunks: Chunks, path: Path) -> None:
    tables = _arrow_tables(chunks)
    first = next(tables, pa.table({}))
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field
        for field in first.schema
    )
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _arrow_tables(chunks: Chunks) -> Iterator[pa.Table]:
    """These formats need distinct column names, so a second `note` becomes `note.1`."""
    for chunk in chunks:
        seen: Counter[str] = Counter()
        names = []
        for name in map(str, chunk.columns):
            names.append(f"{name}.{seen[name]}" if seen[name] else name)
            seen[name] += 1
        columns = [pa.array(column, from_pandas=True) for _, column in chunk.items()]
        yield pa.table(columns, names=names)


_TEXT_WRITERS: dict[str, Callable[[Chunks, IO[str]], None]] = {
    ".csv": partial(_write_delimited, delimiter=","),
    ".tsv": partial(_write_delimited, delimiter="\t"),
    ".jsonl": _write_json_lines,
}
_BINARY_WRITERS = {".xlsx": write_workbook, ".parquet": _write_parquet}
