"""Cells that say when, or in what order: numbers, clock times and dates, as floats."""

import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from role_slu.transcripts.parsing.cells import coded, flags

SAMPLE = 50
DAY = 86_400

_NUMBER = r"^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$"
_CLOCK = (
    r"(?:(?P<days>\d+) days?,? )?(?:(?P<a>\d+):)?(?P<b>\d+):(?P<c>\d\d?(?:[.,]\d+)?)"
    r"\s*(?P<half>[ap]?)(?:\.?m\.?)?"
)
_DATE = r"^(?P<one>\d\d?)[./-](?P<two>\d\d?)[./-](?P<year>\d{4}|\d\d)(?:,? +(?P<clock>.*))?$"
_SPAN = r"^(\d+:\d[\d:.,]*) ?(?:-|-->|\x{2013}) ?\d+:\d[\d:.,]*$"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_FORMS = {
    "number": r"^[-+]?(\d[\d,. ]*|\.\d+)(e[-+]?\d+)?$",
    "clock": f"^{_CLOCK}$",
    "iso date": r"^\d{4}[-/]\d\d?[-/]\d\d?\b|^\d{4}-\d\d-\d\dt",
    "short date": _DATE,
    "written date": rf"^(\w+,? )?(\d\w* |\d+-)?({_MONTHS})\w*\.?[ -]\d[\w:,.+ -]{{0,40}}$",
}
_TRIED = ("short date", "iso date", "number", "clock", "written date")


def kind_of(cells: pa.Array) -> str | None:
    """What most filled cells hold: "number", "clock", or one of the kinds of date."""
    filled = cells.filter(pc.not_equal(cells, ""))
    sample = _bare(
        filled.take(np.linspace(0, len(filled) - 1, min(SAMPLE, len(filled)), dtype=int))
    )
    for kind in _TRIED:
        if len(sample) and flags(pc.match_substring_regex(sample, _FORMS[kind])).mean() >= 0.75:
            return kind
    return None


def readings(cells: pa.Array) -> list[np.ndarray]:
    """A column as floats that compare as its cells do, with NaN for blank and unreadable cells.

    Times are in seconds. There are two readings where the cells allow both, as `01/02/2026` and
    `1,200` do, and none where they are not numbers, clock times or dates.
    """
    kind = kind_of(cells)
    if kind is None:
        return []
    found = _READERS[kind](_bare(cells))
    gaps = [int(np.isnan(values).sum()) for values in found]
    return [values for values, count in zip(found, gaps, strict=True) if count == min(gaps)]


def _bare(cells: pa.Array) -> pa.Array:
    """Of `1:05 - 1:09` the start is kept. A video's frames, as in `0:01:05:12`, are decimals."""
    cells = pc.ascii_lower(pc.utf8_trim(cells, " \t\r\n\xa0[]()"))
    cells = pc.replace_substring_regex(cells, _SPAN, r"\1")
    return pc.replace_substring_regex(cells, r"^(\d+:\d\d:\d\d)[:;](\d\d)$", r"\1.\2")


def _floats(cells: pa.Array) -> np.ndarray:
    numbers = pc.if_else(pc.match_substring_regex(cells, _NUMBER), cells, None)
    return numbers.cast(pa.float64()).to_numpy(zero_copy_only=False)


def _numbers(cells: pa.Array) -> list[np.ndarray]:
    cells = pc.replace_substring(cells, " ", "")
    if not pc.any(pc.match_substring(cells, ",")).as_py():
        return [_floats(cells)]
    point = r"(\d)\.(\d{3})\b"
    decimal = pc.replace_substring(pc.replace_substring_regex(cells, point, r"\1\2"), ",", ".")
    thousands = pc.replace_substring_regex(cells, r",(\d{3})\b", r"\1")
    return [_floats(decimal), _floats(thousands)]


def _seconds(cells: pa.Array, hours_first: bool) -> np.ndarray:
    """With `hours_first`, `10:30` is half past ten, and otherwise ten and a half minutes."""
    parts = pc.extract_regex(cells, f"^{_CLOCK}$")
    days, a, b, c = (
        _floats(pc.replace_substring(pc.struct_field(parts, name), ",", "."))
        for name in ("days", "a", "b", "c")
    )
    half = pc.struct_field(parts, "half").fill_null("")
    twelve_hours = flags(pc.not_equal(half, ""))
    seconds = np.nan_to_num(a) * 3600 + b * 60 + c
    seconds[np.isnan(a) & (twelve_hours | hours_first)] *= 60
    seconds[twelve_hours] %= DAY / 2
    return seconds + flags(pc.equal(half, "p")) * DAY / 2 + np.nan_to_num(days) * DAY


def _clock_times(cells: pa.Array) -> list[np.ndarray]:
    return [_seconds(cells, hours_first=False)]


def _epoch_seconds(dates: pd.Series) -> np.ndarray:
    return (dates - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float, na_value=np.nan)


def _iso_dates(cells: pa.Array) -> list[np.ndarray]:
    texts = pc.replace_substring_regex(pc.ascii_upper(cells), " ?(UTC|GMT)$", "").to_pandas()
    values = _epoch_seconds(pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce"))
    return _written_dates(cells) if np.isnan(values).all() else [values]


def _short_dates(cells: pa.Array) -> list[np.ndarray]:
    parts = pc.extract_regex(cells, _DATE)
    one, two, year = (_floats(pc.struct_field(parts, name)) for name in ("one", "two", "year"))
    clock = np.nan_to_num(_seconds(pc.struct_field(parts, "clock"), hours_first=True))
    year = np.where(year < 100, year + 2000, year)
    days = (
        pd.to_datetime({"year": year, "month": month, "day": day}, utc=True, errors="coerce")
        for day, month in ((one, two), (two, one))
    )
    return [_epoch_seconds(day) + clock for day in days]


def _written_dates(cells: pa.Array) -> list[np.ndarray]:
    codes, texts = coded(pc.ascii_upper(cells))
    zoneless = pd.Series([re.sub(r" (?![AP]M)[A-Z]{3,4}$", "", text) for text in texts])
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(zoneless, format="mixed", utc=True, errors="coerce")
    return [_epoch_seconds(dates)[codes]]


_READERS: dict[str, Callable[[pa.Array], list[np.ndarray]]] = {
    "number": _numbers,
    "clock": _clock_times,
    "iso date": _iso_dates,
    "short date": _short_dates,
    "written date": _written_dates,
}
