"""HTML and prose from Jinja templates, which are named by their paths within the package."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from role_slu.pages.text import decimals, isolated, percent, printable, some_of
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.console import plural
from role_slu.plumbing.paths import user_path

_LONG_NAME = re.compile(r"\S{17}")
_UP_TO_A_BREAK = re.compile(r".{1,28}?(?:[\s_/=+-]|$)|.{28}", re.DOTALL)


def _breakable(text: str) -> str:
    """Lets a long name such as `ask_for_directions` wrap at its joints, and not inside a word."""
    return Markup("<wbr>").join(_UP_TO_A_BREAK.findall(text)) if _LONG_NAME.search(text) else text


_TEMPLATES = Environment(
    loader=PackageLoader("role_slu", "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(isolated=isolated, breakable=_breakable, some_of=some_of)
_TEMPLATES.filters.update(plural=plural, percent=percent, decimals=decimals)
# Plain text needs no escaping, but a line break in a user's name must not end a paragraph.
_PLAIN_TEXT = _TEMPLATES.overlay(autoescape=False, finalize=lambda value: printable(str(value)))


def render(template: str, **values: Any) -> str:
    """Returns HTML for a page's body or a notebook's cell. Every value is escaped."""
    return _TEMPLATES.get_template(template).render(**values)


def paragraphs(template: str, **values: Any) -> list[str]:
    """Renders a template of plain text, and returns each of its paragraphs on one line.

    In the template, a blank line ends a paragraph.
    """
    text = _PLAIN_TEXT.get_template(template).render(**values)
    return [" ".join(part.split()) for part in text.split("\n\n") if part.strip()]


def write_page(path: str | Path, title: str, body: str) -> Path:
    """Writes a self-contained page, whole or not at all. `body` comes from `render`."""
    path = user_path(path)
    page = render("pages/page.html.jinja", title=title, body=body)
    with replacing_file(path) as draft:
        draft.write_text(page, "utf-8", errors="replace")
    return path
