"""Who speaks on each row: spellings, blanks, system prompts, and tables that name nobody."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import ANYONE, Layout
from role_slu.transcripts.checks.doubt import Doubt
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.limits import MAX_ROLES
from role_slu.transcripts.names import caseless
from role_slu.transcripts.parsing.cells import coded, distinct, listing, objects
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.spellings import commonest_spellings

ALTERNATING = ("first", "second")
ONLY_SPEAKER = "speaker"
PROMPTERS = ("system", "developer")
CHAT_MODELS = ("assistant", "gpt", "model", "ai")
CHAT_USERS = ("user", "human")
NO_SPEAKERS = (
    "If the table doesn't say who speaks, use --speakers alternate where two speakers take turns, "
    "or --speakers one where it doesn't matter."
)

# For each dialogue that an earlier chunk began, by its key: the last speaker's name.
Before = Mapping[str, str]


def read_names(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Each row's speaker as the table has it, in the commonest spelling."""
    cells = read_cells(frame, layout.speaker, layout)
    if cells is None:
        return np.full(len(frame), "", object)
    codes, names = coded(cells)
    return _one_spelling(codes, [" ".join(name.split()) for name in names])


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


def fill_blanks(corpus: Corpus, layout: Layout, before: Before) -> Corpus:
    """Settles what a blank speaker means, or stops to ask."""
    blank = corpus.name == ""
    if layout.speakers == "alternate":  # dialogues that name nobody are dealt with once in order
        blank &= np.isin(corpus.dialogue, corpus.dialogue[~blank])
    if not blank.any() or layout.speakers == "one" or layout.blank_speakers == "unknown":
        return corpus
    if layout.blank_speakers == "auto":
        if not before and blank.all():
            raise Doubt(f"{corpus.where(0)}: no row has a speaker. {NO_SPEAKERS}", speakers="one")
        raise Doubt(
            f"{corpus.where(int(blank.argmax()))}: the speaker is blank, as on {blank.sum():,} "
            "row(s) in all. Use --blank-speakers same if a blank continues the speaker above, or "
            "--blank-speakers unknown if nobody knows who spoke.",
            blank_speakers="unknown",
        )
    above = pd.Series(np.where(blank, np.nan, np.arange(len(corpus)))).groupby(corpus.dialogue)
    source = above.ffill().fillna(-1).to_numpy(np.int64)
    names = np.where(source >= 0, corpus.name[source], _last_names(corpus, before))
    if (first := pd.isna(names)).any():
        raise InputError(
            f"{corpus.where(int(first.argmax()))}: the speaker is blank on a dialogue's first row, "
            "so there is none above to continue. Fill it in, or use --blank-speakers unknown."
        )
    return replace(corpus, name=names, speaker=names)


def with_roles(corpus: Corpus, layout: Layout, before: Before) -> Corpus:
    """Names the speakers of a table that has none, and applies the role map."""
    names = corpus.name
    if layout.speakers == "one":
        names = np.full(len(corpus), ONLY_SPEAKER, object)
    elif layout.speakers == "alternate":
        turn = pd.Series(corpus.dialogue).groupby(corpus.dialogue).cumcount().to_numpy()
        turn = turn + (_last_names(corpus, before) == ALTERNATING[0])
        known = [name for name in set(names) if caseless(name) in (*layout.role_map, *ALTERNATING)]
        real = (names != "") & bool(known or _speaks_again(corpus).any())
        nameless = ~np.isin(corpus.dialogue, corpus.dialogue[real])
        names = np.where(nameless, objects(ALTERNATING)[turn % 2], names)
    if not layout.role_map:
        return replace(corpus, name=names, speaker=names)
    codes, found = distinct(names)
    return replace(corpus, name=names, speaker=_one_spelling(codes, [*map(layout.role_of, found)]))


def _speaks_again(corpus: Corpus) -> np.ndarray:
    codes, names = distinct(corpus.speaker)
    again = pd.Series(corpus.dialogue * len(names) + codes).duplicated().to_numpy()
    return again & (corpus.speaker != "")


def check_speakers(corpus: Corpus, layout: Layout) -> None:
    """In long dialogues people speak again, and utterance ids don't."""
    if layout.speakers != "auto" or len(names := set(corpus.speaker) - {""}) <= MAX_ROLES:
        return
    sizes = np.bincount(corpus.dialogue, corpus.speaker != "")[corpus.dialogue]
    if np.median(sizes) >= 5 and _speaks_again(corpus).mean() <= 0.01:
        raise Doubt(
            f"{corpus.where(0)}: nobody in {layout.speaker!r} speaks twice in a dialogue, so its "
            f"{len(names):,} values, such as {listing(corpus.speaker[:3])}, look like utterance "
            f"ids. Name the speakers' column with --speaker. {NO_SPEAKERS} If they really are "
            "people, use --speakers people.",
            speakers="people",
        )


def only_anyone(corpus: Corpus, layout: Layout) -> np.ndarray:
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
    if len(set(corpus.speaker) - {""}) > 1 or not len(firsts := only_anyone(corpus, layout)):
        return None
    return (
        f"{corpus.where(int(firsts[0]))}: the role map has none of these speakers "
        f"({listing(dict.fromkeys(corpus.name), 8)}), so its '*' would make them all "
        f"{layout.role_map[ANYONE]!r}. Give at least one a role with --role-map NAME=ROLE."
    )


def anyone_notes(corpus: Corpus, layout: Layout) -> list[str]:
    if not len(firsts := only_anyone(corpus, layout)):
        return []
    return [
        f"Everyone is {layout.role_map[ANYONE]!r}, by the role map's '*', in "
        f"{listing(map(corpus.dialogue_name, firsts), 5)}. If someone there has another role, add "
        "them to --role-map."
    ]
