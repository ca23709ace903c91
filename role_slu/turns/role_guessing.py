"""Predicts roles for `--guess-roles`, and stops a table whose roles look swapped."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from role_slu.errors import InputError
from role_slu.plumbing.console import note, plural
from role_slu.transcripts import Corpus, Layout, Schema
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.names import name_key
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.role_contrast import RoleEvidence
from role_slu.turns.role_model import RoleModel

ROLE = "predicted_role"
ROLE_CONFIDENCE = "role_confidence"
LOW_ACCURACY = 0.9  # below this accuracy on its training dialogues, a model of roles gets a note
FALSE_STOP_RATE = 1e-3  # a correct table is stopped as swapped at most this often


def predict_or_check_roles(
    chunks: Iterable[Parsed],
    model: RoleModel | None,
    schema: Schema,
    trained: Layout,
    guess_roles: bool = False,
    trust_roles: bool = False,
) -> Iterator[Parsed]:
    """Yields the chunks with predicted roles if asked, and otherwise checks for swapped names."""
    if guess_roles and schema.people:
        note("This model treats speakers as people and not as roles, so it predicts no roles.")
    elif guess_roles:
        if model is None:
            raise InputError(
                "This model was trained by an earlier release, which didn't learn to predict "
                "roles. Train it again, or give each name its role with --role-map NAME=ROLE."
            )
        if model.accuracy < LOW_ACCURACY:
            note(
                f"This model's roles are hard to tell apart: only {model.accuracy:.0%} of its "
                "training rows got the right one. Check the column role_confidence, or give each "
                "name its role with --role-map NAME=ROLE."
            )
        yield from with_predicted_roles(chunks, model, schema, trained, not trust_roles)
        return
    for chunk in chunks:
        if model and not trust_roles:
            check_names(chunk.corpus, schema, model)
        yield chunk


def with_predicted_roles(
    chunks: Iterable[Parsed], model: RoleModel, schema: Schema, trained: Layout, check: bool
) -> Iterator[Parsed]:
    """Yields the chunks with each speaker's likeliest role, in the corpus and in two new columns.

    A name that the user has mapped to a role since training keeps that role. With `check`, it is
    an error if those roles look swapped.
    """
    for group in _whole_dialogues(chunks):
        corpus = Corpus.joined([chunk.corpus for chunk in group])
        mapped = [_mapped(chunk, schema, trained) for chunk in group]
        if check:
            for chunk, role in zip(group, mapped, strict=True):
                check_names(chunk.corpus.take(role >= 0), schema, model)
        # A speaker without a name may be anyone, and gets no role.
        named = corpus.name != ""
        role = np.full(len(corpus), -1)
        confidence = np.full(len(corpus), np.nan)
        if named.any():
            given = np.concatenate(mapped)[named]
            role[named], confidence[named] = model.predict(corpus.take(named), given)
        ends = np.cumsum([len(chunk.corpus) for chunk in group])[:-1]
        roles = np.split(objects([*schema.roles, ""])[role], ends)
        for chunk, names, chances in zip(group, roles, np.split(confidence, ends), strict=True):
            own = replace(chunk.corpus, speaker=names)
            frame = chunk.frame.assign(**{ROLE: own.per_row(names, "")})
            frame[ROLE_CONFIDENCE] = own.per_row(chances.round(4), np.nan)
            yield replace(chunk, frame=frame, corpus=own)


def _whole_dialogues(chunks: Iterable[Parsed]) -> Iterator[list[Parsed]]:
    """Groups consecutive chunks, so that no dialogue continues from one group to the next."""
    group: list[Parsed] = []
    unfinished: set[str] = set()
    for chunk in chunks:
        group.append(chunk)
        unfinished.difference_update(chunk.corpus.key)
        unfinished.update(chunk.corpus.key[chunk.going_on])
        if not unfinished:
            yield group
            group = []
    if group:
        yield group


def _mapped(chunk: Parsed, schema: Schema, trained: Layout) -> np.ndarray:
    """Returns each utterance's role by the role map's entries since training, or else -1.

    The entries from training are ignored, since `SPEAKER_00` is someone else in each recording.
    """
    added = chunk.layout.role_map.items() - trained.role_map.items()
    # A map with `*` also maps each role's name to itself, which the user didn't ask for.
    given = Layout(role_map={old: new for old, new in added if name_key(old) != name_key(new)})
    codes, names = distinct(chunk.corpus.name)
    mapped = np.array([given.role_of(name) != name for name in names], bool)[codes]
    speaker = np.where(mapped, chunk.corpus.speaker, "")
    return schema.speaker_ids(replace(chunk.corpus, speaker=speaker))


def check_names(corpus: Corpus, schema: Schema, model: RoleModel) -> None:
    """Raises InputError if two roles each speak as the other did in training, beyond chance."""
    if not model.pairs or not len(corpus):
        return
    evidence = model.evidence(corpus.text)
    _, first, dialogue = np.unique(corpus.dialogue, return_index=True, return_inverse=True)
    said = RoleEvidence(evidence[:, :-1], evidence[:, -1], schema.speaker_ids(corpus), dialogue)
    found = {pair: pair.reversed_in(said) for pair in model.pairs}
    pair = min(found, key=lambda x: found[x][2])
    dialogues, count, chance = found[pair]
    if chance * len(found) < FALSE_STOP_RATE:
        one, other = schema.roles[pair.first], schema.roles[pair.second]
        starts = first[dialogues]
        raise InputError(
            f"{corpus.where(starts[0])}: the roles {one!r} and {other!r} look swapped. Each speaks "
            f"as the other did in training, in {len(starts):,} of {plural(count, 'dialogue')} "
            f"({listing(map(corpus.dialogue_name, starts), 3)}). Give each name its true role with "
            "--role-map NAME=ROLE, or let the model predict the roles with --guess-roles. If the "
            "names are right, use --trust-roles."
        )
