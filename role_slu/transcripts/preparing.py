"""From tables to checked training and validation data."""

from dataclasses import replace

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.doubtful_labels import (
    blank_notes,
    joined_labels,
    minus_one,
    scattered_blanks,
    tier_advice,
)
from role_slu.transcripts.checks.doubtful_speakers import (
    anyone_notes,
    nobody_mapped,
    only_in_uncoded_rows,
)
from role_slu.transcripts.checks.repeated_rows import many_repeats, overlap
from role_slu.transcripts.checks.wrong_columns import require_named_columns
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.features import check_numbers, require_features
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import header_key, name_key, near_duplicates
from role_slu.transcripts.origin import NAME_COLUMN, ORIGINAL, options_of
from role_slu.transcripts.parsing.labels import writes_false
from role_slu.transcripts.partition import hold_out
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.to_corpus import parse, reading_notes
from role_slu.transcripts.words import count_cut, cut_note

NAMED = 3  # rows, in a note


def prepare(
    train_frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout, seed: int
) -> tuple[Corpus, Corpus, Schema]:
    """Run the checks, print notes, and hold out validation data where none is given."""
    train, valid, schema = checked(train_frame, valid_frame, layout)
    if valid is None:
        train, valid, notes = held_out(train, schema, seed)
        console.note(notes[0])
        for warning in notes[1:]:
            console.warn(warning)
    return train, valid, schema


def held_out(corpus: Corpus, schema: Schema, seed: int) -> tuple[Corpus, Corpus, list[str]]:
    """Training rows, validation rows, and notes on how many and on labels that only they have."""
    rows, description = hold_out(corpus, seed)
    train, valid = corpus.take(~rows), corpus.take(rows)
    notes = [f"Validating on {len(valid):,} of {len(corpus):,} rows: {description}."]
    for group in schema.groups:
        learned, held = (count_labels(part.labels[group.name]) for part in (train, valid))
        if only := [label for label in group.labels if held[label] and not learned[label]]:
            notes.append(
                f"Only the held-out rows have {listing(only)} in {group.name!r}, so the model "
                "can't learn those labels. Label more examples of them."
            )
    return train, valid, notes


def checked(
    train_frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout
) -> tuple[Corpus, Corpus | None, Schema]:
    """Both tables as corpora, unless something stops training. Each is read by its own options."""

    def parsed(frame: pd.DataFrame, own: Layout) -> Corpus:
        corpus = parse(frame, own, need_labels=True)
        return replace(corpus, notes=(*reading_notes(frame, own), *corpus.notes))

    if isinstance(train_frame, pd.DataFrame):  # of anything else, `parse` explains
        require_features(train_frame, layout)
        require_named_columns(train_frame, layout, Layout())
    train, valid = parsed(train_frame, layout), None
    schema = Schema.learn(train, layout)
    found = training_stops(train_frame, train, schema, layout)
    if valid_frame is not None and not found:
        own = layout.adjusted(options_of(valid_frame))
        valid = parsed(valid_frame, own)
        require_features(valid_frame, own)
        check_numbers(valid, schema.features)
        found = training_stops(valid_frame, valid, schema, own, train)
    if found:
        raise InputError("\n".join(found))
    for note in training_notes(train, valid, schema):
        console.note(note)
    warnings = training_warnings(train, valid, schema, layout) + _lost_maps(train_frame, layout)
    for warning in warnings:
        console.warn(warning)
    return train, valid, schema


def training_stops(
    frame: pd.DataFrame, corpus: Corpus, schema: Schema, layout: Layout, train: Corpus | None = None
) -> list[str]:
    """Why this table can't be trained on or, beside the corpus `train`, validated on."""
    schema.speaker_ids(corpus)  # an unknown role is reported with its line
    found = [
        many_repeats(frame, corpus, layout),
        *(joined_labels(frame, corpus, group, layout) for group in corpus.labels),
        *(minus_one(corpus, group, layout) for group in corpus.labels),
        None if writes_false(frame, layout) else scattered_blanks(corpus, schema, layout),
        nobody_mapped(corpus, layout),
        overlap(train, corpus, layout) if train else only_in_uncoded_rows(corpus, schema, layout),
    ]
    if not corpus.learnable.any():
        found.append(
            f"No labelled row of the {'training' if train is None else 'validation'} data has any "
            f"text in {layout.text_column!r}. Name the column that holds what was said with --text."
        )
    return [message for message in found if message]


