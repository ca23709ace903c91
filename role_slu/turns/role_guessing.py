"""Gives each speaker of each dialogue a role."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.transcripts import Corpus, Layout, Schema
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.names import name_key
from role_slu.transcripts.to_corpus import Parsed
from role_slu.turns.role_contrast import Said
from role_slu.turns.role_model import RoleModel

ROLE, ROLE_CONFIDENCE = "predicted_role", "role_confidence"
UNSURE = 0.9  # below this share of right roles in training, guessing says so


def with_roles(
    chunks: Iterable[Parsed],
    model: RoleModel | None,
    schema: Schema,
    trained: Layout,
    guess_roles: bool = False,
    trust_roles: bool = False,
) -> Iterator[Parsed]:
    """Guesses the roles, or else stops where their names look swapped."""
    if guess_roles and schema.people:
        note("This model takes speakers for people, whatever their names, so it guesses no roles.")
    elif guess_roles:
        yield from with_guessed_roles(chunks, _guesser(model), schema, trained, not trust_roles)
        return
    for chunk in chunks:
        if model and not trust_roles:
            check_names(chunk.corpus, schema, model)
        yield chunk


def _guesser(model: RoleModel | None) -> RoleModel:
    """Refuses to guess without a model of roles, and warns of one that often errs."""
    if model is None:
        raise InputError(
            "This model was trained by an earlier release, which didn't learn to guess roles. "
            "Train it again, or give each name its role with --role-map NAME=ROLE."
        )
    if model.accuracy < UNSURE:
        note(
            f"This model's roles are hard to tell apart: in training, {model.accuracy:.0%} of "
            "the rows were given the right one. See role_confidence, or use --role-map."
        )
    return model


def with_guessed_roles(
    chunks: Iterable[Parsed], model: RoleModel, schema: Schema, trained: Layout, check: bool
) -> Iterator[Parsed]:
    """The same chunks, with each speaker's likeliest role in the corpus and in two new columns.

    A name that has been mapped since training keeps that role. With `check`, those may stop as
    swapped.
    """
    for group in _whole_dialogues(chunks):
        corpus = Corpus.joined([chunk.corpus for chunk in group])
        mapped = [_mapped(chunk, schema, trained) for chunk in group]
        if check:
            for chunk, role in zip(group, mapped, strict=True):
                check_names(chunk.corpus.take(role >= 0), schema, model)
        role, confidence = _guess(corpus, np.concatenate(mapped), model)
        ends = np.cumsum([len(chunk.corpus) for chunk in group])[:-1]
        roles = np.split(objects([*schema.roles, ""])[role], ends)
        for chunk, names, chances in zip(group, roles, np.split(confidence, ends), strict=True):
            own = replace(chunk.corpus, speaker=names)
            added = {
                ROLE: own.per_row(names, ""),
                ROLE_CONFIDENCE: own.per_row(chances.round(4), np.nan),
            }
            yield replace(chunk, frame=chunk.frame.assign(**added), corpus=own)


def _whole_dialogues(chunks: Iterable[Parsed]) -> Iterator[list[Parsed]]:
    """Runs of chunks, after each of which no dialogue goes on."""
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
    """Each utterance's role by the entries that the role map has gained since training, or -1.

    Training's own entries are left out, since `SPEAKER_00` is someone else in each recording.
    """
    added = chunk.layout.role_map.items() - trained.role_map.items()
    # Each role's own name is entered beside `*`.
    given = Layout(role_map={old: new for old, new in added if name_key(old) != name_key(new)})
    codes, names = distinct(chunk.corpus.name)
    mapped = np.array([given.role_of(name) != name for name in names], bool)[codes]
    speaker = np.where(mapped, chunk.corpus.speaker, "")
    return schema.speaker_ids(replace(chunk.corpus, speaker=speaker))


def _guess(corpus: Corpus, given: np.ndarray, model: RoleModel) -> tuple[np.ndarray, np.ndarray]:
    """Each utterance's role and its chance. A speaker without a name may be anyone, and gets -1."""
    role, confidence = np.full(len(corpus), -1), np.full(len(corpus), np.nan)
    if (named := corpus.name != "").any():
        role[named], confidence[named] = model.guess(corpus.take(named), given[named])
    return role, confidence


LEVEL = 1e-3  # a right table may be stopped this often, at most


def check_names(corpus: Corpus, schema: Schema, model: RoleModel) -> None:
    """Stops if two roles each speak as the other did in training, too clearly to be chance."""
    if not model.pairs or not len(corpus):
        return
    role, evidence = schema.speaker_ids(corpus), model.evidence(corpus.text)
    _, first, dialogue = np.unique(corpus.dialogue, return_index=True, return_inverse=True)
    said = Said(evidence[:, :-1], evidence[:, -1], role, dialogue)
    found = {pair: pair.reversed_in(said) for pair in model.pairs}
    pair = min(found, key=lambda x: found[x][2])
    dialogues, count, chance = found[pair]
    if chance * len(found) < LEVEL:
        one, other = schema.roles[pair.first], schema.roles[pair.second]
        starts = first[dialogues]
        raise InputError(
            f"{corpus.where(starts[0])}: the roles {one!r} and {other!r} look swapped. Each speaks "
            f"as the other did in training, in {len(starts):,} of {count:,} dialogue(s) "
            f"({listing(map(corpus.dialogue_name, starts), 3)}). Give each name its true role with "
            "--role-map NAME=ROLE, or use --guess-roles in place of the names and the map. If the "
            "names are right, use --trust-roles."
        )
