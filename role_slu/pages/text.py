"""Formats figures and users' names as strings that are safe to show."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import PurePath

from rich.cells import cell_len, set_cell_size

ISOLATE, END_ISOLATE = "\u2068", "\u2069"
_RIGHT_TO_LEFT = {"R", "AL", "AN", "RLE", "RLO", "RLI"}  # Unicode's bidirectional classes


def percent(share: float | None, sign: str = "") -> str:
    """Formats a share in percent, to one decimal and without the % sign.

    It is "" where there is no figure. Give `sign="+"` for a difference.
    """
    return "" if share is None or math.isnan(share) else f"{100 * share:{sign}z.1f}"


def span(low: float | None = None, high: float | None = None, sign: str = "") -> str:
    """Formats a confidence interval in percent, as "61.0-64.5" or, with signs, "-0.4 to +2.1".

    It is "" where there are no bounds.
    """
    first, last = percent(low, sign), percent(high, sign)
    if not first:
        return ""
    return f"{first} to {last}" if first[0] in "+-" else f"{first}-{last}"


def decimals(*figures: float, form: str = "z.2f") -> str:
    """Formats one figure as "0.61", or two as "0.52 to 0.70". It is "" where the first is NaN."""
    return "" if math.isnan(figures[0]) else " to ".join(format(x, form) for x in figures)


def isolated(name: object) -> str:
    """Makes a user's name for something safe to put beside other text.

    Arabic or Hebrew pulls its neighbours into its own direction, so that "a → b" shows with b on
    the left. Such a name is put between Unicode's isolates. Any other is returned as it is.
    """
    text = str(name)
    if _RIGHT_TO_LEFT.isdisjoint(map(unicodedata.bidirectional, text)):
        return text
    return ISOLATE + text + END_ISOLATE


def shorten(text: object, width: int = 24) -> str:
    """Returns the text as one printable line, at most `width` Latin letters wide."""
    line = "".join(c if c.isprintable() else " " for c in str(text)[: 4 * width])
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"


def some_of(names: Sequence[str], most: int = 20) -> str:
    """Lists the first `most` names, and says how many more there are."""
    rest = len(names) - most
    return ", ".join(map(isolated, names[:most])) + (f" and {rest:,} more" if rest > 0 else "")


def without_folders(text: str, files: Sequence[str]) -> str:
    """Shortens these paths wherever the text has them, as far as they stay distinct."""
    parts = {file: PurePath(file).parts for file in files}
    depth = 1
    while len({x[-depth:] for x in parts.values()}) < len(set(parts.values())):
        depth += 1
    pattern = "|".join(map(re.escape, sorted(files, key=len, reverse=True)))
    return re.sub(pattern, lambda x: "/".join(parts[x[0]][-depth:]), text) if files else text


def escape_markdown(text: str) -> str:
    """Returns the text on one line, with Markdown's special characters escaped."""
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", text))


def printable(text: str) -> str:
    """Returns the text on one line, without anything that a terminal would take for a command."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
