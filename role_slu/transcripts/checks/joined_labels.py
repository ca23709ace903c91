"""Stop where labels are joined by something other than the label separator."""

import re
from collections import Counter

import pandas as pd

from role_slu.layout import Layout
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.label_cells import LINE_BREAK

SEPARATORS = (",", ";", "|")  # these seldom belong to a name
IN_NAMES = ("_", "-", ".", ":", "^")  # these often do
# Markup, which never belongs to a name: `<br>`, `[SEP]`, `\n`, or Excel's `_x000D_`.
_MARKUP = re.compile(r"(?<=.)(?:</?\w+ ?/?>|\[(?:SEP|AND)\]|\\[nrt]|_x000[AD]_|&#?\w+;)+(?=.)")
# A run of signs, a word that joins, or a space, which is also what a line break has become.
_SIGNS = re.compile(r"[^\w\s]+|_+| (?:and|or|plus|then|und|et|y) | ", re.IGNORECASE)
# A word between signs, as in `{next}` or `__eou__`.
_MARKED_WORD = re.compile(r"(?:[^\w\s]|_)+[^\W_]{1,8}(?:[^\w\s]|_)+")


def joined_labels(frame: pd.DataFrame, corpus: Corpus, group: str, layout: Layout) -> str | None:
    cells = corpus.labels[group]
    labels = list(count_labels(cells))
    if layout.allow_joined_labels or (found := _find_joined(labels)) is None:
        return None
    label, joiner = found
    first = next(number for number, cell in enumerate(cells) if label in (cell or ()))
    written = read_cells(frame.iloc[[corpus.row[first]]], layout.column_of(group), layout)
    if joiner == " " and written is not None and "\n" in written[0].as_py().strip():
        joiner = LINE_BREAK
    # The advice must not cut other labels in pieces, or leave other cells joined.
    spaced = joiner == " " and any(
        " " in part for part in _halves(label, set(map(name_key, labels)))
    )
    if spaced or any(len(cell or ()) > 1 for cell in set(cells)):
        cure = f"Write {layout.label_separator!r} between them, or use"
    else:
        cure = f"Use --label-separator '{joiner}', or"
    return (
        f"{corpus.where(first)}: {listing([label])} in {group!r} looks like several labels joined "
        f"by '{joiner}', but the --label-separator is {layout.label_separator!r}. {cure} "
        "--allow-joined-labels if it is one label's name."
    )


def _find_joined(labels: list[str]) -> tuple[str, str] | None:
    """A label that splits into other labels, and what joins them."""
    for label in labels:
        if markup := _MARKUP.search(label):
            return label, markup[0]
    known = set(map(name_key, labels))
    signs = [x for label in labels for x in _SIGNS.findall(label) if x != " "]
    marked = [
        x
        for label in labels
        for x in _MARKED_WORD.findall(label)
        if not x[1:-1].isalnum() or x[0] != x[-1]
    ]
    for joiner in dict.fromkeys([*SEPARATORS, *signs, *marked, " "]):
        split = {
            label: parts
            for label in labels
            if len(parts := [name_key(x) for x in label.split(joiner) if x.strip()]) > 1
            and not (joiner in IN_NAMES and any(map(str.isdigit, parts)))  # `1.2` is one code
        }
        enough = any if joiner in SEPARATORS else all
        suspects = [label for label, parts in split.items() if enough(x in known for x in parts)]
        if joiner in IN_NAMES and not _mostly_recombined(split, known):
            continue
        if joiner == " ":
            suspects = suspects or [label for label in split if _halves(label, known)]
        elif joiner not in IN_NAMES:
            suspects = suspects or _in_both_places(split)
        if suspects:
            return suspects[0], joiner
    return None


def _halves(label: str, known: set[str]) -> tuple[str, ...]:
    """The keys of two labels that make this one with a space between, if there are any."""
    key = name_key(label)
    pairs = ((key[: gap.start()], key[gap.end() :]) for gap in re.finditer(" ", key))
    return next((pair for pair in pairs if all(half in known for half in pair)), ())


def _mostly_recombined(split: dict[str, list[str]], known: set[str]) -> bool:
    """`REQUEST_SUGGEST` among many such names is one label, although both halves are labels."""
    uses = Counter(part for parts in split.values() for part in set(parts))
    heads = {parts[0] for parts in split.values()}
    made = sum(all(x in known or uses[x] > 1 for x in parts) for parts in split.values())
    return 2 * made > len(split) and (len(heads) > 1 or made == len(split))


def _in_both_places(split: dict[str, list[str]]) -> list[str]:
    """Where no label ever stands alone, a part that leads one cell and follows in another."""
    heads = {parts[0] for parts in split.values()}
    suspects = [label for label, parts in split.items() if heads.intersection(parts[1:])]
    return suspects if len(suspects) >= 2 else []
