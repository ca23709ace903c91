"""Notes, warnings and progress. All go to standard error; standard output is for results."""

import io
import logging
import sys
from typing import SupportsInt

from rich.console import Console
from rich.progress import BarColumn, Progress, ProgressColumn, TextColumn, TimeElapsedColumn


class _StandardError(logging.Handler):
    """Looks standard error up for each note, since Jupyter and progress bars replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr, flush=True)


# Notes say what was done with the user's data, so they are shown although logging isn't set up.
logger = logging.getLogger("role_slu")
if not logger.handlers:
    logger.addHandler(_StandardError())
    logger.setLevel(logger.level or logging.INFO)
    logger.propagate = False


def note(message: str) -> None:
    """Tells the user what was done, through the logger `role_slu` at the level INFO."""
    logger.info(message)


def warn(message: str) -> None:
    """Tells the user that a result may be wrong, or that some of their data was left out.

    The level is WARNING, so it is still shown where notes are silenced.
    """
    logger.warning("Warning: %s", message)


def plural(count: SupportsInt, noun: str, several: str = "") -> str:
    """Returns a count with its noun, as in "1 row" and "1,200 rows".

    Give `several` where the plural is not made by adding an s.
    """
    if int(count) == 1:
        return f"1 {noun}"
    return f"{int(count):,} {several or noun + 's'}"


def print_any_text() -> None:
    """Makes any text printable. A pipe gets UTF-8, and a terminal escapes what it can't show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def progress_bar(show: bool = True, figure: ProgressColumn | None = None) -> Progress:
    """Returns a progress bar that is drawn only on a terminal, and vanishes when done.

    Beside it are the time that has passed, and a `figure`: by default, the count so far.
    """
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TimeElapsedColumn(),
        figure or TextColumn("{task.completed:,.0f}"),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (show and console.is_terminal and not console.is_jupyter),
    )
