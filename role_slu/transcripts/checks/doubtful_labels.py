"""Stops training where a label cell can be understood in two ways."""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.plumbing.quoting import command, quoted
from role_slu.transcripts.cells import coded, listing
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.group import Group, count_labels
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.labels import LINE_BREAK
from role_slu.transcripts.schema import Schema

LONG_GAP = 10  # rows without a label, between coded stretches
EDGE_GAP = 3  # the same, at a dialogue's start or end
CODED_RUN = 4  # a typical coded stretch has at least this many rows
FEW_SLIPS = 3
SLIP_SHARE = 0.02


def scattered_blanks(corpus: Corpus, schema: Schema, layout: Layout) -> str | None:
    """Why training stops to ask what an empty cell means, if it does."""
    if layout.empty_labels != "auto":
        return None
    role = np.zeros(len(corpus), np.int64) if schema.people else schema.speaker_ids(corpus)
    known, uses = _known(corpus, schema), schema.uses(corpus)
    for number, group in enumerate(schema.groups):
        codable = uses[:, number] & corpus.has_text & ~corpus.reviewed & (role >= 0)
        coded = codable & known[number]
        blank = codable & ~coded
        # With a single label, a model that never sees a row without it could only be constant.
        if len(group.labels) > 1 or group.optional or group.kind == "any":
            blank &= ~_uncoded(corpus, codable, coded)
        for own in np.intersect1d(role[blank], role[coded]).tolist():
            rows = role == own
            _, coded_per_dialogue = np.unique(corpus.dialogue[coded & rows], return_counts=True)
            if np.median(coded_per_dialogue) >= CODED_RUN:
                # One role may have been coded in fewer dialogues than the others.
                blank &= ~rows | np.isin(corpus.dialogue, corpus.dialogue[coded & rows])
            if (blank & rows).sum() > _slips(int((coded & rows).sum()), group):
                whose = "" if schema.people else f" of {schema.roles[own]!r}"
                return (
                    f"{(codable & ~coded & rows).sum():,} of the {(codable & rows).sum():,} rows"
                    f"{whose} have no label in {group.name!r}, among rows that do (such as "
                    f"{corpus.where(int((blank & rows).argmax()))}). Say what an empty cell means: "
                    "--empty-labels unlabelled if nobody labelled the row, or --empty-labels none "
                    "if no label applies to it."
                )
    return None


def blank_notes(corpus: Corpus, schema: Schema, layout: Layout) -> list[str]:
    """What follows from the meaning that was given to empty cells, where it may not be wanted."""
    notes = [
        f"Every labelled row has {group.labels[0]!r} in {group.name!r}, so the model will give it "
        "to every row. If an empty cell means that no label applies, use --empty-labels none."
        for group in schema.groups
        if len(group.labels) == 1 and group.kind == "one" and not group.optional
    ]
    bare = corpus.labelled & ~corpus.reviewed
    bare &= ~np.isin(corpus.dialogue, corpus.dialogue[corpus.has_label])
    if layout.empty_labels == "none" and bare.any():
        notes.append(
            f"{len(np.unique(corpus.dialogue[bare])):,} dialogue(s) have no label at all, such as "
            f"{corpus.dialogue_name(int(bare.argmax()))!r}, and count as rows to which none "
            "applies. If nobody coded them, write n/a in their cells."
        )
    return notes


def _known(corpus: Corpus, schema: Schema) -> list[np.ndarray]:
    """For each group, the rows that are coded. Of alternative columns, any one will do."""
    known = [answered(corpus.labels[group.name]) for group in schema.groups]
    pairs = list(zip(schema.groups, known, strict=True))
    either = np.any([rows for group, rows in pairs if group.optional], axis=0)
    return [either if group.optional else rows for group, rows in pairs]


def _slips(coded: int, group: Group) -> float:
    """How many blanks beside so many coded rows are put down to oversight."""
    few = min(FEW_SLIPS, coded / 10)
    if coded >= CODED_RUN and len(group.labels) > 1:
        few = max(few, 1)
    return max(few, SLIP_SHARE * coded)


def _uncoded(corpus: Corpus, codable: np.ndarray, coded: np.ndarray) -> np.ndarray:
    """The rows of dialogues and long stretches that no coder reached."""
    uncoded = ~np.isin(corpus.dialogue, corpus.dialogue[coded])
    rows = corpus.together[(codable & ~uncoded)[corpus.together]]
    if not len(rows):
        return uncoded
    opens = np.diff(corpus.dialogue[rows], prepend=-1) != 0
    starts = np.flatnonzero(opens | np.diff(coded[rows], prepend=False))
    lengths, is_coded = np.diff(starts, append=len(rows)), coded[rows[starts]]
    at_edge = opens[starts] | np.append(opens[starts[1:]], True)
    # Where labels come singly, the gaps between them are long because the labels are rare.
    if np.median(lengths[is_coded]) >= CODED_RUN:
        uncoded[rows] = np.repeat(lengths >= np.where(at_edge, EDGE_GAP, LONG_GAP), lengths)
    return uncoded


def minus_one(corpus: Corpus, group: str, layout: Layout) -> str | None:
    """Why training stops, where no other label is negative. A scale from -1 to 1 passes."""
    labels = count_labels(corpus.labels[group]).keys()
    if [x for x in labels if x.startswith("-")] != ["-1"] or "-1" in layout.label_map_of(group):
        return None
    marked = np.array([cell == ("-1",) for cell in corpus.labels[group]])
    fills_a_dialogue = not np.isin(corpus.dialogue, corpus.dialogue[~marked]).all()
    if labels <= {"-1", "0", "1"} and not fills_a_dialogue:
        return None
    return (
        f"{corpus.where(int(marked.argmax()))}: {group!r} has -1 on {marked.sum():,} row(s). If "
        f"that means unlabelled, use --label-map {quoted(f'{group}:-1=n/a')}. If it is a label, "
        f"use --label-map {quoted(f'{group}:-1=-1')}."
    )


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
