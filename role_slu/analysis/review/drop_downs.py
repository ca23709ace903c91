"""Which labels a coder is offered for each speaker. A coder may always type another."""

from collections import defaultdict
from dataclasses import replace
from itertools import compress

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts import Group, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.codebook import Codebook, fine_codes
from role_slu.transcripts.names import header_key, name_key
from role_slu.transcripts.review_columns import NO_LABEL

Labels = tuple[str, ...]


def codes_for_speakers(
    codebook: Codebook, speakers: np.ndarray, layout: Layout
) -> dict[str, dict[str, Labels]]:
    """For each label column of a sheet and each speaker, the codebook's fine codes.

    Raises:
        InputError: If the codebook names a role that no speaker has.
    """
    names, codes = list(dict.fromkeys(speakers)), fine_codes(codebook)
    roles = dict.fromkeys(code["role"] for code in codes if code["role"])
    if absent := [role for role in roles if name_key(role) not in map(name_key, names)]:
        raise InputError(
            f"The codebook has codes for {listing(absent)}, and the speakers are {listing(names)}. "
            "Give each name its role with --role-map NAME=ROLE."
        )
    columns = defaultdict(list)
    for code in codes:
        columns[code["column"] or layout.labels[0]].append(code)
    with_none = layout.empty_labels == "none"
    return {
        column: {name: _with_none(_codes_for(name, own), with_none) for name in names}
        for column, own in columns.items()
    }


def labels_for_roles(
    schema: Schema, group: Group, codebook: Codebook, layout: Layout
) -> list[Labels]:
    """For each of a model's roles, and last for an unnamed speaker, the labels of one column.

    The codebook decides on the labels that it has, whether or not training saw them. Of the model's
    other labels, a role is offered those that it can have.
    """
    decided = {name_key(code["label"]) for code in codebook if _is_in(code, group, schema)}
    in_column = (code for code in fine_codes(codebook) if _is_in(code, group, schema))
    codes = [code | {"role": _role_of(code, schema, layout)} for code in in_column]
    possible = replace(schema, groups=(group,)).possible
    possible, offered = np.vstack([possible, possible.any(axis=0)]), []
    for role, can_have in zip((*schema.roles, ""), possible, strict=True):
        others = (x for x in compress(group.labels, can_have) if name_key(x) not in decided)
        labels = (*_codes_for(role, codes), *others) or group.labels
        offered.append(_with_none(labels, group.kind == "any"))
    return offered


def _is_in(code: dict[str, str], group: Group, schema: Schema) -> bool:
    """A code that names no column is in those that have its label, or else in every one."""
    if code["column"]:
        return header_key(code["column"]) == header_key(group.name)
    having = [x for x in schema.groups if name_key(code["label"]) in map(name_key, x.labels)]
    return not having or group in having


def _role_of(code: dict[str, str], schema: Schema, layout: Layout) -> str:
    """As in training, a code whose role the model lacks is for everyone."""
    role = layout.role_of(code["role"])
    return role if name_key(role) in map(name_key, schema.roles) else ""


def _codes_for(speaker: str, codes: list[dict[str, str]]) -> Labels:
    """A code without a role is for everyone, and an unnamed speaker may have any role."""
    own = (x for x in codes if not speaker or name_key(x["role"]) in ("", name_key(speaker)))
    return tuple(dict.fromkeys(code["label"] for code in own))


def _with_none(labels: Labels, may_have_none: bool) -> Labels:
    return (*labels, NO_LABEL) if labels and may_have_none else labels
