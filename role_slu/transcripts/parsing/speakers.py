"""Reads who speaks on each row, including blanks, system prompts and tables without names."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import distinct, distinct_cells, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import caseless, commonest_spellings
from role_slu.transcripts.origin import locate_first
from role_slu.transcripts.parsing.columns import read_cells

ALTERNATING = ("first", "second")
ONLY_SPEAKER = "speaker"
PROMPTERS = ("system", "developer")
CHAT_MODELS = ("assistant", "gpt", "model", "ai")
CHAT_USERS = ("user", "human")

# The last speaker's name in each dialogue that an earlier chunk began, by the dialogue's key.
Before = Mapping[str, str]


def read_talk(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Returns each row's speaker, in the commonest spelling, and its text."""
    columns = (read_cells(frame, name, layout) for name in layout.text_columns)
    texts = [pc.if_else(pc.utf8_is_space(x), "", x).to_numpy(zero_copy_only=False) for x in columns]
    if len(texts) > 1:  # a column for each speaker, whose name is the header
        filled = np.array(texts) != ""
        if (shared := filled.sum(axis=0) > 1).any():
            raise InputError(
                f"{locate_first(frame, shared)}: several speakers have text on this row. "
                "Give each a row of their own, as read_transcripts does with these options."
            )
        names = objects(layout.text_columns)[filled.argmax(axis=0)]
        return np.where(filled.any(axis=0), names, ""), np.sum(texts, axis=0)
    if (cells := read_cells(frame, layout.speaker, layout)) is None:
        return np.full(len(frame), "", object), texts[0]
    numbers, spellings = distinct_cells(cells)
    return _one_spelling(numbers, [" ".join(name.split()) for name in spellings]), texts[0]


def _one_spelling(numbers: np.ndarray, names: list[str]) -> np.ndarray:
    """Returns the name that each number stands for, in its commonest spelling."""
    spellings = commonest_spellings(Counter(objects(names)[numbers]))
    return objects(spellings[name] for name in names)[numbers]


def system_prompts(corpus: Corpus, layout: Layout, before: Before) -> np.ndarray:
    """Returns whether each row is a chat model's opening prompt, and not in the role map."""
    names = {caseless(name): name for name in set(corpus.name)}
    prompters = [names[name] for name in PROMPTERS if name in names.keys() - layout.role_map]
    if not (prompters and names.keys() & CHAT_MODELS and names.keys() & CHAT_USERS):
        return np.zeros(len(corpus), bool)
    begun = corpus.over_dialogue(~np.isin(corpus.name, prompters), "cummax")
    return ~begun & pd.isna(_last_names(corpus, before))


def _last_names(corpus: Corpus, before: Before) -> np.ndarray:
    return objects(map(before.get, corpus.key)) if before else np.full(len(corpus), None)


def fill_blanks(corpus: Corpus, before: Before) -> Corpus:
    """Gives a blank the speaker above it. At the start of a dialogue, it stays unnamed."""
    source = corpus.over_dialogue(np.where(corpus.name == "", -1, np.arange(len(corpus))), "cummax")
    names = np.where(source >= 0, corpus.name[source], _last_names(corpus, before))
    names[pd.isna(names)] = ""
    return replace(corpus, name=names, speaker=names)


def with_roles(corpus: Corpus, layout: Layout, before: Before) -> Corpus:
    """Names the speakers of a table that has none, and applies the role map."""
    names = corpus.name
    if layout.speakers == "one":
        names = np.full(len(corpus), ONLY_SPEAKER, object)
    elif layout.speakers == "alternate":
        names = _alternating(corpus, layout, before)
    if not layout.role_map:
        return replace(corpus, name=names, speaker=names)
    numbers, found = distinct(names)
    roles = _one_spelling(numbers, [layout.role_of(name) for name in found])
    return replace(corpus, name=names, speaker=roles)


def _alternating(corpus: Corpus, layout: Layout, before: Before) -> np.ndarray:
    """Returns the names, with two speakers taking turns in each dialogue that has no real names.

    Names are real if any of them is known, or speaks twice. Otherwise they are just row ids.
    """
    known = any(caseless(name) in (*layout.role_map, *ALTERNATING) for name in set(corpus.name))
    is_real = (corpus.name != "") & (known or speaks_again(corpus).any())
    second_opens = _last_names(corpus, before) == ALTERNATING[0]
    turn = np.where(second_opens, corpus.position + 1, corpus.position)
    return np.where(corpus.in_dialogue_with(is_real), corpus.name, objects(ALTERNATING)[turn % 2])


def speaks_again(corpus: Corpus) -> np.ndarray:
    """Returns whether each utterance's speaker has spoken before in its dialogue."""
    return corpus.recurs(corpus.speaker) & (corpus.speaker != "")
