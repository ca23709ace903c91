"""The first workbook to code, for which there is no model yet."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_ids import id_headers
from role_slu.analysis.review.drop_downs import codes_for_speakers
from role_slu.analysis.review.workbook import Review, check_number, sheet_table
from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing.console import note, warn
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts import Corpus, parse
from role_slu.transcripts.codebook import read_codebook
from role_slu.transcripts.origin import options_of
from role_slu.transcripts.parsing.columns import has_column, with_usual_names
from role_slu.transcripts.parsing.dialogues import PIECE
from role_slu.transcripts.recut import one_copy_each
from role_slu.transcripts.review_columns import CODE, PLACE, RUN, SHEET, STATUS, TASK
from role_slu.transcripts.words import count_words
from role_slu.turns.cutting import by_sentences

MOST_ROWS = 100_000
LONG_WORDS = 25
MANY_LONG = 0.2  # of the rows; above this, they seem to be whole turns


def sheet(
    frame: pd.DataFrame,
    codebook: str | Path | pd.DataFrame,
    dialogues: int | None = None,
    seed: int = 0,
    **options: Any,
) -> Review:
    """Every row of some dialogues, with drop-downs of the codes. Its `save` writes the workbook.

    Args:
        frame: The transcripts, from `read_transcripts`. Labels that they have are not shown.
        codebook: A table of `label` and `definition`, with `parent`, `role` and `column` if
            wanted.
        dialogues: How many to draw at random; by default, all. Those drawn come in random order,
            so a coder may stop after any.
        seed: Another draws other dialogues.
        options: Any table options. They win over those that the table was read with.

    Raises:
        InputError: If the table or the codebook can't be read, or the rows are too many.
    """
    codes, layout = read_codebook(codebook), merged(Layout(), options_of(frame), options)
    corpus = one_copy_each(parse(frame, layout, need_labels=False, read_labels=False), layout)
    layout = with_usual_names(frame, layout)
    spoken = list(corpus.by_dialogue().values())
    check_number("--seed", seed, 0, 2**31 - 1)
    if dialogues is not None:
        check_number("--dialogues", dialogues, 1, len(spoken))
        spoken = [
            spoken[x] for x in np.random.default_rng(seed).permutation(len(spoken))[:dialogues]
        ]
    rows = np.concatenate(spoken)
    if len(rows) > MOST_ROWS:
        raise InputError(
            f"That is {len(rows):,} rows to code, and a sheet's limit is {MOST_ROWS:,}. Draw fewer "
            "with --dialogues N: about a thousand rows make a first model."
        )
    choices = {
        column: [own[who] for who in corpus.speaker[rows]]
        for column, own in codes_for_speakers(codes, corpus.speaker, layout).items()
    }
    if set(choices) != set(layout.labels):
        columns = " ".join(f"--labels {quoted(column)}" for column in choices)
        note(f"When the workbook is coded, train on it with {columns}.")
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
    table = sheet_table(pd.DataFrame(shown), dict.fromkeys(choices, ""), headers, layout)
    return Review(table, choices, codes, layout, several_labels=True)


def _advise_split(frame: pd.DataFrame, shown: Corpus) -> None:
    """A long turn often does several things, and one label cell can't say which part does what."""
    if has_column(frame, PIECE):  # the table has been split already
        return
    long = np.array([len(sentences) > 1 for sentences in by_sentences(shown.text.tolist())])
    long |= count_words(shown.text) > LONG_WORDS  # a recogniser may write no punctuation
    if long.mean() > MANY_LONG:
        warn(
            f"{long.mean():.0%} of these rows have several sentences or more than {LONG_WORDS} "
            "words, so they may each need several codes. To give each sentence a row, run "
            "`role-slu split FILES -o units.csv`, and make the sheet from units.csv. For text "
            "without punctuation, add `--model conversation`."
        )
