"""Turns a DataFrame into a `Corpus`, by running the steps of `parsing/` and the `checks/`."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks import wrong_columns
from role_slu.transcripts.checks.doubtful_speakers import with_blanks_noted
from role_slu.transcripts.checks.repeated_rows import outvoted_labels
from role_slu.transcripts.checks.wrong_ids import joined_tables, misplaced_rows
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.origin import NAME_COLUMN, Locator, name_of, options_of
from role_slu.transcripts.parsing import speakers
from role_slu.transcripts.parsing.annotators import merge_annotators
from role_slu.transcripts.parsing.columns import read_column, read_features, with_usual_names
from role_slu.transcripts.parsing.dialogues import dialogue_keys, id_columns, sorted_by_option
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.recut import one_copy_each
from role_slu.transcripts.review_answers import with_answers, workbook_rows


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a long table, as `read_chunks` yields them.

    The ids and the order of the whole table have been checked already.

    Attributes:
        frame: The rows.
        going_on: For each row, whether its dialogue goes on in a later chunk. `None` means that
            any dialogue may.
        total_rows: The number of rows in the whole table.
        place: For each row, a number that rises in spoken order, or -1 if the row is left out.
    """

    frame: pd.DataFrame
    going_on: np.ndarray | None = None
    total_rows: int | None = None
    place: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.frame)


@dataclass(frozen=True)
class Parsed:
    """A chunk of a table, with its utterances. Across chunks, `corpus.key` names a dialogue.

    Attributes:
        frame: The rows, in the file's order.
        corpus: Their utterances, which `corpus.per_row` lays out as the frame's rows.
        going_on: For each utterance, whether its dialogue may go on in a later chunk.
        layout: The options that the rows were read with.
    """

    frame: pd.DataFrame
    corpus: Corpus
    going_on: np.ndarray
    layout: Layout


def parse(
    frame: pd.DataFrame, layout: Layout, need_labels: bool, read_labels: bool = True
) -> Corpus:
    """Checks a table, and returns its utterances in spoken order.

    Args:
        frame: The table, with one utterance in each row.
        layout: The options that say how to read it.
        need_labels: Whether the label columns must exist and hold at least one label.
        read_labels: Whether to read the label columns. If not, every utterance is unlabelled.

    Returns:
        The utterances, with their dialogues, speakers, texts and labels.

    Raises:
        InputError: If a column is missing, a cell can't be read, or the table can be understood in
            two ways. The message names the option that settles it.

    Examples:
        >>> import pandas as pd
        >>> from role_slu.transcripts import Layout, parse
        >>> frame = pd.DataFrame(
        ...     {"who": ["Ann", "Bob"], "text": ["Hi! Ready?", "Yes."], "act": ["greet;ask", ""]}
        ... )
        >>> corpus = parse(frame, Layout(speaker="who", labels="act"), need_labels=True)
        >>> corpus.labels["act"].tolist()
        [('ask', 'greet'), None]
    """
    corpus = parse_chunk(frame, layout, read_labels, {})
    if need_labels:
        wrong_columns.require_labels(frame, corpus, layout)
    return corpus


def parse_chunk(
    chunk: Chunk | pd.DataFrame, layout: Layout, read_labels: bool, before: speakers.Before
) -> Corpus:
    """Parses a piece of a table, which may go on with the dialogues that came `before`."""
    corpus, stops = examined(chunk, layout, read_labels, before)
    if stops:
        raise AmbiguityError(stops[0])
    return corpus


