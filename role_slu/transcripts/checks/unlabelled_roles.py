"""Stop where a speaker's rows would never get a label, because no coder saw that name."""

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import command
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import name_key
from role_slu.transcripts.schema import Schema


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
