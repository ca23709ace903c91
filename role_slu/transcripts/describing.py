"""What a table holds and what is wrong with it, as plain data."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.checks import repeated_rows, shared_dialogues
from role_slu.transcripts.columns import read_column
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import Group, count_labels
from role_slu.transcripts.layout import Layout, fold
from role_slu.transcripts.limits import MAX_WORDS, count_cut, count_words
from role_slu.transcripts.partition import fingerprints
from role_slu.transcripts.preparing import (
    parse_for_training,
    parse_for_validation,
    training_notes,
    training_problems,
)
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.spellings import near_duplicates

RARE = 10  # a label with fewer examples is hard to learn


def describe(
    frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout
) -> dict[str, Any]:
    """Everything that `role-slu check` reports. `problems` are what would stop training."""
    corpus = parse_for_training(frame, layout)
    schema = Schema.learn(corpus, layout)
    valid = parse_for_validation(valid_frame, layout)
    words = count_words(corpus.text)
    report: dict[str, Any] = {
        "rows": len(frame),
        "utterances": len(corpus),
        "dialogues": len(np.unique(corpus.dialogue)),
        "speakers_are": "people" if schema.people else "roles",
        "roles": list(schema.roles),
        "speakers": dict(Counter(corpus.speaker).most_common()),
        "groups": {group.name: _group(group, corpus, schema) for group in schema.groups},
        "unlabelled_rows": int((~corpus.labelled).sum()),
        "empty_rows": int((corpus.text == "").sum()),
        "repeated_rows": int(repeated_rows(corpus).sum()),
        "dialogue_length": _spread(np.bincount(corpus.dialogue)),
        "words": _spread(words) | {"limit": MAX_WORDS, "cut": count_cut(corpus)},
        "overlap": _overlap(frame, corpus, layout),
        "validation": None,
        "notes": training_notes(corpus, valid, schema, layout),
        "problems": training_problems(corpus, valid, schema, layout),
    }
    if valid is not None:
        report["validation"] = {
            "utterances": len(valid),
            "dialogues": len(np.unique(valid.dialogue)),
            "dialogues_in_training": len(shared_dialogues(corpus, valid)),
            "unseen_labels": {name: dict(n) for name, n in schema.unseen(valid).items() if n},
        }
    return report


def _group(group: Group, corpus: Corpus, schema: Schema) -> dict[str, Any]:
    cells = corpus.labels[group.name]
    counts = dict(sorted(count_labels(cells).items(), key=lambda pair: (-pair[1], fold(pair[0]))))
    return {
        "kind": group.kind,
        "roles": [role for role, used in zip(schema.roles, group.used_by, strict=True) if used],
        "optional": group.optional,
        "labelled_rows": sum(cell is not None for cell in cells),
        "counts": counts,
        "rare": [label for label, count in counts.items() if count < RARE],
        "near_duplicates": near_duplicates(list(counts)),
    }


def _spread(values: np.ndarray) -> dict[str, int]:
    median, high = np.percentile(values, [50, 99], method="nearest").tolist()
    return {"median": median, "99th_percentile": high, "longest": int(values.max())}


def _overlap(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> list[dict[str, Any]]:
    """How many dialogues each pair of files shares."""
    files = read_column(frame, FILE_COLUMN, layout)
    if files is None:
        return []
    _, first = np.unique(corpus.dialogue, return_index=True)
    holders: dict[str, dict[str, None]] = {}
    for content, file in zip(fingerprints(corpus).values(), files[corpus.row[first]], strict=True):
        holders.setdefault(content, {})[file] = None
    # Each copy is paired with the first, so that the list grows no faster than the files.
    pairs = Counter((first, other) for first, *others in holders.values() for other in others)
    return [{"files": list(pair), "dialogues": count} for pair, count in pairs.most_common()]
