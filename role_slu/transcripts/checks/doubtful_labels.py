"""Stops training where label cells can be understood in two ways.

An empty cell may be unlabelled or say that no label applies, `-1` may be a label or a blank, and
`a,b` may be one label or two. This module also notices label columns of which one decides another.
"""

import re
from itertools import permutations

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.plumbing.console import plural, warn
from role_slu.plumbing.quoting import command, quoted
from role_slu.transcripts.cells import count_labels, distinct_cells, listing
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.group import Group
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.labels import LINE_BREAK, writes_false
from role_slu.transcripts.schema import Schema

# Annotators often label some runs of rows and skip others. This is assumed if a typical labelled
# run has LABELLED_RUN rows. A gap was then skipped if it has LONG_GAP rows, or at a dialogue's
# start or end, EDGE_GAP.
LABELLED_RUN = 4
LONG_GAP = 10
EDGE_GAP = 3
# This many rows, or this share of them, may be an annotator's slips.
FEW_SLIPS = 3
SLIP_SHARE = 0.02
ROWS_TO_TELL_TIERS = 30  # Fewer rows can't show that one column decides another.

SEPARATORS = (",", ";", "|", "\n")  # These are seldom part of a label's name.
IN_NAMES = ("/", "_", "-", ".", ":", "^", " or ")  # These often are.
# Markup such as `<br>`, `[SEP]`, `__eou__` or `\n`; a word that joins; a run of signs; or a space.
_JOINER = re.compile(r"(?:[<\[{]|__)\w+? ?/?(?:[>\]}]|__)|\\n| (?:and|or) |[^\w\s]+|_| ")


def scattered_blanks(
    frame: pd.DataFrame, corpus: Corpus, schema: Schema, layout: Layout
) -> str | None:
    """Stops training to ask what an empty cell means, if such cells lie among labelled rows."""
    if layout.empty_labels != "auto" or writes_false(frame, layout):
        return None
    role = np.zeros(len(corpus), np.int64) if schema.people else schema.speaker_ids(corpus)
    # Where rows fill one column or another, a label in any of them will do.
    either = np.any([answered(corpus.labels[x.name]) for x in schema.groups if x.optional], axis=0)
    for group, uses in zip(schema.groups, schema.uses(corpus).T, strict=True):
        eligible = uses & corpus.has_text & ~corpus.reviewed & (role >= 0)
        labelled = eligible & (either if group.optional else answered(corpus.labels[group.name]))
        blank = eligible & ~labelled
        # With a single label, a model that never sees a row without it could only be constant.
        if len(group.labels) > 1 or group.optional or group.kind == "any":
            blank &= ~_skipped(corpus, eligible, labelled)
        for number in np.intersect1d(role[blank], role[labelled]).tolist():
            rows = eligible & (role == number)
            _, per_dialogue = np.unique(corpus.dialogue[labelled & rows], return_counts=True)
            if np.median(per_dialogue) >= LABELLED_RUN:
                # One role may have been labelled in fewer dialogues than the others.
                blank &= ~rows | corpus.in_dialogue_with(labelled & rows)
            if (blank & rows).sum() > _slips(per_dialogue.sum(), group):
                whose = "" if schema.people else f" of {schema.roles[number]!r}"
                return (
                    f"{(rows & ~labelled).sum():,} of the {rows.sum():,} rows{whose} have no label "
                    f"in {group.name!r}, although rows around them do (see "
                    f"{corpus.where_first(blank & rows)}). Say what an empty cell means: "
                    "--empty-labels unlabelled if nobody labelled the row, or --empty-labels none "
                    "if no label applies to it."
                )
    return None


def blank_notes(corpus: Corpus, schema: Schema, layout: Layout) -> list[str]:
    """Warns where the meaning that was given to empty cells may not be what the user wants."""
    notes = [
        f"Every labelled row has {group.labels[0]!r} in {group.name!r}, so the model will give it "
        "to every row. If an empty cell means that no label applies, use --empty-labels none."
        for group in schema.groups
        if len(group.labels) == 1 and group.kind == "one" and not group.optional
    ]
    bare = corpus.labelled & ~corpus.reviewed & ~corpus.in_dialogue_with(corpus.has_label)
    if layout.empty_labels == "none" and bare.any():
        notes.append(
            f"There is no label at all in {plural(corpus.take(bare).n_dialogues, 'dialogue')}, "
            f"such as {corpus.dialogue_name(bare.argmax())!r}, so the model learns that no label "
            "applies to those rows. If nobody has labelled them, write n/a in their cells."
        )
    return notes


def _slips(labelled: int, group: Group) -> float:
    """Returns how many blanks among so many labelled rows are put down to oversight."""
    few = min(FEW_SLIPS, labelled / 10)
    if labelled >= LABELLED_RUN and len(group.labels) > 1:
        few = max(few, 1)
    return max(few, SLIP_SHARE * labelled)


