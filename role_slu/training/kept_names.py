"""Keeps an earlier model's labels and roles, where a new table of the same task lacks some."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from role_slu.layout import Layout
from role_slu.plumbing.console import note
from role_slu.transcripts import Group, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.names import caseless, header_key, name_key

KINDS = ("one", "some", "any")  # each allows the cells of those before it


def with_earlier_names(new: Schema, earlier: Schema, layout: Layout) -> Schema:
    """Those that a map of the `layout` renames are not kept."""
    roles = new.roles
    if not new.people and not earlier.people and _mostly_among(new.roles, earlier.roles):
        renamed = [
            role for role in earlier.roles if name_key(layout.role_of(role)) != name_key(role)
        ]
        roles = _extended("roles", new.roles, earlier.roles, renamed)

    groups = []
    earlier_groups = {header_key(group.name): group for group in earlier.groups}
    for group in new.groups:
        users, old = _users(group, new), earlier_groups.get(header_key(group.name))
        if len(new.groups) == len(earlier.groups) == 1:  # whatever the column is called
            old = earlier.groups[0]
        if old and _mostly_among(group.labels, old.labels):
            mapped = layout.label_map_of(group.name)
            targets = set(map(name_key, mapped.values()))
            renamed = [label for label in mapped if name_key(label) not in targets]
            users |= _users(old, earlier)
            group = replace(
                group,
                labels=_extended(f"labels in {group.name!r}", group.labels, old.labels, renamed),
                kind=max(group.kind, old.kind, key=KINDS.index),
                optional=group.optional or (old.optional and len(new.groups) > 1),
            )
        groups.append(replace(group, used_by=tuple(name_key(role) in users for role in roles)))
    return Schema(roles, new.people, tuple(groups))


def _mostly_among(names: Sequence[str], earlier: Sequence[str]) -> bool:
    """If not, the table is for another task, and the earlier model is only a start."""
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


def _users(group: Group, schema: Schema) -> set[str]:
    return {name_key(role) for role, uses in zip(schema.roles, group.used_by, strict=True) if uses}
