"""Makes what `role-slu check` gives: a report on a table, and drafts of a role and label map."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing.paths import user_path
from role_slu.transcripts import preparing
from role_slu.transcripts.cells import FILE_COLUMN, count_labels, distinct, listing
from role_slu.transcripts.checks.doubtful_speakers import seen_by_annotators
from role_slu.transcripts.checks.repeated_rows import repeated_rows, shared_dialogues
from role_slu.transcripts.checks.wrong_columns import require_labels, require_named_columns
from role_slu.transcripts.corpus import Corpus, answered
from role_slu.transcripts.group import Group
from role_slu.transcripts.limits import MAX_ROLES
from role_slu.transcripts.names import caseless, name_key, near_duplicates
from role_slu.transcripts.origin import written_options
from role_slu.transcripts.parsing.columns import other_columns, read_column, with_usual_names
from role_slu.transcripts.parsing.dialogues import id_columns
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.read.reading import Collection, by_cause
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.times import CUE, END, START
from role_slu.transcripts.to_corpus import examined
from role_slu.transcripts.words import MAX_WORDS, count_cut, count_tokens
from role_slu.transcripts.writing import write_table

RARE = 10  # A label with fewer examples is hard to learn.
FIRST_ROWS = 6
OWN_COLUMN = 0.8  # Columns stand for roles if this share of labels is in a speaker's usual one.
_COLUMN_WORDS = r"(?i)(\b|_)(tags?|labels?|moves?|codes?|acts?|intents?|talk|behaviou?rs?)(\b|_)"
# A label that has a short and a long name, such as `8 - press for accuracy`.
_TWO_NAMES = re.compile(r"(\d+[a-z]?(?![.\d]*\d)|[a-z]{1,4}\d*(?= ?[-\u2013:=] ))\W+(\w.*)")

# A function that gives further entries of the report, from the training and the validation data.
More = Callable[[Corpus, Corpus | None], dict[str, Any]]


def describe_files(
    paths: Iterable[str | Path],
    valid_paths: Iterable[str | Path] | None,
    layout: Layout,
    drafts: tuple[Path, Path] | None = None,
    more: More | None = None,
) -> dict[str, Any]:
    """Describes the files that can be read, and says in `bad_files` what is wrong with the rest.

    If `drafts` is given, a role map and a label map are written to those two files.
    """
    collections = [Collection(files, layout) for files in (paths, valid_paths) if files]

    def described() -> tuple[pd.DataFrame, dict[str, Any]]:
        frame, *valid = (collection.table() for collection in collections)
        own = merged(Layout(), written_options(frame), layout.given)
        return frame, describe(frame, next(iter(valid), None), own, more)

    try:
        frame, report = described()
    except InputError as error:
        found_bad = [collection.parse_each() for collection in collections]
        if not any(found_bad):
            faults = (x for collection in collections for x in by_cause(collection.faults))
            raise InputError("\n".join(dict.fromkeys([*faults, *str(error).split("\n")]))) from None
        frame, report = described()
    faults_of = {str(x): why for files in collections for x, why in files.faults.items()}
    if drafts:
        as_written, _ = _assuming(frame, replace(layout, label_map={}), [])
        write_table(_draft_roles(as_written, layout), drafts[0])
        write_table(_draft_labels(as_written, layout), drafts[1])
    problems = [*by_cause(faults_of), *report["problems"]]
    return report | {"bad_files": faults_of, "problems": problems}


def describe(
    frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout, more: More | None = None
) -> dict[str, Any]:
    """Returns the report that `role-slu check --json` prints, for tables in memory.

    Args:
        frame: The training table. It need not have labels.
        valid_frame: A validation table to check against it, or `None`.
        layout: The options that say how to read the tables.
        more: A function that adds entries to the report.

    Returns:
        Counts of the dialogues, speakers and labels. Under `"problems"` is a message for each thing
        that would stop training, and under `"notes"` are training's notes and warnings.

    Raises:
        InputError: If a table can't be read at all.

    Examples:
        >>> from role_slu.transcripts import Layout, describe
        >>> report = describe(table, None, Layout())
        >>> report["dialogues"], report["roles"], report["problems"]
        (20, ['guide', 'tourist'], [])
    """
    problems: list[str] = []
    require_named_columns(frame, layout, Layout())
    given = layout
    corpus, layout = _assuming(frame, given, problems)
    labelled = {name: cells for name, cells in corpus.labels.items() if any(cells)}
    if layout.labels != Layout.labels or layout.indicators:  # The user has named the label columns.
        try:
            require_labels(frame, corpus, layout)
            Schema.learn(corpus, layout)
        except InputError as error:
            problems.append(str(error))
    corpus = replace(corpus, labels=labelled)
    schema = Schema.learn(corpus, layout)
    valid = None
    if valid_frame is not None:
        valid, own = _assuming(valid_frame, given, problems)
        valid = replace(valid, labels={name: valid.labels[name] for name in labelled})
    stops = preparing.training_stops(frame, corpus, schema, layout) if labelled else []
    problems += stops
    if labelled and valid is not None:
        try:
            schema.speaker_ids(valid)
            if not stops:
                problems += preparing.training_stops(valid_frame, valid, schema, own, corpus)
        except InputError as error:  # A speaker of the validation data has no role.
            problems.append(str(error))
            valid = None
    notes = preparing.training_notes(corpus, valid, schema)
    notes += preparing.training_warnings(corpus, valid, schema, layout)
    if not labelled:
        notes.append(_no_labels(frame, layout))
    limit = {"limit": MAX_WORDS, "cut": count_cut(corpus)}
    report: dict[str, Any] = {
        "first_rows": [_row(corpus, x) for x in corpus.together[:FIRST_ROWS].tolist()],
        "rows": len(frame),
        "utterances": len(corpus),
        "dialogues": corpus.n_dialogues,
        "speakers_are": "people" if schema.people else "roles",
        "roles": list(schema.roles),
        "speakers": dict(Counter(corpus.speaker).most_common()),
        "groups": {group.name: _group(group, corpus, schema) for group in schema.groups},
        "unlabelled_rows": int((~corpus.labelled).sum()),
        "empty_rows": int((~corpus.has_text).sum()),
        "repeated_rows": int(repeated_rows(corpus).sum()),
        "dialogue_length": _spread(np.unique(corpus.dialogue, return_counts=True)[1]),
        "words": _spread(count_tokens(corpus.text)) | limit,
        "overlap": _overlap(frame, corpus, layout),
        "validation": None,
        "notes": notes,
        "problems": problems,
    }
    if valid is not None:
        report["validation"] = {
            "utterances": len(valid),
            "dialogues": valid.n_dialogues,
            "dialogues_in_training": len(shared_dialogues(corpus, valid)),
            "unseen_labels": {name: dict(n) for name, n in schema.unseen(valid).items() if n},
        }
    return report | (more(corpus, valid) if more else {})


def _no_labels(frame: pd.DataFrame, layout: Layout) -> str:
    note = "No row has a label, so a model can label this table but can't be trained on it."
    layout = with_usual_names(frame, layout)
    others = frame.columns[other_columns(frame, layout)]
    used = {START, END, CUE}.union(*id_columns(frame, layout))
    if candidates := [name for name in others if name not in used]:
        note += f" If one of {listing(candidates, 30)} has labels, name it with --labels."
    return note


def _assuming(frame: pd.DataFrame, layout: Layout, problems: list[str]) -> tuple[Corpus, Layout]:
    """Parses a table, adding each ambiguity to `problems` and going on, so that all are shown."""
    while True:
        try:
            corpus, stops = examined(frame, layout)
        except AmbiguityError as ambiguity:
            problems.append(str(ambiguity))
            layout = merged(layout, ambiguity.assuming)
        else:
            problems += stops
            return preparing.with_reading_notes(corpus, frame, layout), layout


def _row(corpus: Corpus, utterance: int) -> dict[str, Any]:
    return {
        "place": corpus.where(utterance),
        "speaker": corpus.speaker[utterance],
        "text": corpus.text[utterance],
        "labels": {group: cells[utterance] for group, cells in corpus.labels.items()},
    }


def _group(group: Group, corpus: Corpus, schema: Schema) -> dict[str, Any]:
    strays = schema.strays(corpus)[group.name]
    cells = np.delete(corpus.labels[group.name], strays)
    counts = count_labels(cells)
    labels = sorted(counts, key=lambda label: (-counts[label], caseless(label)))
    by_role = {
        role: {"kind": own.kind, "ruled_out": list(own.ruled_out)}
        for role, used, own in zip(schema.roles, group.used_by, group.role_limits, strict=True)
        if used
    }
    return {
        "kind": group.kind,
        "roles": list(by_role),
        "by_role": by_role,
        "optional": group.optional,
        "labelled_rows": int(answered(cells).sum()),
        "counts": {label: counts[label] for label in labels},
        "rare": [label for label in labels if counts[label] < RARE],
        "near_duplicates": [[new, old] for old, (new, _) in _likely_merges(labels).items()],
        "stray_rows": list(map(corpus.where, strays)),
    }


def _spread(values: np.ndarray) -> dict[str, int]:
    median, high = np.percentile(values, [50, 99], method="nearest").tolist()
    return {"median": median, "99th_percentile": high, "longest": int(values.max())}


def _overlap(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> list[dict[str, Any]]:
    """Counts the dialogues that each pair of files shares."""
    if (files := read_column(frame, FILE_COLUMN, layout)) is None:
        return []
    _, first = np.unique(corpus.dialogue, return_index=True)
    holders: dict[str, dict[str, None]] = defaultdict(dict)  # the files that hold each dialogue
    for content, file in zip(fingerprints(corpus).values(), files[corpus.row[first]], strict=True):
        holders[content][file] = None
    # Each copy is paired with the first, so that the list grows no faster than the files.
    pairs = Counter((first, other) for first, *others in holders.values() for other in others)
    return [{"files": list(pair), "dialogues": count} for pair, count in pairs.most_common()]


def draft_paths(folder: str | Path) -> tuple[Path, Path]:
    """Returns the paths of the two drafts. It stops if one exists, as it may have been edited."""
    paths = user_path(folder) / "roles.csv", user_path(folder) / "labels.csv"
    if user_path(folder).is_file():
        raise InputError(f"{folder} is a file. Give --draft-maps a folder.")
    for path in paths:
        if path.exists():
            raise InputError(f"{path} exists. Remove it, or give --draft-maps another folder.")
    return paths


def _draft_roles(corpus: Corpus, layout: Layout) -> pd.DataFrame:
    """Proposes a role for each speaker. The layout's role map overrules the proposals."""
    numbers, names = distinct(corpus.name)
    counts = {"rows": np.bincount(numbers)} | {
        f"rows with {group}": np.bincount(numbers[cells.astype(bool)], minlength=len(names))
        for group, cells in corpus.labels.items()
    }
    table = pd.DataFrame(counts, names).drop("", errors="ignore")
    table = table.sort_values("rows", ascending=False, kind="stable")
    proposed = _roles_by_column(table, list(corpus.labels)) or _roles_by_name(list(table.index))
    draft = pd.DataFrame(proposed, table.index, ["to", "why"])
    for name in table.index:
        if (role := layout.role_of(name)) != name:
            draft.loc[name] = role, "your map"
    # Mapping a name to itself would say that it needs no labels, so the user must choose its role.
    seen = set(corpus.name[seen_by_annotators(corpus)])
    if seen and draft["to"].nunique() <= MAX_ROLES:
        unknown = ~draft["to"].isin(draft["to"][draft.index.isin(seen)]) & (draft["why"] == "")
        draft.loc[unknown, ["to", "why"]] = "", "only in unlabelled rows: fill in a role"
    return pd.concat([draft["to"], table, draft["why"]], axis=1).reset_index(names="from")


