"""Times as people and recognisers write them, to seconds."""

import re

from role_slu.errors import InputError

START, END = "start", "end"  # the columns
TIME = r"\d{1,3}(?::\d{1,2}){1,2}(?:[.,]\d{1,9})?(?:\s?[AaPp][Mm]\b)?"


def seconds(text: str) -> float | None:
    """Of `1:02:03.5`, `02:03,5` (minutes first), `2:03 PM` or `62.5s`. None if it is no time."""
    if re.fullmatch(r"\d{1,12}(\.\d+)?s?", text := text.strip()):
        return float(text.removesuffix("s"))
    if not re.fullmatch(TIME, text):
        return None
    digits = text.rstrip("AaPpMm").rstrip()
    parts = [float(part) for part in digits.replace(",", ".").split(":")]
    if half := text[len(digits) :].strip().lower():
        parts = [parts[0] % 12 + 12 * (half == "pm"), *parts[1:], 0][:3]
    if max(parts[1:]) >= 60:
        return None
    return round(sum(part * 60**power for power, part in enumerate(reversed(parts))), 3)


def span(start: str, end: str | None, place: str) -> tuple[float, float | None]:
    first, last = seconds(start), None if end is None else seconds(end)
    written = " --> ".join(time.strip()[:30] for time in (start, end) if time is not None)
    if first is None or (last is None and end is not None):
        raise InputError(f"{place}: the time {written!r} is broken. Write times like 00:01:02.500.")
    if last is not None and last < first:
        raise InputError(f"{place}: the time {written!r} ends before it starts. Correct it.")
    return first, last
