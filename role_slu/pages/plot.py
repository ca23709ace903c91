"""A matplotlib figure that needs no pyplot, and draws users' text as it was typed."""

import base64
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.cells import cell_len

from role_slu.pages.text import END_ISOLATE, ISOLATE, isolated, printable, shorten

# The first six are Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#222222"),
)
PHONE = 4.6  # inches: the widest plot whose type is still over 10 px on a phone
LINE = 0.19  # inches, for a line of type
# A line may end after a space, a joining mark or a Chinese or Japanese character.
_BREAKS = re.compile(r"(?<=[\s_/=+\-\u2e80-\u9fff])(?![\s\u2069])")
_LONGEST_WORD = 30
_FIRST_LACKING = "\u0900"  # matplotlib's own font lacks the scripts from this character on
# Those of these fonts that are installed draw such scripts.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Noto Sans CJK SC",
    "Source Han Sans SC",
    "WenQuanYi Zen Hei",
    "Droid Sans Fallback",
    "Noto Sans Devanagari",
    "Noto Sans Thai",
    "Microsoft YaHei",
    "Hiragino Sans GB",
    "Malgun Gothic",
    "Nirmala UI",
    "Leelawadee UI",
    "Arial Unicode MS",
)


class Plot(Figure):
    """A matplotlib figure of this size in inches, which shows itself in Jupyter."""

    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def finish(self) -> "Plot":
        """Makes `$` a plain dollar sign, and gives non-Latin scripts a font. Call it last."""
        texts = self.findobj(Text)
        # matplotlib may warn of a font that it is given, so the others are named only if needed.
        letters = {x for text in texts for x in text.get_text() if x.isalpha()}
        fonts = _fonts() if max(letters, default="") >= _FIRST_LACKING else _fonts()[:1]
        for text in texts:
            text.set(parse_math=False, usetex=False, fontfamily=[*fonts, "sans-serif"])
        return self

    def data_url(self) -> str:
        """Returns the plot as SVG for an <img>, so that the browser's fonts draw its text."""
        file = io.BytesIO()
        with rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not")
            self.savefig(file, format="svg", metadata={"Date": None})
        return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()

    def _repr_png_(self) -> bytes:
        file = io.BytesIO()
        self.savefig(file, format="png")
        return file.getvalue()


def wrapped(names: Iterable[object], width: int = 24) -> list[str]:
    """Wraps each name on up to four lines, which end between words.

    A longer name loses its middle. If that makes two names alike, the second gets a number.
    """
    seen = Counter[str]()
    found = []
    for name in names:
        lines = _lines(printable(isolated(name)), width)
        text = "\n".join(lines if len(lines) <= 4 else [lines[0], lines[1] + "…", *lines[-2:]])
        seen[text] += 1
        found.append(text if seen[text] == 1 else f"{text} ({seen[text]})")
    return found


def _lines(text: str, width: int) -> list[str]:
    longest = max(width, _LONGEST_WORD)
    lines: list[str] = []
    for word in _BREAKS.split(text):
        if cell_len(word.rstrip()) > longest:
            word = shorten(word, longest) + " "
        if lines and cell_len((lines[-1] + word).rstrip()) <= width:
            lines[-1] += word
        else:
            lines.append(word)
    # Each line is drawn by itself, so an isolate that runs over is closed and opened again.
    still_open = 0
    for number, line in enumerate(lines):
        line = ISOLATE * still_open + line.rstrip()
        still_open = line.count(ISOLATE) - line.count(END_ISOLATE)
        lines[number] = line + END_ISOLATE * still_open
    return lines


def lines_in(text: str) -> int:
    """Returns the number of lines in a text."""
    return text.count("\n") + 1


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed)]
