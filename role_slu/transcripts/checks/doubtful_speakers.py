"""Stops where speakers are blank, all get one role from `*`, or would never get a label."""

from dataclasses import replace

import numpy as np

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import ANYONE, Layout
from role_slu.plumbing.console import plural
from role_slu.plumbing.quoting import command
from role_slu.transcripts.cells import distinct, listing, matching, text_array
from role_slu.transcripts.checks.wrong_columns import NO_SPEAKERS
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.speakers import fill_blanks
from role_slu.transcripts.schema import Schema

RARE_BLANKS = 0.02  # Up to this share of the rows may have a blank speaker without a stop.
_REMARK = r"^(\[[^\]]*\]|\([^)]*\)|<[^>]*>)\W*$"  # such as `[crosstalk]`


def with_blanks_noted(corpus: Corpus, layout: Layout, judged: bool) -> Corpus:
    """Adds a note to the corpus if some speakers are blank.

    If the table is `judged` as a whole, it stops instead, unless blanks are rare or only remarks.
    """
    blank = corpus.name == ""
    if layout.speakers == "alternate":  # That option fills the dialogues that name nobody.
        blank &= corpus.in_dialogue_with(~blank)
    if not blank.any() or layout.speakers == "one" or layout.blank_speakers != "auto":
        return corpus
    place = corpus.where_first(blank)
    found = f"{place}: the speaker is blank. That is so on {plural(blank.sum(), 'row')} in all."
    if judged and blank.all():
        raise AmbiguityError(f"{place}: no row has a speaker. {NO_SPEAKERS}", speakers="one")
    spoken = ~matching(text_array(corpus.text[blank]), _REMARK)
    # A row with no text either, such as one of totals, may be no utterance at all.
    if not judged or (spoken.sum() <= RARE_BLANKS * len(corpus) and corpus.has_text[blank].all()):
        return corpus.with_note(f"{found} Such a row is read as an unnamed speaker's.")
    cures = [
        "--blank-speakers same if a blank continues the speaker above",
        "--blank-speakers unknown if nobody knows who spoke",
    ]
    # If names were written only where they change, no name would follow itself.
    follows = ~blank & (corpus.previous >= 0) & ~corpus.changes(fill_blanks(corpus, {}).name)
    if follows.sum() >= blank.sum() / 4:
        cures.reverse()
    raise AmbiguityError(f"{found} Use {', or '.join(cures)}.", blank_speakers="unknown")


def _only_anyone(corpus: Corpus, layout: Layout) -> np.ndarray:
    """Marks the first utterance of each dialogue whose several speakers all get the role `*`."""
    if ANYONE not in layout.role_map:
        return np.zeros(len(corpus), bool)
    numbers, names = distinct(corpus.name)
    probe = replace(layout, role_map=layout.role_map | {ANYONE: ANYONE})
    is_mapped = np.array([name != "" and probe.role_of(name) != ANYONE for name in names], bool)
    has_role = is_mapped[numbers] | (corpus.name == layout.role_map[ANYONE])
    several = corpus.in_dialogue_with(corpus.changes(numbers))
    return (corpus.previous < 0) & several & ~corpus.in_dialogue_with(has_role)


def nobody_mapped(corpus: Corpus, layout: Layout) -> str | None:
    """Stops where `*` gives everyone the same role, as it would if a teacher's name were new."""
    if len(set(corpus.speaker) - {""}) > 1 or not (firsts := _only_anyone(corpus, layout)).any():
        return None
    return (
        f"{corpus.where_first(firsts)}: the role map has none of these speakers "
        f"({listing(dict.fromkeys(corpus.name), 8)}), so its '*' would make them all "
        f"{layout.role_map[ANYONE]!r}. Give at least one a role with --role-map NAME=ROLE."
    )


def anyone_notes(corpus: Corpus, layout: Layout) -> list[str]:
    """Warns of the dialogues in which `*` gives everyone the same role."""
    if not len(firsts := np.flatnonzero(_only_anyone(corpus, layout))):
        return []
    return [
        f"The role map's '*' makes every speaker {layout.role_map[ANYONE]!r} in "
        f"{listing(map(corpus.dialogue_name, firsts), 5)}. If someone there has another role, add "
        "them to --role-map."
    ]


def only_in_unlabelled_rows(corpus: Corpus, schema: Schema, layout: Layout) -> str | None:
    """Stops training where a role has no labels, and never speaks next to a labelled row.

    A role that does speak next to labelled rows was left unlabelled on purpose, as clients often
    are. One that doesn't is more likely a new name for a labelled role.
    """
    if not (unseen := _never_labelled(corpus, schema, layout)).any():
        return None
    unseen &= ~np.isin(corpus.speaker, list(set(corpus.speaker[seen_by_annotators(corpus)])))
    if not (names := list(dict.fromkeys(corpus.speaker[unseen]))):
        return None
    return (
        f"{corpus.where_first(unseen)}: only unlabelled rows are spoken by {listing(names)}, so "
        f"the model would never label or count their {plural(unseen.sum(), 'row')}. "
        f"{_advice(names, schema)}"
    )


def seen_by_annotators(corpus: Corpus) -> np.ndarray:
    """Returns whether each utterance is labelled, or comes just before or after one that is."""
    labelled = corpus.labelled & corpus.in_dialogue_with(corpus.has_label)
    goes_on = corpus.previous >= 0
    seen = labelled | (goes_on & labelled[corpus.previous])
    seen[corpus.previous[goes_on & labelled]] = True
    return seen


def require_labelled_roles(corpus: Corpus, schema: Schema, layout: Layout) -> None:
    """Stops where a model would leave a whole dialogue between several speakers unlabelled.

    Raises:
        InputError: If it would, or if a speaker is not one of the model's roles.
    """
    if not (blank := _never_labelled(corpus, schema, layout)).any():
        return
    several = corpus.over_dialogue(np.where(blank, corpus.speaker, np.array(None)), "nunique") > 1
    blank &= several & ~corpus.in_dialogue_with(~blank & (corpus.speaker != ""))
    if names := list(dict.fromkeys(corpus.speaker[blank])):
        raise InputError(
            f"{corpus.where_first(blank)}: nobody in this dialogue would be labelled or counted, "
            f"because the model was trained on no labelled row of {listing(names)}. "
            f"{_advice(names, schema)}"
        )


def _never_labelled(corpus: Corpus, schema: Schema, layout: Layout) -> np.ndarray:
    """Marks the utterances of roles that get no labels, unless the role map has NAME=NAME."""
    meant = {name_key(x) for x, role in layout.role_map.items() if name_key(x) == name_key(role)}
    names = [name for name in set(corpus.speaker) if name_key(name) in meant]
    return ~schema.uses(corpus).any(axis=1) & ~np.isin(corpus.speaker, names)


def _advice(names: list[str], schema: Schema) -> str:
    labelled = np.any([group.used_by for group in schema.groups], axis=0)
    roles = [role for role, used in zip(schema.roles, labelled, strict=True) if used]
    past = command(word for name in names for word in ("--role-map", f"{name}={name}"))
    return (
        f"Map each to a labelled role ({listing(roles)}) with --role-map NAME=ROLE. If they "
        f"are meant to have no labels, say so with {past}."
    )