def examined(
    table: Chunk | pd.DataFrame,
    layout: Layout,
    read_labels: bool = True,
    before: speakers.Before | None = None,
) -> tuple[Corpus, list[str]]:
    """Returns the corpus, and the reasons to stop that the checks found.

    A `Chunk` is not checked again, since that was done for its whole table.
    """
    chunk = table if isinstance(table, Chunk) else Chunk(table)
    before = before or {}
    if not isinstance(frame := chunk.frame, pd.DataFrame):
        raise InputError(
            f"Expected a pandas DataFrame, not {type(frame).__name__}. "
            "Open files with role_slu.read_transcripts."
        )
    options_of(frame)  # This refuses a table whose rows were read with different options.
    stated, layout = layout, with_usual_names(frame, layout)
    wrong_columns.require_talk_columns(frame, layout)

    to_join = workbook_rows(frame, layout)
    rows = _rows(frame, frame if read_labels else frame.iloc[:, :0], layout, to_join)
    corpus = rows.select(~to_join) if to_join.any() else rows
    corpus = _without_prompts(corpus, chunk, layout, before)
    stops: list[str | None] = []
    if len(corpus):
        corpus = with_blanks_noted(corpus, layout, judged=chunk.place is None)
        if layout.blank_speakers == "same":
            corpus = speakers.fill_blanks(corpus, before)
        if table is frame:
            stops.append(outvoted_labels(frame, corpus, layout))
        as_named, ordered = _in_spoken_order(merge_annotators(corpus, frame, layout), chunk, layout)
        corpus = speakers.with_roles(as_named, layout, before)
        if (names := read_column(frame, NAME_COLUMN, layout)) is not None:
            names = names[corpus.row]
            corpus = replace(corpus, name=np.where(names == "", corpus.name, names))
        if table is frame:
            stops.append(joined_tables(chunk.frame[~to_join] if to_join.any() else frame, layout))
            # A misread also looks like wrong ids, so only the first of the two is reported.
            guessed = layout.speaker != stated.speaker
            misread = None if before else wrong_columns.misread(frame, corpus, layout, guessed)
            stops.append(misread or misplaced_rows(frame, as_named, ordered, layout, not before))
    if to_join.any():
        corpus = with_answers(corpus, rows.take(to_join), frame, layout, read_labels)
    if read_labels and chunk.total_rows in (None, len(chunk)):  # Only a whole table shows copies.
        corpus = one_copy_each(corpus, layout)
    return corpus, [message for message in stops if message]


def reading_notes(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Tells the user what was assumed about the columns that they didn't name."""
    usual = with_usual_names(frame, layout)
    notes = [
        f"Taking the column {getattr(usual, option)!r} for the {option}. If that is wrong, use "
        f"--{option}."
        for option in ("speaker", "text")
        if getattr(usual, option) != getattr(layout, option)
    ]
    if not id_columns(frame, usual):
        notes.append(
            f"{name_of(frame)} has no column {listing(layout.dialogue_columns)}, so each file is "
            "one dialogue. If a column has dialogue ids, name it with --dialogue."
        )
    return notes


def _rows(frame: pd.DataFrame, source: pd.DataFrame, layout: Layout, skip: np.ndarray) -> Corpus:
    """Makes each row an utterance, with its labels from `source` unless `skip` marks the row."""
    groups = {group: read_group(source, group, layout, skip) for group in layout.labels}
    keys = dialogue_keys(frame, layout)
    corpus = Corpus(
        keys.codes.astype(np.int64),
        *speakers.read_talk(frame, layout),
        labels={group: cells for group, (cells, _) in groups.items()},
        key=keys.categories.to_numpy(object)[keys.codes],
        features=read_features(frame, layout),
        locate=Locator(frame),
        notes=tuple(note for _, notes in groups.values() for note in notes),
    )
    index = read_column(frame, "utter_index", layout)
    return corpus if index is None else replace(corpus, utter_index=index)


def _without_prompts(
    corpus: Corpus, chunk: Chunk, layout: Layout, before: speakers.Before
) -> Corpus:
    if chunk.place is None:
        prompts = speakers.system_prompts(corpus, layout, before)
    else:
        prompts = chunk.place[corpus.row] < 0
    if not prompts.any():
        return corpus
    return corpus.select(~prompts).with_note(
        f"Left out {plural(prompts.sum(), 'opening system prompt')}, which nobody says. To treat "
        "a prompt as a turn, give its speaker a role with --role-map."
    )


def _in_spoken_order(corpus: Corpus, chunk: Chunk, layout: Layout) -> tuple[Corpus, np.ndarray]:
    """Returns the utterances in spoken order, and whether --order sorted each one's dialogue."""
    if chunk.place is None:
        return sorted_by_option(corpus, chunk.frame, layout)
    if (np.diff(place := chunk.place[corpus.row]) < 0).any():
        corpus = corpus.select(np.argsort(place, kind="stable"))
    return corpus, np.zeros(len(corpus), bool)