def _roles_by_column(table: pd.DataFrame, groups: list[str]) -> list[tuple[str, str]]:
    """Proposes a role and a reason for each name, if different names fill different columns."""
    filled = table.iloc[:, 1:].to_numpy()
    own = filled.argmax(axis=1)
    active = filled.any(axis=1)
    main = np.unique(own[active])
    if len(main) < 2 or filled.max(axis=1).sum() < OWN_COLUMN * filled[:, main].sum():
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
    """Proposes roles from spelling: among many names, `Student 1` and `Student 2` are students."""
    stems = [re.sub(r"[\W_]*\d+$", "", name) or name for name in names]
    series = Counter(map(caseless, stems))
    numbered = len(names) > MAX_ROLES and len(series) > 1
    slips = {slip: name for name, slip in near_duplicates(names)}
    proposed = []
    for name, stem in zip(names, stems, strict=True):
        if numbered and series[caseless(stem)] > 1:
            proposed.append((stem, "one of a numbered series"))
        else:
            proposed.append((slips[name], "spelled alike") if name in slips else (name, ""))
    return proposed


def _draft_labels(corpus: Corpus, layout: Layout) -> pd.DataFrame:
    """Proposes a spelling for each label. The layout's label map overrules the proposals."""
    rows = []
    for group, cells in corpus.labels.items():
        counts = dict(count_labels(cells).most_common())
        given = {name_key(old): new for old, new in layout.label_map_of(group).items()}
        merges = _likely_merges(list(counts))
        for label, count in counts.items():
            new, why = merges.get(label, (label, ""))
            if name_key(label) in given:
                new, why = given[name_key(label)], "your map"
            rows.append((label, new, group, count, why))
    return pd.DataFrame(rows, columns=["from", "to", "column", "rows", "why"])


def _likely_merges(labels: list[str]) -> dict[str, tuple[str, str]]:
    """Maps each label that seems to be another to that one and a reason. Put common ones first."""
    merges: dict[str, tuple[str, str]] = {}
    for label, slip in near_duplicates(labels):
        merges[slip] = merges.get(label, (label,))[0], "spelled alike"
    full: dict[str, set[str]] = {}  # `8` and `press for accuracy` -> `8 - press for accuracy`
    for label in labels:
        if label not in merges and (parts := _TWO_NAMES.fullmatch(name_key(label))):
            for part in parts.groups():
                full.setdefault(part, set()).add(label)
    for label in labels:
        kept = merges.get(label, (label,))[0]
        if len(found := full.get(name_key(kept), ())) == 1:
            merges[label] = min(found), "part of that label's name"
    return merges
