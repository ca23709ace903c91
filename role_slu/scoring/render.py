"""Tables and notes as plain text, Markdown or HTML. Users' names stay text in all three."""

import re
from typing import Any

from rich.cells import cell_len

from role_slu.scoring.answers import TASKS
from role_slu.scoring.tables import FOOTNOTE, Table, label_tables, score_tables


def as_text(results: dict[str, Any], by_label: bool = True) -> str:
    # The main scores and the notes come last, where a terminal leaves them in view.
    tables, notes = label_tables(results) * by_label + score_tables(results), results["notes"]
    return "\n\n".join([*map(_text_table, tables), "\n".join([FOOTNOTE, *notes])])


def as_markdown(results: dict[str, Any]) -> str:
    tables, notes = score_tables(results) + label_tables(results), results["notes"]
    bullets = "\n".join(f"- {escape_markdown(note)}" for note in notes)
    parts = [bullets, *map(_markdown_table, tables), escape_markdown(FOOTNOTE)]
    return "\n\n".join(filter(None, parts)) + "\n"


def as_html(template: str, results: dict[str, Any], **values: Any) -> str:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("role_slu", "scoring"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(
        results=results,
        scores=score_tables(results),
        labels=[table for task in TASKS for table in label_tables(results, task)],
        footnote=FOOTNOTE,
        **values,
    )


def _text_table(table: Table) -> str:
    rows = [table.header, *(row for section in table.sections for row in section)]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

    def line(row: list[str]) -> str:
        figures = (cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True))
        return "  ".join([row[0] + " " * (widths[0] - cell_len(row[0])), *figures]).rstrip()

    rule = "-" * (sum(widths) + 2 * (len(widths) - 1))
    return "\n".join([table.title, line(rows[0]), rule, *map(line, rows[1:])])


def _markdown_table(table: Table) -> str:
    def line(row: list[str]) -> str:
        cells = (re.sub("^  ", "&emsp;", escape_markdown(cell)) for cell in row)
        return f"| {' | '.join(cells)} |"

    rule = "| --- |" + " ---: |" * (len(table.header) - 1)
    rows = [line(row) for section in table.sections for row in section]
    return "\n".join([f"### {escape_markdown(table.title)}", "", line(table.header), rule, *rows])


def escape_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", text))