def _skipped(corpus: Corpus, eligible: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Marks the rows of the dialogues and long gaps that the annotators skipped."""
    skipped = ~corpus.in_dialogue_with(labelled)
    rows = corpus.together[(eligible & ~skipped)[corpus.together]]
    if not len(rows):
        return skipped
    # Cut those rows into runs that are all labelled or all blank.
    opens = np.diff(corpus.dialogue[rows], prepend=-1) != 0
    starts = np.flatnonzero(opens | np.diff(labelled[rows], prepend=False))
    lengths = np.diff(starts, append=len(rows))
    at_edge = opens[starts] | np.append(opens[starts[1:]], True)
    # Where labels come singly, the gaps between them are long only because labels are rare.
    if np.median(lengths[labelled[rows[starts]]]) >= LABELLED_RUN:
        skipped[rows] = np.repeat(lengths >= np.where(at_edge, EDGE_GAP, LONG_GAP), lengths)
    return skipped


def minus_one(corpus: Corpus, group: str, layout: Layout) -> str | None:
    """Stops training where `-1` is the only negative label, unless the scale is -1, 0 and 1."""
    labels = count_labels(corpus.labels[group]).keys()
    if [x for x in labels if x.startswith("-")] != ["-1"] or "-1" in layout.label_map_of(group):
        return None
    marked = np.array([cell == ("-1",) for cell in corpus.labels[group]])
    fills_a_dialogue = not corpus.in_dialogue_with(~marked).all()
    if labels <= {"-1", "0", "1"} and not fills_a_dialogue:
        return None
    return (
        f"{corpus.where_first(marked)}: {group!r} has -1 on {plural(marked.sum(), 'row')}. If "
        f"that means unlabelled, use --label-map {quoted(f'{group}:-1=n/a')}. If it is a label, "
        f"use --label-map {quoted(f'{group}:-1=-1')}."
    )


def joined_labels(frame: pd.DataFrame, corpus: Corpus, group: str, layout: Layout) -> str | None:
    """Stops training where a label looks like several that are joined by another separator."""
    cells = corpus.labels[group]
    column = read_cells(frame, layout.column_of(group), layout)
    if layout.allow_joined_labels or column is None:
        return None
    # Reading has turned line breaks into spaces, so look at how such labels were written.
    stripped = map(str.strip, distinct_cells(column)[1])
    written = {" ".join(cell.split()): cell for cell in stripped if "\n" in cell}
    found = _find_joined([written.get(label, label) for label in count_labels(cells)])
    if found is None:
        return None
    label = " ".join(found[0].split())
    joiner = found[1].replace("\n", LINE_BREAK)
    first = next(number for number, cell in enumerate(cells) if label in (cell or ()))
    if any(len(cell or ()) > 1 for cell in set(cells)):  # The table uses its separator too.
        cure = f"Write {layout.label_separator!r} between them, or use"
    else:
        cure = f"Use --label-separator {quoted(joiner)}, or"
    return (
        f"{corpus.where(first)}: {listing([label])} in {group!r} looks like several labels joined "
        f"by '{joiner}', but the --label-separator is {layout.label_separator!r}. {cure} "
        "--allow-joined-labels if it is one label's name."
    )


def _find_joined(labels: list[str]) -> tuple[str, str] | None:
    """Returns a label that splits into other labels, and what joins them.

    After one of the `SEPARATORS`, a single known part is enough. A mark that often belongs to a
    name, as in `yes/no`, must join known parts in two labels, and in most of those that have it.
    """
    known = set(map(name_key, labels))
    joiners = (joiner for label in labels for joiner in _JOINER.findall(label))
    for joiner in dict.fromkeys([*SEPARATORS, *joiners]):
        parts = {x: [name_key(part) for part in x.split(joiner) if part.strip()] for x in labels}
        split = [label for label in labels if len(parts[label]) > 1]
        enough = any if joiner in SEPARATORS else all
        joined = [label for label in split if enough(part in known for part in parts[label])]
        if joiner in IN_NAMES:
            joined = [x for x in joined if not any(map(str.isdigit, parts[x]))]  # `1.2` is a name
            if len(joined) == len(split) == 1:
                warn(f"{joined[0]!r} is read as one label, although its parts are labels too.")
            if len(joined) < max(2, len(split) / 2):
                continue
        if joined:
            return joined[0], joiner
    return None


def tier_advice(corpus: Corpus) -> list[str]:
    """Warns of each pair of label columns in which the first one's label decides the second's."""
    return [
        f"The label in {fine!r} decides the one in {broad!r}. Trained as two columns, their "
        f"predictions can contradict each other. Give only {command(['--labels', fine])}, and a "
        f"--codebook with a column `parent` that has each label's {broad!r}."
        for fine, broad in permutations(corpus.labels, 2)
        if _decides(corpus, fine, broad)
    ]


def _decides(corpus: Corpus, fine: str, broad: str) -> bool:
    """Returns whether nearly every row has the broad label that is usual for its fine one.

    That must hold outside the commonest broad label too, or any column would decide one that
    hardly varies. Only rows with one label in each column, and fine labels that recur, can tell.
    """
    cells = zip(corpus.labels[fine], corpus.labels[broad], strict=True)
    single = [x + y for x, y in cells if x and y and len(x) == len(y) == 1]
    rows = pd.DataFrame(single, columns=["fine", "broad"])
    rows = rows[rows.duplicated("fine", keep=False)]
    if len(rows) < ROWS_TO_TELL_TIERS or not 1 < rows["broad"].nunique() < rows["fine"].nunique():
        return False
    slips = len(rows) - rows.value_counts().groupby("fine").max().sum()
    uncommon = len(rows) - rows["broad"].value_counts().max()
    return bool(slips <= min(SLIP_SHARE * len(rows), uncommon / 10))
