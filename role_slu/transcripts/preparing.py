"""Prepares tables for training: runs the checks that only training needs, and gives its notes."""

from dataclasses import replace

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import note, plural, warn
from role_slu.transcripts.cells import count_labels, listing
from role_slu.transcripts.checks import doubtful_labels, doubtful_speakers
from role_slu.transcripts.checks.repeated_rows import many_repeats, overlap
from role_slu.transcripts.checks.wrong_columns import require_named_columns
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.features import check_numbers, require_features
from role_slu.transcripts.names import header_key, name_key, near_duplicates
from role_slu.transcripts.origin import NAME_COLUMN, ORIGINAL, options_of
from role_slu.transcripts.partition import hold_out
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.to_corpus import parse, reading_notes
from role_slu.transcripts.words import count_cut, cut_note

NAMED = 3  # A note names up to this many rows.


def prepare(
    train_frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout, seed: int
) -> tuple[Corpus, Corpus, Schema]:
    """Checks the tables as training does, and holds out a validation set if none is given.

    Notes on how the tables were read are printed.

    Args:
        train_frame: The training table.
        valid_frame: The validation table. If it is `None`, about an eighth of the training table's
            labelled rows is held out, in whole dialogues where there are enough.
        layout: The options that say how to read the tables.
        seed: Decides which dialogues are held out.

    Returns:
        The training corpus, the validation corpus, and the schema of their roles and labels.

    Raises:
        InputError: If a table can't be read, or something in it would stop training.

    Examples:
        >>> from role_slu.transcripts import Layout, prepare
        >>> train, valid, schema = prepare(table, None, Layout(), seed=0)
        >>> len(train) + len(valid) == len(table)
        True
        >>> schema.roles
        ('guide', 'tourist')
    """
    train, valid, schema = checked(train_frame, valid_frame, layout)
    if valid is None:
        train, valid, (how_many, *warnings) = held_out(train, schema, seed)
        note(how_many)
        for warning in warnings:
            warn(warning)
    return train, valid, schema


def held_out(corpus: Corpus, schema: Schema, seed: int) -> tuple[Corpus, Corpus, list[str]]:
    """Splits off a validation set. The first message gives its size, and the rest are warnings."""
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
    """Parses both tables, each by its own options, and stops if they can't be trained on."""
    if isinstance(train_frame, pd.DataFrame):  # `parse` explains what is wrong with anything else.
        require_features(train_frame, layout)
        require_named_columns(train_frame, layout, Layout())
    train = with_reading_notes(parse(train_frame, layout, need_labels=True), train_frame, layout)
    schema = Schema.learn(train, layout)
    stops = training_stops(train_frame, train, schema, layout)
    valid = None
    if valid_frame is not None and not stops:
        own = layout.adjusted(options_of(valid_frame))
        valid = with_reading_notes(parse(valid_frame, own, need_labels=True), valid_frame, own)
        require_features(valid_frame, own)
        check_numbers(valid, schema.features)
        stops = training_stops(valid_frame, valid, schema, own, train)
    if stops:
        raise InputError("\n".join(stops))
    for message in training_notes(train, valid, schema):
        note(message)
    warnings = training_warnings(train, valid, schema, layout)
    for message in warnings + _lost_maps(train_frame, layout):
        warn(message)
    return train, valid, schema


def with_reading_notes(corpus: Corpus, frame: pd.DataFrame, layout: Layout) -> Corpus:
    """Returns the corpus of a table, with notes on what was assumed about its columns."""
    return replace(corpus, notes=(*reading_notes(frame, layout), *corpus.notes))


def training_stops(
    frame: pd.DataFrame, corpus: Corpus, schema: Schema, layout: Layout, train: Corpus | None = None
) -> list[str]:
    """Returns why a table can't be trained on or, if `train` is given, validated on."""
    schema.speaker_ids(corpus)  # This reports an unknown role with its line.
    found = [
        many_repeats(frame, corpus, layout),
        *(doubtful_labels.joined_labels(frame, corpus, group, layout) for group in corpus.labels),
        *(doubtful_labels.minus_one(corpus, group, layout) for group in corpus.labels),
        doubtful_labels.scattered_blanks(frame, corpus, schema, layout),
        doubtful_speakers.nobody_mapped(corpus, layout),
    ]
    if train:
        found.append(overlap(train, corpus, layout))
    else:
        found.append(doubtful_speakers.only_in_unlabelled_rows(corpus, schema, layout))
    if not corpus.learnable.any():
        found.append(
            f"No labelled row of the {'training' if train is None else 'validation'} data has any "
            f"text in {layout.text_column!r}. Name the column that holds what was said with --text."
        )
    return [message for message in found if message]


