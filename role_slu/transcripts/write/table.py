"""Tables to CSV, TSV, xlsx, Parquet or JSON Lines, a chunk at a time."""

import gzip
import io
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from role_slu.errors import InputError
from role_slu.plumbing.atomic import check_writable, replacing_file
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.formats.formulas import guarded
from role_slu.transcripts.formats.part import text_array
from role_slu.transcripts.formats.typed import Number, Truth
from role_slu.transcripts.write.cells import as_bytes, escaped, joined, rendered, slices
from role_slu.transcripts.write.workbook import write_workbook

Chunks = Iterable[pd.DataFrame]
Put = Callable[[bytes], object]


def write_table(
    chunks: Chunks | pd.DataFrame, path: str | Path | None, verbatim: bool = False
) -> None:
    """Write the format that the suffix names, whole or not at all. None is CSV on stdout.

    In CSV and TSV, a cell that a spreadsheet would run gets a `'` before it, unless `verbatim`.
    """
    chunks = slices([chunks] if isinstance(chunks, pd.DataFrame) else chunks)
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        _write_delimited(chunks, lambda data: sys.stdout.write(data.decode()), ",", verbatim)
        return
    write = _writer(Path(path), verbatim)
    with replacing_file(user_path(path)) as temporary:
        write(chunks, temporary)


def check_output(path: str | Path | None, inputs: Iterable[str | Path] = ()) -> None:
    """Refuse, before any work is done, a path that `write_table` can't or shouldn't write."""
    if path is not None:
        check_not_input(path, inputs)
        _writer(Path(path))
        check_writable(user_path(path))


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


def _writer(path: Path, verbatim: bool = False) -> Callable[[Chunks, Path], None]:
    text: dict[str, Callable[[Chunks, Put], None]] = {
        ".csv": partial(_write_delimited, delimiter=",", verbatim=verbatim),
        ".tsv": partial(_write_delimited, delimiter="\t", verbatim=verbatim),
        ".jsonl": _write_json_lines,
    }
    binary = {".xlsx": write_workbook, ".parquet": _write_parquet}
    name = path.name.lower()
    if write_text := text.get(Path(name.removesuffix(".gz")).suffix):
        return partial(_write_text, write=write_text)
    if write := binary.get(Path(name).suffix):
        return write
    raise InputError(
        f"{path} doesn't say which format to write. End its name with one of "
        f"{', '.join([*text, *binary])}."
    )


def _write_text(chunks: Chunks, path: Path, write: Callable[[Chunks, Put], None]) -> None:
    packed = path.suffix.lower() == ".gz"
    with gzip.open(path, "wb", compresslevel=6) if packed else path.open("wb") as stream:
        write(chunks, stream.write)


def _write_delimited(chunks: Chunks, put: Put, delimiter: str, verbatim: bool) -> None:
    count = 0

    def written(cells: pa.Array) -> pa.Array:
        nonlocal count
        if not verbatim:
            cells, changed = guarded(cells)
            count += changed
        special = pc.match_substring_regex(cells, f'["\r\n{delimiter}]')
        if not pc.any(special).as_py():
            return cells
        return pc.if_else(special, joined('"', pc.replace_substring(cells, '"', '""'), '"'), cells)

    for number, chunk in enumerate(chunks):
        if not number:
            names = written(text_array(list(map(str, chunk.columns)))).to_pylist()
            put(f"{delimiter.join(names)}\n".encode())
        columns = [written(rendered(column, str, "")) for _, column in chunk.items()]
        if columns:
            put(as_bytes(joined(joined(*columns, between=delimiter), "\n")))
    if count:
        note(
            f"{count:,} cell(s) that a spreadsheet would run as formulas now start with '. They "
            "read back without it. To keep them exact, write .xlsx, or use predict --verbatim."
        )


def _write_json_lines(chunks: Chunks, put: Put) -> None:
    for chunk in chunks:
        members = [
            joined(f"{_json(name)}: ", rendered(column, _json, "null", _json_strings))
            for name, column in _named_columns(chunk).items()
        ]
        if members:
            put(as_bytes(joined("{", joined(*members, between=", "), "}\n")))


def _json(value: Any) -> str:
    if isinstance(value, Number | Truth):
        return value.lower()
    if isinstance(value, float):
        return repr(value) if math.isfinite(value) else "null"
    return json.dumps(
        value, ensure_ascii=False, default=lambda x: getattr(x, "tolist", x.__str__)()
    )


def _json_strings(cells: pa.Array) -> pa.Array:
    return joined('"', escaped(cells, r'["\\\x00-\x1f]', lambda text: _json(text)[1:-1]), '"')


def _write_parquet(chunks: Chunks, path: Path) -> None:
    tables = (
        pa.table({name: pa.array(x, from_pandas=True) for name, x in _named_columns(chunk).items()})
        for chunk in chunks
    )
    first = next(tables, pa.table({}))
    schema = pa.schema(
        field.with_type(pa.string()) if pa.types.is_null(field.type) else field
        for field in first.schema
    )
    with path.open("wb") as stream, pq.ParquetWriter(stream, schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(schema))


def _named_columns(chunk: pd.DataFrame) -> dict[str, pd.Series]:
    """These formats need distinct column names, so a second `note` becomes `note.1`."""
    columns: dict[str, pd.Series] = {}
    seen: Counter[str] = Counter()
    for header, column in chunk.items():
        name = str(header)
        while name in columns or (name != str(header) and name in chunk.columns):
            seen[str(header)] += 1
            name = f"{header}.{seen[str(header)]}"
        columns[name] = column
    return columns
