"""Tables as plain text, Markdown or HTML. Users' names stay text in all three."""

import io
import re
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from role_slu.pages.text import escape_markdown, printable

_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)
_PHONE_FIGURES = 24  # characters


@dataclass(frozen=True)
class Table:
    """Strings, ready to show. A row whose name starts with two spaces is under the one above."""

    title: str
    header: list[str]
    sections: list[list[list[str]]]  # runs of rows; a row is a name, then figures
    words: int = 0  # how many of the last columns hold words, not figures

    def as_text(self) -> str:
        grid = Grid(box=_RULED, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for name, is_words in zip(self.header, self.aligned_left, strict=True):
            grid.add_column(Text(printable(name)), justify="left" if is_words else "right")
        for section in self.sections:
            for row in section:
                grid.add_row(*(Text(printable(cell)) for cell in row))
        file = io.StringIO()
        Console(file=file, width=10_000, color_system=None, force_jupyter=False).print(grid)
        return "\n".join([printable(self.title), *map(str.rstrip, file.getvalue().splitlines())])

    def as_markdown(self) -> str:
        def line(row: list[str]) -> str:
            cells = (re.sub("^  ", "&emsp;", escape_markdown(cell)) for cell in row)
            return f"| {' | '.join(cells)} |"

        rule = line(["---" if is_words else "---:" for is_words in self.aligned_left])
        rows = [line(row) for section in self.sections for row in section]
        return "\n".join([f"### {escape_markdown(self.title)}", "", line(self.header), rule, *rows])

    @property
    def fits_a_phone(self) -> bool:
        """Whether its columns leave room for the rows' names. Headers wrap, and figures don't."""
        rows = [row for section in self.sections for row in section]
        columns = list(zip(self.header, *rows, strict=True))[1:]
        widths = [max(map(len, [*name.split(), *cells]), default=0) + 1 for name, *cells in columns]
        return sum(widths) <= _PHONE_FIGURES

    @property
    def aligned_left(self) -> list[bool]:
        return [True, *[False] * (len(self.header) - 1 - self.words), *[True] * self.words]