def training_notes(train: Corpus, valid: Corpus | None, schema: Schema) -> list[str]:
    """How the tables were understood."""
    notes = [*train.notes, *(valid.notes if valid else ())]
    if schema.people:
        notes.append(
            f"Treating the {len(set(train.speaker) - {''}):,} speakers as people, not roles: the "
            'model tells "same speaker" from "someone else", and accepts new names. To use roles, '
            "map names to them with --role-map, or use --speakers roles."
        )
    if optional := [group.name for group in schema.groups if group.optional]:
        notes.append(
            f"Rows fill only one of {listing(optional)}, and no role says which, so the model "
            "learns which applies."
        )
    if empty := int((train.text == "").sum()):
        notes.append(f"{empty:,} row(s) have no text: they are context and next actions only.")
    return list(dict.fromkeys(notes))


def training_warnings(
    train: Corpus, valid: Corpus | None, schema: Schema, layout: Layout
) -> list[str]:
    """What training leaves out, and what may make the model wrong."""
    warnings = [
        f"The roles {one!r} and {other!r} are spelled alike. If they are one, use --role-map."
        for one, other in near_duplicates([] if schema.people else list(schema.roles))
    ]
    warnings += anyone_notes(train, layout) + stray_notes(train, schema)
    warnings += blank_notes(train, schema, layout) + _map_notes(schema, layout)
    warnings += tier_advice(train)
    if cut := count_cut(train):
        warnings.append(cut_note(cut))
    if valid is not None:
        warnings += stray_notes(valid, schema)
        warnings += [
            f"Validation labels in {group!r} that training lacks: {listing(unseen)}."
            for group, unseen in schema.unseen(valid).items()
            if unseen
        ]
    return list(dict.fromkeys(warnings))


def stray_notes(corpus: Corpus, schema: Schema) -> list[str]:
    """Names the rows that have a label in a column that their role doesn't use."""
    return [
        f"{len(rows):,} row(s) of {listing(dict.fromkeys(corpus.speaker[rows]))} have a label in "
        f"{group!r}, which is other roles' column, so those labels are left out: "
        f"{'; '.join(map(corpus.where, rows[:NAMED]))}"
        f"{'. `check --json` lists them all' if len(rows) > NAMED else ''}."
        for group, rows in schema.strays(corpus).items()
        if len(rows)
    ]


def _lost_maps(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """A map that `read_transcripts` applied leaves a column behind, by which it is missed."""
    return [
        f"This table's cells were changed by a {option}, which was lost when the table was merged "
        f"or saved. For the model to apply it to later files, give the {option} again."
        for option, column in (("role_map", NAME_COLUMN), ("label_map", ORIGINAL))
        if not getattr(layout, option) and any(str(name).startswith(column) for name in frame)
    ]


def _map_notes(schema: Schema, layout: Layout) -> list[str]:
    """An entry for one column does nothing if the column's name is mistyped."""
    labels = set(map(name_key, schema.labels))
    columns = set(map(header_key, (*layout.labels, *layout.labels_from)))
    entries = ((*entry.partition(":")[::2], new) for entry, new in layout.label_map.items())
    idle = [
        f"{column}:{old}"
        for column, old, new in entries
        if name_key(old) in labels - {name_key(new)} and header_key(column) not in columns
    ]
    advice = f"the label columns are {listing(layout.labels)}"
    return [f"In the label map, {listing(idle, 5)} changes nothing: {advice}."] if idle else []