def training_notes(train: Corpus, valid: Corpus | None, schema: Schema) -> list[str]:
    """Tells the user how the tables were understood."""
    notes = [*train.notes, *(valid.notes if valid else ())]
    if schema.people:
        notes.append(
            f"Treating the {len(set(train.speaker) - {''}):,} speakers as people, not roles: the "
            'model tells "same speaker" from "someone else", and accepts new names. To use roles, '
            "map names to them with --role-map, or use --speakers roles."
        )
    if optional := [group.name for group in schema.groups if group.optional]:
        notes.append(
            f"Each row has labels in only one of {listing(optional)}, whoever speaks, so the model "
            "learns which column applies."
        )
    if empty := (~train.has_text).sum():
        notes.append(
            f"There is no text on {plural(empty, 'row')}. Such a row is used only as history, and "
            "as a next action to predict."
        )
    return list(dict.fromkeys(notes))


def training_warnings(
    train: Corpus, valid: Corpus | None, schema: Schema, layout: Layout
) -> list[str]:
    """Warns of what training leaves out, and of what may make the model wrong."""
    warnings = [
        f"The roles {one!r} and {other!r} are spelled alike. To merge them, use --role-map."
        for one, other in near_duplicates([] if schema.people else list(schema.roles))
    ]
    warnings += doubtful_speakers.anyone_notes(train, layout) + _stray_notes(train, schema)
    warnings += doubtful_labels.blank_notes(train, schema, layout) + _map_notes(schema, layout)
    warnings += doubtful_labels.tier_advice(train)
    if cut := count_cut(train):
        warnings.append(cut_note(cut))
    if valid is not None:
        warnings += _stray_notes(valid, schema)
        warnings += [
            f"Only the validation data has {listing(unseen)} in {group!r}, so the model can't "
            "learn those labels. Add examples of them to the training data."
            for group, unseen in schema.unseen(valid).items()
            if unseen
        ]
    return list(dict.fromkeys(warnings))


def _stray_notes(corpus: Corpus, schema: Schema) -> list[str]:
    """Names the rows that have a label in a column that their role doesn't use."""
    return [
        f"{group!r} is other roles' column, so its labels on {plural(len(rows), 'row')} of "
        f"{listing(dict.fromkeys(corpus.speaker[rows]))} are taken for slips and not used: "
        f"{'; '.join(map(corpus.where, rows[:NAMED]))}"
        f"{'. `check --json` lists them all' if len(rows) > NAMED else ''}."
        for group, rows in schema.strays(corpus).items()
        if len(rows)
    ]


def _lost_maps(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Warns of a map that is gone, although the column that it left shows that it was applied."""
    return [
        f"This table's cells were changed by a {option}, which was lost when the table was merged "
        f"or saved. For the model to apply it to later files, give the {option} again."
        for option, column in (("role_map", NAME_COLUMN), ("label_map", ORIGINAL))
        if not getattr(layout, option) and any(str(name).startswith(column) for name in frame)
    ]


def _map_notes(schema: Schema, layout: Layout) -> list[str]:
    """Warns of entries in the label map that do nothing, since their column is mistyped."""
    labels = set(map(name_key, schema.labels))
    columns = set(map(header_key, (*layout.labels, *layout.labels_from)))
    idle = []
    for entry, new in layout.label_map.items():
        column, _, old = entry.partition(":")
        if name_key(old) in labels - {name_key(new)} and header_key(column) not in columns:
            idle.append(entry)
    reason = f"the label columns are {listing(layout.labels)}"
    return [f"In the label map, {listing(idle, 5)} changes nothing: {reason}."] if idle else []
