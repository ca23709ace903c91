"""A clock time, as people and recognisers write it, in seconds."""

import re

import pandas as pd

START, END, CUE = "start", "end", "cue"  # the columns that readers of timed formats add
DAY = 86_400
# Finds a clock time in a line of text.
TIME = r"\d{1,3}(?::\d{1,2}){1,2}(?:[.,]\d{1,9})?(?:\s?[AaPp]\.?\s?[Mm]\b\.?)?"

_SECONDS = re.compile(r"\d{1,12}(\.\d+)?s?")
_CLOCK = re.compile(
    r"(?P<days>\d{1,4} days?,? )?(?P<first>\d{1,5})(?P<others>(:[0-5]?\d){1,2})"
    r"(?P<fraction>[.,]\d{1,9})?\s?((?P<half>[ap])(\.?\s?m\.?)?)?",
    re.IGNORECASE,
)


def seconds(text: str) -> float | None:
    """The seconds in `1:02:03.5`, `2:03 PM` or `62.5s`, or None if the text is no time.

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
    if others.count(":") == 1:
        first, others = (first, f"{others}:00") if half else (0, f":{first}{others}")
    fraction = (fraction or "").replace(",", ".")
    return pd.Timedelta(f"{days or ''}{first}{others}{fraction}").total_seconds()
