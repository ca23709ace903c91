"""Notes and progress. Both go to standard error, so that standard output holds only results."""

import io
import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_any_text() -> None:
    """A pipe gets UTF-8, as our files do. A terminal gets escapes for what it can't show."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def progress_bar(show: bool = True) -> Progress:
    """A bar that is drawn only on a terminal, and vanishes when done."""
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:,.0f}"),
        TimeElapsedColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (show and console.is_terminal and not console.is_jupyter),
    )
