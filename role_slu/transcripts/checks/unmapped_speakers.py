"""Stop where the role map's `*` gives everyone the same role."""

from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.layout import ANYONE, Layout
from role_slu.transcripts.cells import distinct, listing
from role_slu.transcripts.corpus import Corpus


def _only_anyone(corpus: Corpus, layout: Layout) -> np.ndarray:
    """The first utterance of each dialogue of several people who all got their role from `*`."""
    if ANYONE not in layout.role_map:
        return np.zeros(0, np.int64)
    codes, names = distinct(corpus.name)
    probe = replace(layout, role_map=layout.role_map | {ANYONE: ANYONE})
    lacking = np.array([not name or probe.role_of(name) == ANYONE for name in names], bool)[codes]
    lacking &= corpus.name != layout.role_map[ANYONE]
    dialogues, firsts = np.unique(corpus.dialogue, return_index=True)
    several = pd.Series(codes).groupby(corpus.dialogue).nunique().to_numpy() > 1
    return firsts[several & ~np.isin(dialogues, corpus.dialogue[~lacking])]


def nobody_mapped(corpus: Corpus, layout: Layout) -> str | None:
    """Why to stop where `*` has swallowed everyone, as it would a new teacher's name."""
    if len(set(corpus.speaker) - {""}) > 1 or not len(firsts := _only_anyone(corpus, layout)):
        return None
    return (
        f"{corpus.where(int(firsts[0]))}: the role map has none of these speakers "
        f"({listing(dict.fromkeys(corpus.name), 8)}), so its '*' would make them all "
        f"{layout.role_map[ANYONE]!r}. Give at least one a role with --role-map NAME=ROLE."
    )


def anyone_notes(corpus: Corpus, layout: Layout) -> list[str]:
    if not len(firsts := _only_anyone(corpus, layout)):
        return []
    return [
        f"Everyone is {layout.role_map[ANYONE]!r}, by the role map's '*', in "
        f"{listing(map(corpus.dialogue_name, firsts), 5)}. If someone there has another role, add "
        "them to --role-map."
    ]
