"""Holds each role to the labels that the codebook gives it."""

from dataclasses import replace

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.console import warn
from role_slu.transcripts import Corpus, Group, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import header_key, name_key

MOST_SLIPS, SLIP_SHARE = 2, 0.05  # of a role's rows, how many may contradict the codebook


def with_codebook_roles(schema: Schema, corpus: Corpus, config: Config) -> Schema:
    """The schema, in which the codebook's `role` column overrules what the rows suggest.

    Raises:
        InputError: If more than a few rows have a label that the codebook denies their role.
    """
    if schema.people or not any(code["role"] for code in config.codebook):
        return schema
    known = set(map(name_key, schema.roles))
    named = {code["role"] for code in config.codebook} - {""}
    if unknown := sorted(role for role in named if name_key(config.role_of(role)) not in known):
        warn(
            f"The codebook has codes for {listing(unknown)}, but the table's roles are "
            f"{listing(schema.roles)}, so those codes are not kept to any role. Spell the roles "
            "alike, or add --role-map."
        )
    groups, speakers = [], schema.speaker_ids(corpus)
    for group in schema.groups:
        owners, limits = _owners(group, config, known), []
        for number, (role, own) in enumerate(zip(schema.roles, group.role_limits, strict=True)):
            denied = {label for label, roles in owners.items() if name_key(role) not in roles}
            if group.used_by[number]:
                _check_rows(corpus.take(speakers == number), group.name, denied)
            ruled_out = denied | (set(own.ruled_out) - owners.keys())
            limits.append(replace(own, ruled_out=tuple(sorted(ruled_out))))
        groups.append(replace(group, limits=tuple(limits)))
    return replace(schema, groups=tuple(groups))


def _owners(group: Group, config: Config, known: set[str]) -> dict[str, set[str]]:
    """The roles that the codebook gives each label. A code without a role is everyone's."""
    labels = {name_key(label): label for label in group.labels}
    owners: dict[str, set[str]] = {}
    for code in config.codebook:
        label, role = labels.get(name_key(code["label"])), name_key(config.role_of(code["role"]))
        in_column = header_key(code["column"]) in ("", header_key(group.name))
        if label and in_column and (not role or role in known):
            owners.setdefault(label, set()).update([role] if role else known)
    return owners


def _check_rows(rows: Corpus, column: str, denied: set[str]) -> None:
    """Reports one role's rows that have a label which the codebook denies it."""
    cells = rows.labels[column]
    wrong = np.flatnonzero([not denied.isdisjoint(cell or ()) for cell in cells])
    if not len(wrong):
        return
    labels = sorted(denied & {label for cell in cells[wrong] for label in cell})
    found = (
        f"{len(wrong):,} row(s) of {rows.speaker[0]!r} have {listing(labels)}, which the codebook "
        f"gives only to other roles. The first is at {rows.where(wrong[0])}."
    )
    labelled = cells.astype(bool).sum()
    if len(wrong) == labelled or len(wrong) > max(MOST_SLIPS, SLIP_SHARE * labelled):
        raise InputError(f"{found} Correct those rows, or the codebook's `role` column.")
    warn(f"{found} The model will never give that role those labels.")
