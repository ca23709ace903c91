"""Settles a new model's labels and roles, given an earlier model and the codebook."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import note, plural, warn
from role_slu.transcripts import Corpus, Group, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import answered
from role_slu.transcripts.group import RoleLimits, count_labels, kind_of_labels, widest
from role_slu.transcripts.names import caseless, header_key, name_key


def with_earlier_names(new: Schema, earlier: Schema, corpus: Corpus, layout: Layout) -> Schema:
    """Adds the earlier model's labels and roles that the new table happens to lack.

    Names that a role map or a label map renames are not kept.
    """
    roles = new.roles
    if not new.people and not earlier.people and _mostly_among(new.roles, earlier.roles):
        renamed = [
            role for role in earlier.roles if name_key(layout.role_of(role)) != name_key(role)
        ]
        roles = _extended("roles", new.roles, earlier.roles, renamed)

    groups = []
    earlier_groups = {header_key(group.name): group for group in earlier.groups}
    for group in new.groups:
        users, old = _roles_using(group, new), earlier_groups.get(header_key(group.name))
        limits = _limits_by_role(group, new)
        if len(new.groups) == len(earlier.groups) == 1:  # whatever the column is called
            old = earlier.groups[0]
        if old and _mostly_among(group.labels, old.labels):
            mapped = layout.label_map_of(group.name)
            targets = set(map(name_key, mapped.values()))
            renamed = [label for label in mapped if name_key(label) not in targets]
            users |= _roles_using(old, earlier)
            if old.limits and new.people == earlier.people:
                limits |= _still_holding(_limits_by_role(old, earlier), group, new, corpus)
            elif widest(old.kind, group.kind) != group.kind:  # any role may have had such rows
                limits = {}
            group = replace(
                group,
                labels=_extended(f"labels in {group.name!r}", group.labels, old.labels, renamed),
                kind=widest(group.kind, old.kind),
                optional=group.optional or (old.optional and len(new.groups) > 1),
            )
        keys = list(map(name_key, roles))
        group = replace(group, used_by=tuple(key in users for key in keys))
        own = (limits.get(key, RoleLimits(group.kind)) for key in keys)
        groups.append(replace(group, limits=tuple(_within(group, x) for x in own)))
    return replace(new, roles=roles, groups=tuple(groups))


def _limits_by_role(group: Group, schema: Schema) -> dict[str, RoleLimits]:
    by_role = zip(schema.roles, group.role_limits, group.used_by, strict=True)
    return {name_key(role): limits for role, limits, uses in by_role if uses}


def _still_holding(
    earlier: dict[str, RoleLimits], group: Group, schema: Schema, corpus: Corpus
) -> dict[str, RoleLimits]:
    """Returns the earlier model's limits for each role, widened where the new rows break them."""
    limits, speakers = dict(earlier), schema.speaker_ids(corpus)
    for number, role in enumerate(map(name_key, schema.roles)):
        if old := earlier.get(role):
            cells = corpus.labels[group.name][schema.people | (speakers == number)]
            used = set(map(name_key, count_labels(cells)))
            limits[role] = RoleLimits(
                widest(old.kind, kind_of_labels(cells[answered(cells)])),
                tuple(label for label in old.ruled_out if name_key(label) not in used),
            )
    return limits


def _within(group: Group, limits: RoleLimits) -> RoleLimits:
    """Returns the same limits, with the group's own labels and spellings."""
    keys = set(map(name_key, limits.ruled_out))
    return replace(limits, ruled_out=tuple(sorted(x for x in group.labels if name_key(x) in keys)))


def _mostly_among(names: Sequence[str], earlier: Sequence[str]) -> bool:
    """Says whether most names are the earlier model's. If not, the table is for another task."""
    return 2 * len(set(map(name_key, names)) & set(map(name_key, earlier))) > len(names)


def _extended(
    what: str, names: Sequence[str], earlier: Sequence[str], renamed: Collection[str]
) -> tuple[str, ...]:
    settled = set(map(name_key, (*names, *renamed)))
    if kept := [name for name in earlier if name_key(name) not in settled]:
        note(
            f"Keeping the earlier model's {what} that these rows lack: {listing(kept)}. "
            "To forget them, use --drop-labels."
        )
    return tuple(sorted((*names, *kept), key=caseless))


def _roles_using(group: Group, schema: Schema) -> set[str]:
    return {name_key(role) for role, uses in zip(schema.roles, group.used_by, strict=True) if uses}


# A role's rows that contradict the codebook count as slips, up to this number or this share.
MOST_SLIPS, SLIP_SHARE = 2, 0.05


def with_codebook_roles(schema: Schema, corpus: Corpus, config: Config) -> Schema:
    """Returns the schema, with each label kept to the roles that the codebook gives it.

    Raises:
        InputError: If more than a few rows have a label that the codebook denies their role.
    """
    if schema.people or not any(code["role"] for code in config.codebook):
        return schema
    known = set(map(name_key, schema.roles))
    named = {code["role"] for code in config.codebook} - {""}
    if unknown := sorted(role for role in named if name_key(config.role_of(role)) not in known):
        warn(
            f"The codebook has labels for {listing(unknown)}, but the table's roles are "
            f"{listing(schema.roles)}, so any role may get those labels. Spell the roles "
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
    """Returns the roles that may have each label. A label without a role is everyone's."""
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
        f"The codebook gives {listing(labels)} only to other roles, but {rows.speaker[0]!r} has "
        f"that in {plural(len(wrong), 'row')}. The first is at {rows.where(wrong[0])}."
    )
    labelled = cells.astype(bool).sum()
    if len(wrong) == labelled or len(wrong) > max(MOST_SLIPS, SLIP_SHARE * labelled):
        raise InputError(f"{found} Correct those rows, or the codebook's `role` column.")
    warn(f"{found} The model will never give that role those labels.")
