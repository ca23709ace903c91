"""A matplotlib figure that needs no pyplot, and draws users' text as it was typed."""

import base64
import io
import warnings
from collections import Counter
from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text
from rich.console import Console
from rich.text import Text as RichText

from role_slu.pages.text import printable

# The first six are Okabe and Ito's, which the colour-blind can tell apart.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#222222"),
)
PHONE = 4.6  # inches: the widest plot whose type is still over 10 px on a phone
LINE = 0.19  # inches, for a line of type
# For scripts that matplotlib's own font lacks. Those that are installed are used.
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
    def __init__(self, width: float, height: float) -> None:
        super().__init__(figsize=(width, height), layout="constrained")

    def finish(self) -> "Plot":
        """Call last: `$` stays a dollar sign, and other scripts get a font."""
        for text in self.findobj(Text):
            text.set(parse_math=False, usetex=False, fontfamily=_fonts())
        return self

    def data_url(self) -> str:
        """SVG for an <img>. Text stays text, so the browser's fonts draw any script."""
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
    """Each name on up to four lines. A longer one loses its middle, but no two come out alike."""
    console, seen, found = Console(), Counter[str](), []
    for name in names:
        lines = [x.plain.rstrip() for x in RichText(printable(str(name))).wrap(console, width)]
        text = "\n".join(lines if len(lines) <= 4 else [lines[0], lines[1] + "…", *lines[-2:]])
        seen[text] += 1
        found.append(text if seen[text] == 1 else f"{text} ({seen[text]})")
    return found


def lines_in(text: str) -> int:
    return text.count("\n") + 1


@cache
def _fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return ["DejaVu Sans", *(name for name in _FALLBACK_FONTS if name in installed), "sans-serif"]
