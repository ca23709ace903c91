"""Tables to CSV, TSV, xlsx, Parquet or JSON Lines, a chunk at a time."""

import gzip
import io
import json
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from role_slu.errors import InputError
from role_slu.plumbing.atomic import check_writable_file, replacing_file
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import cell_text, column_cells, guarded, text_array
from role_slu.transcripts.review_columns import SHEET_NAME
from role_slu.transcripts.write.workbook import rows_of, write_sheets

Chunks = Iterable[pd.DataFrame]
TEXT_FORMATS, BINARY_FORMATS = (".csv", ".tsv", ".jsonl"), (".xlsx", ".parquet")


def write_table(
    chunks: Chunks | pd.DataFrame, path: str | Path | None, verbatim: bool = False
) -> None:
    """Write the format that the suffix names, whole or not at all. None is CSV on stdout.

    In CSV and TSV, a cell that a spreadsheet would run gets a `'` before it, unless `verbatim`.
    """
    chunks = [chunks] if isinstance(chunks, pd.DataFrame) else chunks
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", newline="")
        _write_delimited(chunks, sys.stdout, ",", verbatim)
    elif (suffix := _format_of(path)) == ".xlsx":
        write_sheets({"transcripts": chunks}, path)
    elif suffix == ".parquet":
        with replacing_file(user_path(path)) as temporary:
            _write_parquet(chunks, temporary)
    else:
        packed = Path(path).suffix.lower() == ".gz"
        opened: Callable[..., Any] = partial(gzip.open, compresslevel=6) if packed else open
        with (
            replacing_file(user_path(path)) as temporary,
            opened(temporary, "wt", encoding="utf-8", newline="") as stream,
        ):
            if suffix == ".jsonl":
                _write_json_lines(chunks, stream)
            else:
                _write_delimited(chunks, stream, "," if suffix == ".csv" else "\t", verbatim)


def check_output(path: str | Path | None, *, overwrite: bool = False) -> None:
    """Refuse, before any work is done, a path that `write_table` can't or shouldn't write."""
    if path is not None:
        check_writable_file(user_path(path))
        _format_of(path)
        if not overwrite and _is_coders_workbook(user_path(path)):
            raise InputError(
                f"{path} is a coder's workbook, and may hold their work. Choose another name, or "
                "use --overwrite."
            )


def _is_coders_workbook(path: Path) -> bool:
    if path.suffix.lower() != ".xlsx" or not path.is_file():
        return False
    with suppress(CalamineError), CalamineWorkbook.from_path(path) as book:
        return SHEET_NAME in book.sheet_names
    return False


def _format_of(path: str | Path) -> str:
    name = Path(path).name.lower()
    if (suffix := Path(name.removesuffix(".gz")).suffix) in TEXT_FORMATS:
        return suffix
    if (suffix := Path(name).suffix) in BINARY_FORMATS:
        return suffix
    raise InputError(
        f"{path} doesn't say which format to write. End its name with one of "
        f"{', '.join(TEXT_FORMATS + BINARY_FORMATS)}."
    )


def _write_delimited(chunks: Chunks, stream: IO[str], delimiter: str, verbatim: bool) -> None:
    count = 0

    def safe(cells: pa.Array) -> pd.Series:
        nonlocal count
        if not verbatim:
            cells, changed = guarded(cells)
            count += changed
        return cells.to_pandas()

    for number, chunk in enumerate(chunks):
        header = not number and safe(text_array(list(map(str, chunk.columns)))).tolist()
        columns = [
            cells.array if pd.api.types.is_numeric_dtype(cells) else safe(column_cells(cells))
            for _, cells in chunk.items()
        ]
        # Where lines end in \n alone, Python's writer leaves a \r in a cell unquoted.
        pd.DataFrame(dict(enumerate(columns))).to_csv(
            stream, sep=delimiter, header=header, index=False, lineterminator="\r\n"
        )
    if count:
        note(
            f"{count:,} cell(s) that a spreadsheet would run as formulas now start with '. They "
            "read back without it. To keep them exact, write .xlsx, or use predict --verbatim."
        )


def _write_json_lines(chunks: Chunks, stream: IO[str]) -> None:
    # `DataFrame.to_json` would round the user's own numbers.
    encode = json.JSONEncoder(ensure_ascii=False, default=cell_text).encode
    for chunk in chunks:
        names = _distinct_names(chunk)
        for row in rows_of(chunk):
            cells = (None if isinstance(x, float) and math.isinf(x) else x for x in row)
            stream.write(encode(dict(zip(names, cells, strict=True))) + "\n")


def _write_parquet(chunks: Chunks, path: Path) -> None:
    tables = (
        pa.table([_typed_array(cells) for _, cells in chunk.items()], _distinct_names(chunk))
        for chunk in chunks
    )
    first = next(tables, pa.table({}))
    with path.open("wb") as stream, pq.ParquetWriter(stream, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _typed_array(cells: pd.Series) -> pa.Array:
    """A Parquet column has one type, so one that may mix several is written as text."""
    return column_cells(cells) if cells.dtype == object else pa.array(cells, from_pandas=True)


def _distinct_names(chunk: pd.DataFrame) -> list[str]:
    """JSON and Parquet need distinct column names, so a second `note` becomes `note.1`."""
    names: dict[str, None] = {}
    seen: Counter[str] = Counter()
    for header in map(str, chunk.columns):
        name = header
        while name in names or (name != header and name in chunk.columns):
            seen[header] += 1
            name = f"{header}.{seen[header]}"
        names[name] = None
    return list(names)
