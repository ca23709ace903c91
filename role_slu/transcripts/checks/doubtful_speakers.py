"""Stop where speakers are blank, are all given one role by `*`, or would never get a label."""

from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import ANYONE, Layout
from role_slu.plumbing.quoting import command
from role_slu.transcripts.cells import distinct, listing, matching, text_array
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.speakers import fill_blanks
from role_slu.transcripts.schema import Schema

RARE = 0.02  # of the rows
_REMARK = r"^(\[[^\]]*\]|\([^)]*\)|<[^>]*>)\W*$"  # such as `[crosstalk]`


def with_blanks_noted(corpus: Corpus, layout: Layout, judged: bool) -> Corpus:
    """The corpus, with a note on unnamed rows.

    A table that is `judged` whole stops instead, unless its blanks are rare or are only remarks.
    """
    blank = corpus.name == ""
    if layout.speakers == "alternate":  # it is for the dialogues that name nobody
        blank &= np.isin(corpus.dialogue, corpus.dialogue[~blank])
    if not blank.any() or layout.speakers == "one" or layout.blank_speakers != "auto":
        return corpus
    place = corpus.where(int(blank.argmax()))
    found = f"{place}: the speaker is blank, as on {blank.sum():,} row(s) in all."
    if judged and blank.all():
        raise AmbiguityError(f"{place}: no row has a speaker. {NO_SPEAKERS}", speakers="one")
    spoken = ~matching(text_array(corpus.text[blank]), _REMARK)
    # A row with no text either, such as one of totals, may be no utterance at all.
    if not judged or (spoken.sum() <= RARE * len(corpus) and corpus.has_text[blank].all()):
        return replace(corpus, notes=(*corpus.notes, f"{found} Those rows are unnamed."))
    cures = [
        "--blank-speakers same if a blank continues the speaker above",
        "--blank-speakers unknown if nobody knows who spoke",
    ]
    # Where a name is given only when it changes, none follows itself.
    follows = ~blank & (corpus.previous >= 0) & ~corpus.changes(fill_blanks(corpus, {}).name)
    if follows.sum() >= blank.sum() / 4:
        cures.reverse()
    raise AmbiguityError(f"{found} Use {', or '.join(cures)}.", blank_speakers="unknown")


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


def only_in_uncoded_rows(corpus: Corpus, schema: Schema, layout: Layout) -> str | None:
    """Why training stops where a role has no labels, and never speaks beside a coded row.

    A role that does speak beside coded rows was passed over by the coders, as clients often are.
    """
    if not (unlabelled := _unlabelled(corpus, schema, layout)).any():
        return None
    seen = set(corpus.speaker[seen_by_coders(corpus)])
    unseen = unlabelled & ~np.isin(corpus.speaker, list(seen))
    if not unseen.any():
        return None
    names = list(dict.fromkeys(corpus.speaker[unseen]))
    return (
        f"{corpus.where(int(unseen.argmax()))}: only uncoded rows have the speaker(s) "
        f"{listing(names)}, so their {unseen.sum():,} row(s) would never be labelled or counted. "
        f"{_advice(names, schema)}"
    )


def seen_by_coders(corpus: Corpus) -> np.ndarray:
    """Whether each utterance is coded, or comes just before or after one that is."""
    coded = corpus.labelled & np.isin(corpus.dialogue, corpus.dialogue[corpus.has_label])
    goes_on = corpus.previous >= 0
    seen = coded | (goes_on & coded[corpus.previous])
    seen[corpus.previous[goes_on & coded]] = True
    return seen


def require_labelled_roles(corpus: Corpus, schema: Schema, layout: Layout) -> None:
    """Stops where a model would leave a whole conversation between several speakers blank.

    Raises:
        InputError: Then, or if a speaker is not one of the model's roles.
    """
    if not (unlabelled := _unlabelled(corpus, schema, layout)).any():
        return
    others = corpus.dialogue[~unlabelled & (corpus.speaker != "")]
    speakers = pd.Series(corpus.speaker).where(unlabelled).groupby(corpus.dialogue)
    blank = unlabelled & ~np.isin(corpus.dialogue, others)
    blank &= speakers.transform("nunique").to_numpy() > 1
    if blank.any():
        names = list(dict.fromkeys(corpus.speaker[blank]))
        raise InputError(
            f"{corpus.where(int(blank.argmax()))}: nobody in this dialogue would be labelled or "
            f"counted, for the model was trained on no coded row of {listing(names)}. "
            f"{_advice(names, schema)}"
        )


def _unlabelled(corpus: Corpus, schema: Schema, layout: Layout) -> np.ndarray:
    """The utterances of roles that get no labels, unless the role map has them as NAME=NAME."""
    meant = {name_key(x) for x, role in layout.role_map.items() if name_key(x) == name_key(role)}
    names = [name for name in set(corpus.speaker) if name_key(name) in meant]
    return ~schema.uses(corpus).any(axis=1) & ~np.isin(corpus.speaker, names)


def _advice(names: list[str], schema: Schema) -> str:
    labelled = np.any([group.used_by for group in schema.groups], axis=0)
    roles = [role for role, used in zip(schema.roles, labelled, strict=True) if used]
    past = command(word for name in names for word in ("--role-map", f"{name}={name}"))
    return (
        f"Give each one of the coded roles ({listing(roles)}) with --role-map NAME=ROLE. If they "
        f"are meant to have no labels, say so with {past}."
    )
