"""Keeps an earlier model's labels and roles, where a new table of the same task lacks some."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from role_slu.layout import Layout
from role_slu.plumbing.console import note
from role_slu.transcripts import Corpus, Group, Schema
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import answered
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import caseless, header_key, name_key
from role_slu.transcripts.role_limits import RoleLimits, kind_of, widest


def with_earlier_names(new: Schema, earlier: Schema, corpus: Corpus, layout: Layout) -> Schema:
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
        limits = _limits_by_role(group, new)
        if len(new.groups) == len(earlier.groups) == 1:  # whatever the column is called
            old = earlier.groups[0]
        if old and _mostly_among(group.labels, old.labels):
            mapped = layout.label_map_of(group.name)
            targets = set(map(name_key, mapped.values()))
            renamed = [label for label in mapped if name_key(label) not in targets]
            users |= _users(old, earlier)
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
    """The earlier model's limits, widened wherever the new rows go beyond them."""
    limits, speakers = dict(earlier), schema.speaker_ids(corpus)
    for number, role in enumerate(map(name_key, schema.roles)):
        if old := earlier.get(role):
            cells = corpus.labels[group.name][schema.people | (speakers == number)]
            used = set(map(name_key, count_labels(cells)))
            limits[role] = RoleLimits(
                widest(old.kind, kind_of(cells[answered(cells)])),
                tuple(label for label in old.ruled_out if name_key(label) not in used),
            )
    return limits


def _within(group: Group, limits: RoleLimits) -> RoleLimits:
    """The same limits, in the group's own labels and spellings."""
    keys = set(map(name_key, limits.ruled_out))
    return replace(limits, ruled_out=tuple(sorted(x for x in group.labels if name_key(x) in keys)))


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
