"""The first workbook to label, for which there is no model yet."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_index import id_headers
from role_slu.analysis.review import workbook
from role_slu.analysis.review.workbook import Labels, Review
from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing.console import note, warn
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts import Corpus, parse
from role_slu.transcripts.cells import listing
from role_slu.transcripts.codebook import Codebook, fine_entries, read_codebook
from role_slu.transcripts.names import name_key
from role_slu.transcripts.origin import options_of
from role_slu.transcripts.parsing.columns import has_column, with_usual_names
from role_slu.transcripts.parsing.dialogues import PIECE
from role_slu.transcripts.recut import one_copy_each
from role_slu.transcripts.review_columns import CODE, PLACE, RUN, SHEET, STATUS, TASK
from role_slu.transcripts.words import count_words
from role_slu.turns.cutting import by_sentences

MOST_ROWS = 100_000
LONG_WORDS = 25  # a row with more is probably a whole turn
MANY_LONG = 0.2  # if more of the rows than this are long, the user is advised to split them


def sheet(
    frame: pd.DataFrame,
    codebook: str | Path | pd.DataFrame,
    dialogues: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Review:
    """Prepares whole dialogues for an annotator to label, before there is any model.

    Args:
        frame: The transcripts, from `read_transcripts`. Any labels that they have are not shown.
        codebook: The labels to choose from: a file or a DataFrame with the columns `label` and
            `definition`, and optionally `parent`, `role` and `column`. A dict that maps each label
            to its definition works too.
        dialogues: How many dialogues to draw at random. By default, all are taken. Drawn dialogues
            come in random order, so the annotator may stop after any of them.
        seed: The seed of that draw. Another seed draws other dialogues.
        **options: Any table options, such as `speaker` or `role_map`. They replace those that the
            table was read with.

    Returns:
        The rows to label. Call `save` on it to write the workbook, in which each row has a
        drop-down list of the labels for its speaker.

    Raises:
        InputError: If the table or the codebook can't be read, if the codebook names a role that
            no speaker has, or if there would be more than 100,000 rows.

    Examples:
        >>> import role_slu
        >>> codebook = {"ask": "Asks for information.", "tell": "Gives information."}
        >>> rows = role_slu.sheet(table, codebook, dialogues=3)
        >>> rows.table["dialogue_id"].nunique()
        3
        >>> rows.save("first.xlsx").name
        'first.xlsx'
    """
    entries = read_codebook(codebook)
    layout = merged(Layout(), options_of(frame), options)
    corpus = one_copy_each(parse(frame, layout, need_labels=False, read_labels=False), layout)
    layout = with_usual_names(frame, layout)
    spoken = list(corpus.by_dialogue().values())
    workbook.check_number("--seed", seed, 0, workbook.MOST_SEED)
    if dialogues is not None:
        workbook.check_number("--dialogues", dialogues, 1, len(spoken))
        order = np.random.default_rng(seed).permutation(len(spoken))
        spoken = [spoken[number] for number in order[:dialogues]]
    rows = np.concatenate(spoken)
    if len(rows) > MOST_ROWS:
        raise InputError(
            f"The workbook would have {len(rows):,} rows to label, and the limit is {MOST_ROWS:,}. "
            "Draw fewer dialogues with --dialogues N. About 1,000 rows suffice for a first model."
        )
    choices = _drop_downs(entries, corpus.speaker, rows, layout)
    if set(choices) != set(layout.labels):
        columns = " ".join(f"--labels {quoted(column)}" for column in choices)
        note(f"Once the workbook is labelled, train on it with {columns}.")
    _advise_split(frame, corpus.take(rows))
    asked = [any(own) for own in zip(*choices.values(), strict=True)]
    shown = {
        RUN: np.repeat(np.arange(len(spoken)) + 1, list(map(len, spoken))),
        "key": corpus.key[rows],
        "speaker": corpus.name[rows],
        "text": corpus.text[rows],
        TASK: np.where(asked, CODE, ""),
        PLACE: np.concatenate([np.arange(len(own)) + 1 for own in spoken]),
        STATUS: SHEET,
    }
    headers = id_headers(frame, layout)
    table = workbook.sheet_table(pd.DataFrame(shown), dict.fromkeys(choices, ""), headers, layout)
    return Review(table, choices, entries, layout, several_labels=True)


def _drop_downs(
    codebook: Codebook, speakers: np.ndarray, rows: np.ndarray, layout: Layout
) -> dict[str, list[Labels]]:
    """Returns the labels that each of these rows is offered, in each label column."""
    names = list(dict.fromkeys(speakers))
    entries = fine_entries(codebook)
    roles = dict.fromkeys(entry["role"] for entry in entries if entry["role"])
    if absent := [role for role in roles if name_key(role) not in map(name_key, names)]:
        raise InputError(
            f"The codebook has labels for {listing(absent)}, but the table's speakers are "
            f"{listing(names)}. Give each speaker a role with --role-map NAME=ROLE."
        )
    columns = defaultdict(list)
    for entry in entries:
        columns[entry["column"] or layout.labels[0]].append(entry)
    may_have_none = layout.empty_labels == "none"
    choices = {}
    for column, own in columns.items():
        offered = {x: workbook.drop_down(workbook.labels_for(x, own), may_have_none) for x in names}
        choices[column] = [offered[name] for name in speakers[rows]]
    return choices


def _advise_split(frame: pd.DataFrame, shown: Corpus) -> None:
    """Warns if many rows are whole turns, since one cell can't say which part has which label."""
    if has_column(frame, PIECE):  # the table has been split already
        return
    long = np.array([len(sentences) > 1 for sentences in by_sentences(shown.text.tolist())])
    long |= count_words(shown.text) > LONG_WORDS  # a recogniser may write no punctuation
    if long.mean() > MANY_LONG:
        warn(
            f"{long.mean():.0%} of these rows have several sentences or more than {LONG_WORDS} "
            "words, so they may each need several labels. To give each sentence its own row, run "
            "`role-slu split FILES -o units.csv`, and make the workbook from units.csv. If the "
            "text has no punctuation, add `--model conversation` to that command."
        )
