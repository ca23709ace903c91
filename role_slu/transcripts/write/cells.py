"""Columns to the text of a file, a whole column at a time: a cell at a time is ten times slower."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.formats.part import text_array
from role_slu.transcripts.parsing.cells import distinct, objects

ROWS = 50_000  # written at once


def slices(chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    for chunk in chunks:
        yield from (chunk.iloc[start : start + ROWS] for start in range(0, len(chunk) or 1, ROWS))


def rendered(
    column: pd.Series,
    value: Callable[[Any], str],
    missing: str,
    strings: Callable[[pa.Array], pa.Array] = lambda cells: cells,
) -> pa.Array:
    """Each cell as written: by `strings` if all are plain text, else by `value`, once for each."""
    if isinstance(column.dtype, pd.StringDtype):
        cells = pa.chunked_array(pa.array(column, from_pandas=True)).cast(pa.large_string())
        return strings(cells.combine_chunks()).fill_null(missing)
    if column.dtype == object:
        values = column.tolist()
        if set(map(type, values)) == {str}:
            return strings(text_array(values))
        # By identity, for 1, True and the text of a number that was read are not written alike.
        by_id = dict(zip(map(id, values), values, strict=True))
        codes, ids = distinct(objects(map(id, values)))
        found = [by_id[key] for key in ids]
    else:
        codes, uniques = pd.factorize(column, use_na_sentinel=False)
        short = column.dtype.kind == "f" and column.dtype.itemsize < 8  # 0.1, not 0.10000000149
        found = [float(str(x)) for x in uniques.to_numpy()] if short else uniques.tolist()
    return text_array([missing if pd.isna(x) is True else value(x) for x in found]).take(codes)


def escaped(cells: pa.Array, pattern: str, escape: Callable[[str], str]) -> pa.Array:
    """Calls `escape` only on the cells, usually few, in which the pattern occurs."""
    found = pc.match_substring_regex(cells, pattern).fill_null(False)
    changed = text_array([escape(cell) for cell in cells.filter(found).to_pylist()])
    return pc.replace_with_mask(cells, found, changed) if len(changed) else cells


def joined(*pieces: pa.Array | str, between: str = "") -> pa.Array:
    """Row by row."""
    arrays = (
        pa.scalar(x, pa.large_string()) if isinstance(x, str) else x for x in (*pieces, between)
    )
    return pc.binary_join_element_wise(*arrays)


def as_bytes(lines: pa.Array) -> bytes:
    """Of what `joined` made, whose texts lie end to end."""
    size = pc.sum(pc.binary_length(lines)).as_py()
    return lines.buffers()[2][:size].to_pybytes() if size else b""
