"""Stop at labels that are joined by the wrong separator, and notice columns that are tiers.

A label is joined if it splits into labels that also stand alone. A mark that often belongs to a
name, as in `yes/no`, must do so in two labels or more, and in most of those that have it.
"""

import re
from itertools import permutations

import pandas as pd

from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.plumbing.quoting import command, quoted
from role_slu.transcripts.cells import coded, listing
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.labels import LINE_BREAK

SEPARATORS = (",", ";", "|", "\n")  # these seldom belong to a name, so one known part is enough
IN_NAMES = ("/", "_", "-", ".", ":", "^", " or ")
# Markup such as `<br>`, `[SEP]`, `__eou__` or `\n`; a word that joins; a run of signs; or a space.
_JOINER = re.compile(r"(?:[<\[{]|__)\w+? ?/?(?:[>\]}]|__)|\\n| (?:and|or) |[^\w\s]+|_| ")

SLIP_SHARE = 0.02
FEW_ROWS = 30


def joined_labels(frame: pd.DataFrame, corpus: Corpus, group: str, layout: Layout) -> str | None:
    """Why training stops at the labels of this group, if it does."""
    cells, column = corpus.labels[group], read_cells(frame, layout.column_of(group), layout)
    if layout.allow_joined_labels or column is None:
        return None
    # Reading has turned line breaks into spaces.
    written = {" ".join(x.split()): x.strip() for x in coded(column)[1] if "\n" in x.strip()}
    found = _find_joined([written.get(label, label) for label in count_labels(cells)])
    if found is None:
        return None
    label, joiner = " ".join(found[0].split()), found[1].replace("\n", LINE_BREAK)
    first = next(number for number, cell in enumerate(cells) if label in (cell or ()))
    if any(len(cell or ()) > 1 for cell in set(cells)):  # another separator would join those
        cure = f"Write {layout.label_separator!r} between them, or use"
    else:
        cure = f"Use --label-separator {quoted(joiner)}, or"
    return (
        f"{corpus.where(first)}: {listing([label])} in {group!r} looks like several labels joined "
        f"by '{joiner}', but the --label-separator is {layout.label_separator!r}. {cure} "
        "--allow-joined-labels if it is one label's name."
    )


def _find_joined(labels: list[str]) -> tuple[str, str] | None:
    """A label that splits into other labels, and what joins them."""
    known = set(map(name_key, labels))
    joiners = (joiner for label in labels for joiner in _JOINER.findall(label))
    for joiner in dict.fromkeys([*SEPARATORS, *joiners]):
        parts = {x: [name_key(part) for part in x.split(joiner) if part.strip()] for x in labels}
        split = [label for label in labels if len(parts[label]) > 1]
        enough = any if joiner in SEPARATORS else all
        joined = [label for label in split if enough(part in known for part in parts[label])]
        if joiner in IN_NAMES:
            joined = [x for x in joined if not any(map(str.isdigit, parts[x]))]  # `1.2` is one code
            if len(joined) == len(split) == 1:
                console.warn(f"{joined[0]!r} is taken for one label, although its parts are too.")
            if len(joined) < max(2, len(split) / 2):
                continue
        if joined:
            return joined[0], joiner
    return None


def tier_advice(corpus: Corpus) -> list[str]:
    """Advice for each pair of columns of which the first decides the second."""
    return [
        f"The label in {fine!r} decides the one in {broad!r}. Trained as two columns, their "
        f"predictions can contradict each other. Give only {command(['--labels', fine])}, and a "
        f"--codebook with a column `parent` that has each label's {broad!r}."
        for fine, broad in permutations(corpus.labels, 2)
        if _decides(corpus, fine, broad)
    ]


def _decides(corpus: Corpus, fine: str, broad: str) -> bool:
    """Whether nearly every row has the broad label that is usual for its fine one.

    That must hold outside the commonest broad label too, or any column would decide one that
    hardly varies. Only rows with one label in each column, and fine labels that recur, can tell.
    """
    cells = zip(corpus.labels[fine], corpus.labels[broad], strict=True)
    single = [x + y for x, y in cells if x and y and len(x) == len(y) == 1]
    rows = pd.DataFrame(single, columns=["fine", "broad"])
    rows = rows[rows.duplicated("fine", keep=False)]
    if len(rows) < FEW_ROWS or not 1 < rows["broad"].nunique() < rows["fine"].nunique():
        return False
    slips = len(rows) - rows.value_counts().groupby("fine").max().sum()
    uncommon = len(rows) - rows["broad"].value_counts().max()
    return bool(slips <= min(SLIP_SHARE * len(rows), uncommon / 10))
