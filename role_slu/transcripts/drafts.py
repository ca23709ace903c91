"""A role map and a label map for the user to edit, with a proposal for each name."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.paths import user_path
from role_slu.transcripts.cells import distinct
from role_slu.transcripts.checks.doubtful_speakers import seen_by_coders
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.limits import MAX_ROLES
from role_slu.transcripts.names import caseless, name_key, near_duplicates
from role_slu.transcripts.write.table import write_table

ROLES_FILE, LABELS_FILE = "roles.csv", "labels.csv"
_COLUMN_WORDS = r"(?i)(\b|_)(tags?|labels?|moves?|codes?|acts?|intents?|talk|behaviou?rs?)(\b|_)"
_CODE = re.compile(r"(\d+[a-z]?(?![.\d]*\d)|[a-z]{1,4}\d*(?= ?[-\u2013:=] ))\W+(\w.*)")


def draft_paths(folder: str | Path) -> tuple[Path, Path]:
    """Where the two maps go. A map that is there already may have been edited, and is kept."""
    paths = user_path(folder) / ROLES_FILE, user_path(folder) / LABELS_FILE
    if user_path(folder).is_file():
        raise InputError(f"{folder} is a file. Give --draft-maps a folder.")
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists. Remove it, or give --draft-maps another folder.")
    return paths


def write_drafts(corpus: Corpus, layout: Layout, paths: tuple[Path, Path]) -> None:
    """`corpus` has the labels as they are written. The layout's maps overrule the proposals."""
    write_table(draft_roles(corpus, layout), paths[0])
    write_table(draft_labels(corpus, layout), paths[1])


def draft_roles(corpus: Corpus, layout: Layout) -> pd.DataFrame:
    codes, names = distinct(corpus.name)
    counts = {"rows": np.bincount(codes)} | {
        f"rows with {group}": np.bincount(codes[cells.astype(bool)], minlength=len(names))
        for group, cells in corpus.labels.items()
    }
    table = pd.DataFrame(counts, names).drop("", errors="ignore")
    table = table.sort_values("rows", ascending=False, kind="stable")
    proposed = _roles_by_column(table, list(corpus.labels)) or _roles_by_name(list(table.index))
    rows = [
        (name, role, "your map") if (role := layout.role_of(name)) != name else (name, *guess)
        for name, guess in zip(table.index, proposed, strict=True)
    ]
    draft = pd.DataFrame(rows, table.index, ["from", "to", "why"])
    # A name that is mapped to itself is taken to be meant, so that can't be our proposal here.
    seen = set(corpus.name[seen_by_coders(corpus)])
    if seen and draft["to"].nunique() <= MAX_ROLES:
        unknown = ~draft["to"].isin(draft["to"][draft.index.isin(seen)]) & (draft["why"] == "")
        draft.loc[unknown, ["to", "why"]] = "", "only in uncoded rows: fill in a role"
    return pd.concat([draft[["from", "to"]], table, draft["why"]], axis=1)


def _roles_by_column(table: pd.DataFrame, groups: list[str]) -> list[tuple[str, str]]:
    """A role for each name and the reason, if different names fill different label columns."""
    filled = table.iloc[:, 1:].to_numpy()
    own = filled.argmax(axis=1)
    active = filled.any(axis=1)
    main = np.unique(own[active])
    if len(main) < 2 or filled.max(axis=1).sum() < 0.8 * filled[:, main].sum():
        return []
    roles = [re.sub(_COLUMN_WORDS, "", group).strip(" _-.").lower() or group for group in groups]
    if len(set(roles)) < len(roles):
        roles = groups
    usual = roles[np.bincount(own[active]).argmax()]
    return [
        (roles[column], f"fills {groups[column]}") if fills else (usual, "a guess: fills no column")
        for column, fills in zip(own.tolist(), active, strict=True)
    ]


def _roles_by_name(names: list[str]) -> list[tuple[str, str]]:
    """`Student 1` and `Student 2` are students, where there are too many names to be roles."""
    stems = [re.sub(r"[\W_]*\d+$", "", name) or name for name in names]
    series = Counter(map(caseless, stems))
    numbered = len(names) > MAX_ROLES and len(series) > 1
    slips = {slip: name for name, slip in near_duplicates(names)}
    return [
        (stem, "one of a numbered series")
        if numbered and series[caseless(stem)] > 1
        else (slips.get(name, name), "spelled alike" if name in slips else "")
        for name, stem in zip(names, stems, strict=True)
    ]


def draft_labels(corpus: Corpus, layout: Layout) -> pd.DataFrame:
    rows = []
    for group, cells in corpus.labels.items():
        counts = dict(count_labels(cells).most_common())
        given = {name_key(old): new for old, new in layout.label_map_of(group).items()}
        merges = likely_merges(list(counts))
        for label, count in counts.items():
            new, why = merges.get(label, (label, ""))
            if name_key(label) in given:
                new, why = given[name_key(label)], "your map"
            rows.append((label, new, group, count, why))
    return pd.DataFrame(rows, columns=["from", "to", "column", "rows", "why"])


def likely_merges(labels: list[str]) -> dict[str, tuple[str, str]]:
    """For labels that seem to be another one: that one, and why. Put common labels first."""
    merges: dict[str, tuple[str, str]] = {}
    for label, slip in near_duplicates(labels):
        merges[slip] = merges.get(label, (label,))[0], "spelled alike"
    full: dict[str, set[str]] = {}  # `8` and `press for accuracy` -> `8 - press for accuracy`
    for label in labels:
        if label not in merges and (parts := _CODE.fullmatch(name_key(label))):
            for part in parts.groups():
                full.setdefault(part, set()).add(label)
    for label in labels:
        kept = merges.get(label, (label,))[0]
        if len(found := full.get(name_key(kept), ())) == 1:
            merges[label] = min(found), "its code or its name alone"
    return merges
