"""Tables as plain text, Markdown or HTML. Users' names stay text in all three."""

import io
import re
from dataclasses import dataclass
from itertools import chain

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from role_slu.pages.text import escape_markdown, printable

_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_PHONE_FIGURES = 24  # characters of figures that fit beside a row's name on a phone


@dataclass(frozen=True)
class Table:
    """A table whose cells are already formatted as strings.

    A row whose name starts with two spaces is shown as a part of the row above it.
    """

    title: str
    header: list[str]
    sections: list[list[list[str]]]  # groups of rows; a row is a name, and then figures
    words: int = 0  # how many of the last columns hold words, not figures

    def as_text(self) -> str:
        """Returns the title and the aligned rows, for a terminal."""
        grid = Grid(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name, is_words in zip(self.header, self.aligned_left, strict=True):
            grid.add_column(Text(printable(name)), justify="left" if is_words else "right")
        for row in chain(*self.sections):
            grid.add_row(*(Text(printable(cell)) for cell in row))
        file = io.StringIO()
        Console(file=file, width=10_000, color_system=None, force_jupyter=False).print(grid)
        return "\n".join([printable(self.title), *map(str.rstrip, file.getvalue().splitlines())])

    def as_markdown(self) -> str:
        """Returns the title as a heading, and the rows as a Markdown table."""

        def line(row: list[str]) -> str:
            cells = (re.sub("^  ", "&emsp;", escape_markdown(cell)) for cell in row)
            return f"| {' | '.join(cells)} |"

        rule = line(["---" if is_words else "---:" for is_words in self.aligned_left])
        rows = map(line, chain(*self.sections))
        return "\n".join([f"### {escape_markdown(self.title)}", "", line(self.header), rule, *rows])

    @property
    def fits_a_phone(self) -> bool:
        """Whether its columns leave room for the rows' names. Headers wrap, and figures don't."""
        columns = list(zip(self.header, *chain(*self.sections), strict=True))[1:]
        widths = [max(map(len, [*name.split(), *cells]), default=0) + 1 for name, *cells in columns]
        return sum(widths) <= _PHONE_FIGURES

    @property
    def aligned_left(self) -> list[bool]:
        """Whether each column holds words: the first one does, and so do the last `words`."""
        figures = range(1, len(self.header) - self.words)
        return [column not in figures for column in range(len(self.header))]
