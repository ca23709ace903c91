"""A spreadsheet runs a CSV cell such as `=1+1`, but shows `'=1+1` as text."""

import pyarrow as pa
import pyarrow.compute as pc

_SIGN = r"=+\-@\x{FF1D}\x{FF0B}\x{FF0D}\x{FF20}"  # and their full-width forms
_RUNS = rf"[\s\pZ]*[{_SIGN}]"
_HARMLESS = rf"\s*([+\-]\.?\d[\d.,]*([eE][+\-]?\d+)?%?|[{_SIGN}]+)\s*$"  # numbers, lone signs


def guarded(cells: pa.Array) -> tuple[pa.Array, int]:
    """The cells, and how many were changed. `'=1` is guarded too, so that it reads back."""
    risky = _risky(cells, "^'*")
    if not (count := pc.sum(risky).as_py()):
        return cells, 0
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), count


def unguarded(cells: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(cells, "'")).as_py():
        return cells
    return pc.if_else(_risky(cells, "^'+"), pc.utf8_slice_codeunits(cells, 1), cells)


def _risky(cells: pa.Array, start: str) -> pa.Array:
    runs = pc.match_substring_regex(cells, start + _RUNS)
    if not pc.any(runs).as_py():
        return runs
    return pc.and_not(runs, pc.match_substring_regex(cells, start + _HARMLESS))
