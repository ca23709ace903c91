"""Tables as plain text, Markdown or HTML. Users' names stay text in all three."""

import io
import re
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from rich import box
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

if TYPE_CHECKING:
    from jinja2 import Environment

_RULED = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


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
            grid.add_column(Text(name), justify="left" if is_words else "right")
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
    def aligned_left(self) -> list[bool]:
        return [True, *[False] * (len(self.header) - 1 - self.words), *[True] * self.words]


def render(template: str, **values: Any) -> str:
    """HTML from a template, which is named by its path within the package."""
    return _environment().get_template(template).render(**values)


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def span(bounds: list[float] | None) -> str:
    return "-".join(map(percent, bounds or ()))


def shorten(text: object, width: int = 24) -> str:
    """One printable line, at most `width` Latin letters wide."""
    line = "".join(c if c.isprintable() else " " for c in str(text)[: 4 * width])
    return line if cell_len(line) <= width else set_cell_size(line, width - 1).rstrip() + "…"


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", text))


def printable(text: str) -> str:
    """One line, with nothing that a terminal would take for a command."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


@cache
def _environment() -> "Environment":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    return Environment(
        loader=PackageLoader("role_slu", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
