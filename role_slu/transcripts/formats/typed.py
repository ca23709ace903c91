"""Cells that read as text, and remember that their file held a number, a date or a truth value.

Being strings, they need no care between the reader and the writer that turns them back.
"""

import datetime
import math
from decimal import Decimal
from typing import Any

import numpy as np

from role_slu.transcripts.parsing.cells import cell_text


class Number(str):
    __slots__ = ()


class Truth(str):
    __slots__ = ()


class Moment(str):
    """A date, with or without a time, in ISO form."""

    __slots__ = ()


class Clock(str):
    """A time of day or a duration, as hours:minutes:seconds."""

    __slots__ = ()


KINDS: tuple[type[str], ...] = (str, Number, Truth, Moment, Clock)


def typed(value: Any, separator: str = ";") -> str:
    """What a person would see in the cell, as the kind of string that fits the value."""
    if isinstance(value, str):
        return value
    if isinstance(value, datetime.timedelta) and value >= datetime.timedelta():
        hours, rest = divmod(value, datetime.timedelta(hours=1))
        return Clock(f"{hours}{str(rest)[1:]}")
    if not (text := cell_text(value, separator)):
        return text
    if isinstance(value, bool | np.bool_):
        return Truth(text)
    if isinstance(value, int | np.integer):
        return Number(text)
    if isinstance(value, float | np.floating | Decimal) and math.isfinite(value):
        return Number(text)
    if getattr(value, "tzinfo", None):  # a workbook has no time zones
        return text
    if isinstance(value, datetime.date):
        return Moment(text)
    return Clock(text) if isinstance(value, datetime.time) else text
