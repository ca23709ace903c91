"""Notes and progress. Both go to standard error, so that standard output holds only results."""

import sys

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn


def note(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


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
