"""From tables to checked training and validation data."""

from dataclasses import replace

import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing import console
from role_slu.transcripts.checks.blanks import blank_notes
from role_slu.transcripts.checks.training import overlap, problems
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import header_key, name_key
from role_slu.transcripts.parsing.cells import listing
from role_slu.transcripts.parsing.columns import require_named_columns
from role_slu.transcripts.parsing.dialogue_ids import dialogue_notes
from role_slu.transcripts.parsing.speakers import anyone_notes
from role_slu.transcripts.parsing.spellings import near_duplicates
from role_slu.transcripts.parsing.table import parse
from role_slu.transcripts.partition import hold_out
from role_slu.transcripts.read.origin import options_of
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.words import MAX_WORDS, count_cut

NAMED = 3  # rows, in a note


def prepare(
    train_frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout, seed: int
) -> tuple[Corpus, Corpus, Schema]:
    """Run the checks, print notes, and hold out validation data where none is given."""
    train, valid, schema = checked(train_frame, valid_frame, layout)
    if valid is None:
        held, description = hold_out(train, seed)
        console.note(f"Validating on {held.sum():,} of {len(train):,} rows: {description}.")
        train, valid = train.take(~held), train.take(held)
        for note in hold_out_notes(train, valid, schema):
            console.note(note)
    return train, valid, schema


def hold_out_notes(train: Corpus, valid: Corpus, schema: Schema) -> list[str]:
    """Names the labels that only the held-out rows have, which the model can't learn."""
    notes = []
    for group in schema.groups:
        learned, held = (count_labels(corpus.labels[group.name]) for corpus in (train, valid))
        if only := [label for label in group.labels if held[label] and not learned[label]]:
            notes.append(
                f"Only the held-out rows have {listing(only)} in {group.name!r}, so the model "
                "can't learn those labels. Label more examples of them."
            )
    return notes


def checked(
    train_frame: pd.DataFrame, valid_frame: pd.DataFrame | None, layout: Layout
) -> tuple[Corpus, Corpus | None, Schema]:
    train = parse_for_training(train_frame, layout)
    schema = Schema.learn(train, layout)
    valid = parse_for_validation(valid_frame, layout)
    if found := training_problems(train, valid, schema, layout):
        raise InputError("\n".join(found))
    for note in training_notes(train, valid, schema, layout):
        console.note(note)
    return train, valid, schema


def parse_for_training(frame: pd.DataFrame, layout: Layout, need_labels: bool = True) -> Corpus:
    """Like `parse`, but a column that the user named must exist."""
    if isinstance(frame, pd.DataFrame):
        require_named_columns(frame, layout, Layout())
    corpus = parse(frame, layout, need_labels)
    return replace(corpus, notes=(*dialogue_notes(frame, layout), *corpus.notes))


def parse_for_validation(frame: pd.DataFrame | None, layout: Layout) -> Corpus | None:
    if frame is None:
        return None
    layout = layout.adjusted(options_of(frame))
    corpus = parse(frame, layout, need_labels=True)
    return replace(corpus, notes=(*dialogue_notes(frame, layout), *corpus.notes))


def training_problems(
    train: Corpus, valid: Corpus | None, schema: Schema, layout: Layout
) -> list[str]:
    found = problems(train, schema, layout)
    for name, corpus in (("training", train), ("validation", valid)):
        if corpus is not None and not (corpus.labelled & (corpus.text != "")).any():
            found.append(
                f"No labelled row of the {name} data has any text in {layout.text_column!r}. "
                "Name the column that holds what was said with --text."
            )
    if valid is not None:
        schema.speaker_ids(valid)
        found = found or problems(valid, schema, layout)
        found.extend(filter(None, [overlap(train, valid, layout)]))
    return found


def training_notes(
    train: Corpus, valid: Corpus | None, schema: Schema, layout: Layout
) -> list[str]:
    notes = list(train.notes)
    if schema.people:
        notes.append(
            f"Treating the {len(set(train.speaker) - {''}):,} speakers as people, not roles: the "
            'model tells "same speaker" from "someone else", and accepts new names. To use roles, '
            "map names to them with --role-map, or use --speakers roles."
        )
    notes += [
        f"The roles {one!r} and {other!r} are spelled alike. If they are one, use --role-map."
        for one, other in near_duplicates([] if schema.people else list(schema.roles))
    ]
    notes += anyone_notes(train, layout) + stray_notes(train, schema)
    notes += blank_notes(train, schema, layout) + _map_notes(schema, layout)
    if optional := [group.name for group in schema.groups if group.optional]:
        notes.append(
            f"Rows fill only one of {listing(optional)}, and no role says which, so the model "
            "learns which applies."
        )
    if empty := int((train.text == "").sum()):
        notes.append(f"{empty:,} row(s) have no text: they are context and next actions only.")
    if cut := count_cut(train):
        notes.append(f"{cut:,} utterance(s) are cut to their first {MAX_WORDS} words.")
    if valid is not None:
        notes += [*valid.notes, *stray_notes(valid, schema)]
        notes += [
            f"Validation labels in {group!r} that training lacks: {listing(unseen)}."
            for group, unseen in schema.unseen(valid).items()
            if unseen
        ]
    return list(dict.fromkeys(notes))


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


def _map_notes(schema: Schema, layout: Layout) -> list[str]:
    """An entry for one column does nothing if the column's name is mistyped."""
    labels = {name_key(label) for group in schema.groups for label in group.labels}
    columns = set(map(header_key, (*layout.labels, *layout.labels_from)))
    entries = ((*entry.partition(":")[::2], new) for entry, new in layout.label_map.items())
    idle = [
        f"{column}:{old}"
        for column, old, new in entries
        if name_key(old) in labels - {name_key(new)} and header_key(column) not in columns
    ]
    advice = f"the label columns are {listing(layout.labels)}"
    return [f"In the label map, {listing(idle, 5)} changes nothing: {advice}."] if idle else []
