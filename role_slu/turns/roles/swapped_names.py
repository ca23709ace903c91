"""The stop on a table whose roles have each other's names."""

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import listing
from role_slu.turns.roles.contrast import Said
from role_slu.turns.roles.model import RoleModel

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
