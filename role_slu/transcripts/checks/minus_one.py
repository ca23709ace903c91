"""Stop to ask whether the label `-1` marks rows that nobody labelled."""

import numpy as np

from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels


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
