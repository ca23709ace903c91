"""Reads clock times, dates and numbers as floats, so that they can be compared."""

import re
import warnings
from statistics import mode

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from role_slu.transcripts.cells import matching

START, END, CUE = "start", "end", "cue"  # the columns that readers of timed formats add
DAY = 86_400
# Finds a clock time in a line of text.
TIME = r"\d{1,3}(?::\d{1,2}){1,2}(?:[.,]\d{1,9})?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"

SAMPLE = 50  # A column's kind is told from this many of its cells.
OF_ONE_KIND = 0.75  # This share of them must be of that kind.

_SECONDS = re.compile(r"\d{1,12}(\.\d+)?s?")
_CLOCK = re.compile(
    r"(?P<days>\d{1,4} days?,? )?(?P<first>\d{1,5})(?P<others>(:[0-5]?\d){1,2})"
    r"(?P<fraction>[.,]\d{1,9})?\s?((?P<half>[ap])(\.?\s?m\.?)?)?",
    re.IGNORECASE,
)
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_DATE = re.compile(
    rf"(\d{{1,4}}[-/.]\d\d?[-/.]\d\d?|(\w+,? )?(\d\w* |\d+-)?({_MONTHS})\w*\.?[ -]\d).{{0,40}}",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"[-+]?(\d[\d,. ]*|\.\d+)(e[-+]?\d+)?")


def seconds(text: str) -> float | None:
    """Returns the seconds in `1:02:03.5`, `2:03 PM` or `62.5s`, or None if the text is no time.

    Two numbers, as in `02:03`, are minutes and seconds, unless AM or PM follows.
    """
    text = text.strip()
    if _SECONDS.fullmatch(text):
        return float(text.removesuffix("s"))
    if not (clock := _CLOCK.fullmatch(text)):
        return None
    days, first, others, fraction, half = clock.group("days", "first", "others", "fraction", "half")
    if half:
        first = int(first) % 12 + (12 if half in "pP" else 0)
    time = f"{first}{others}"
    if others.count(":") == 1:
        time = f"{time}:00" if half else f"0:{time}"
    fraction = (fraction or "").replace(",", ".")
    return pd.Timedelta(f"{days or ''}{time}{fraction}").total_seconds()


def kind_of(cells: pa.Array) -> str | None:
    """Returns what most filled cells hold: "date", "number", "clock", or None for anything else."""
    sample = _bare(_sample(cells)).to_pylist()
    for kind, read in ("date", _DATE.fullmatch), ("number", _NUMBER.fullmatch), ("clock", seconds):
        if sample and np.mean([read(cell) is not None for cell in sample]) >= OF_ONE_KIND:
            return kind
    return None


def readings(cells: pa.Array) -> list[np.ndarray]:
    """Reads a column as floats that sort as its cells do, with NaN for those it can't read.

    Times are in seconds. There are two readings where the cells allow both, as `01/02/2026` and
    `1,200` do, and none where they are not numbers, clock times or dates.
    """
    if (kind := kind_of(cells)) is None:
        return []
    encoded = cells.dictionary_encode()
    read = {"date": _dates, "number": _numbers, "clock": _clock_times}[kind]
    return [values[encoded.indices.to_numpy()] for values in read(_bare(encoded.dictionary))]


def _sample(cells: pa.Array) -> pa.Array:
    filled = cells.filter(pc.not_equal(cells, ""))
    return filled.take(np.linspace(0, len(filled) - 1, min(SAMPLE, len(filled)), dtype=int))


def _bare(cells: pa.Array) -> pa.Array:
    """Strips brackets from the cells, and keeps only the start of a span such as `1:05 - 1:09`.

    A video's frames, as in `0:01:05:12`, become decimals, which keeps their order. `seconds`
    refuses them otherwise, since it can't know the frame rate.
    """
    cells = pc.utf8_trim(cells, " \t\r\n\xa0[]()")
    span = r"^(\d+:\d[\d:.,]*) ?(?:-|-->|\x{2013}) ?\d+:\d[\d:.,]*$"
    cells = pc.replace_substring_regex(cells, span, r"\1")
    return pc.replace_substring_regex(cells, r"^(\d+:\d\d:\d\d)[:;](\d\d)$", r"\1.\2")


def _fullest(found: list[np.ndarray]) -> list[int]:
    """Returns the positions of the readings that leave the fewest cells unread."""
    unread = [np.isnan(values).sum() for values in found]
    return [number for number, count in enumerate(unread) if count == min(unread)]


def _numbers(cells: pa.Array) -> list[np.ndarray]:
    cells = pc.replace_substring(cells, " ", "")
    forms = [cells]
    if matching(cells, ",").any():  # A comma marks either the decimals or the thousands.
        without_points = pc.replace_substring_regex(cells, r"(\d)\.(\d{3})\b", r"\1\2")
        without_commas = pc.replace_substring_regex(cells, r",(\d{3})\b", r"\1")
        forms = [pc.replace_substring(without_points, ",", "."), without_commas]
    numbers = (pd.to_numeric(texts.to_pandas(), errors="coerce") for texts in forms)
    found = [values.to_numpy(float, na_value=np.nan) for values in numbers]
    return [found[number] for number in _fullest(found)]


def _clock_times(cells: pa.Array) -> list[np.ndarray]:
    return [np.array([seconds(cell) for cell in cells.to_pylist()], float)]


def _dates(cells: pa.Array) -> list[np.ndarray]:
    cells = pc.replace_substring_regex(cells, r" [A-Z]{3,4}$", "")  # a time zone's name
    cells = pc.replace_substring_regex(cells, r"^(\d\d?[-/.]\d\d?[-/.])(\d\d\b)", r"\120\2")
    texts = cells.to_pandas()
    year_first = matching(cells, r"^\d{4}").any()
    day_orders = [False] if year_first else [True, False]
    found = []
    with warnings.catch_warnings(action="ignore"):  # pandas warns of each guess
        for day_first in day_orders:
            guesses = (guess_datetime_format(x, day_first) for x in _sample(cells).to_pylist())
            form = "ISO8601" if year_first else mode([*filter(None, guesses)] or ["mixed"])
            found.append(_epoch_seconds(texts, form, day_first))
        for number in (best := _fullest(found)):
            rest = np.isnan(found[number])  # These are parsed one by one, which is much slower.
            found[number][rest] = _epoch_seconds(texts[rest], "mixed", day_orders[number])
    return [found[number] for number in best]


def _epoch_seconds(texts: pd.Series, form: str, day_first: bool) -> np.ndarray:
    dates = pd.to_datetime(texts, format=form, dayfirst=day_first, utc=True, errors="coerce")
    moments = dates.dt.tz_localize(None).to_numpy("datetime64[ms]")
    return (moments - np.datetime64(0, "ms")) / np.timedelta64(1, "s")
