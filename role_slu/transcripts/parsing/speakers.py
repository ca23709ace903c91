"""Who speaks on each row: spellings, blanks, system prompts, and tables that name nobody."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.cells import coded, distinct, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import caseless, commonest_spellings
from role_slu.transcripts.origin import locate
from role_slu.transcripts.parsing.columns import read_cells

ALTERNATING = ("first", "second")
ONLY_SPEAKER = "speaker"
PROMPTERS = ("system", "developer")
CHAT_MODELS = ("assistant", "gpt", "model", "ai")
CHAT_USERS = ("user", "human")

# For each dialogue that an earlier chunk began, by its key: the last speaker's name.
Before = Mapping[str, str]


def read_talk(frame: pd.DataFrame, layout: Layout) -> tuple[np.ndarray, np.ndarray]:
    """Each row's speaker, in the commonest spelling, and its text."""
    columns = (read_cells(frame, name, layout) for name in layout.text_columns)
    texts = [pc.if_else(pc.utf8_is_space(x), "", x).to_numpy(zero_copy_only=False) for x in columns]
    if len(texts) > 1:  # a column for each speaker, whose name is the header
        filled = np.array(texts) != ""
        if (shared := filled.sum(axis=0) > 1).any():
            raise InputError(
                f"{locate(frame, int(shared.argmax()))}: several speakers have text on this row. "
                "Give each a row of their own, as read_transcripts does with these options."
            )
        names = objects(layout.text_columns)[filled.argmax(axis=0)]
        return np.where(filled.any(axis=0), names, ""), np.sum(texts, axis=0)
    if (cells := read_cells(frame, layout.speaker, layout)) is None:
        return np.full(len(frame), "", object), texts[0]
    codes, spellings = coded(cells)
    return _one_spelling(codes, [" ".join(name.split()) for name in spellings]), texts[0]


def _one_spelling(codes: np.ndarray, names: list[str]) -> np.ndarray:
    counts: Counter[str] = Counter()
    for name, count in zip(names, np.bincount(codes).tolist(), strict=True):
        counts[name] += count
    spellings = commonest_spellings(counts)
    return objects(spellings[name] for name in names)[codes]


def system_prompts(corpus: Corpus, layout: Layout, before: Before) -> np.ndarray:
    """Whether each row is a chat model's opening instruction. Mapping `system` makes it a turn."""
    names = {caseless(name): name for name in set(corpus.name)}
    prompters = [names[name] for name in PROMPTERS if name in names.keys() - layout.role_map]
    if not (prompters and names.keys() & CHAT_MODELS and names.keys() & CHAT_USERS):
        return np.zeros(len(corpus), bool)
    spoken = ~pd.Series(corpus.name, dtype=object).isin(prompters)
    begun = spoken.groupby(corpus.dialogue).cummax().to_numpy()
    return ~begun & pd.isna(_last_names(corpus, before))


def _last_names(corpus: Corpus, before: Before) -> np.ndarray:
    return objects(map(before.get, corpus.key)) if before else np.full(len(corpus), None)


def fill_blanks(corpus: Corpus, before: Before) -> Corpus:
    """Gives a blank the speaker above it. At the start of a dialogue, it stays unnamed."""
    above = pd.Series(np.where(corpus.name == "", np.nan, np.arange(len(corpus))))
    source = above.groupby(corpus.dialogue).ffill().fillna(-1).to_numpy(np.int64)
    names = np.where(source >= 0, corpus.name[source], _last_names(corpus, before))
    names[pd.isna(names)] = ""
    return replace(corpus, name=names, speaker=names)


def with_roles(corpus: Corpus, layout: Layout, before: Before) -> Corpus:
    """Names the speakers of a table that has none, and applies the role map."""
    names = corpus.name
    if layout.speakers == "one":
        names = np.full(len(corpus), ONLY_SPEAKER, object)
    elif layout.speakers == "alternate":
        turn = pd.Series(corpus.dialogue).groupby(corpus.dialogue).cumcount().to_numpy()
        turn = np.where(_last_names(corpus, before) == ALTERNATING[0], turn + 1, turn)
        known = [name for name in set(names) if caseless(name) in (*layout.role_map, *ALTERNATING)]
        real = (names != "") & bool(known or speaks_again(corpus).any())
        nameless = ~np.isin(corpus.dialogue, corpus.dialogue[real])
        names = np.where(nameless, objects(ALTERNATING)[turn % 2], names)
    if not layout.role_map:
        return replace(corpus, name=names, speaker=names)
    codes, found = distinct(names)
    return replace(corpus, name=names, speaker=_one_spelling(codes, [*map(layout.role_of, found)]))


def speaks_again(corpus: Corpus) -> np.ndarray:
    """Whether each utterance's speaker has spoken before in its dialogue."""
    return corpus.recurs(corpus.speaker) & (corpus.speaker != "")
