"""The first workbook to code, for which there is no model yet."""

from pathlib import Path

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_ids import id_headers
from role_slu.analysis.review.task import Review, check_number, sheet_table
from role_slu.errors import InputError
from role_slu.layout import Layout, merged
from role_slu.plumbing.console import note
from role_slu.transcripts import parse
from role_slu.transcripts.cells import listing
from role_slu.transcripts.codebook import Codebook, read_codebook
from role_slu.transcripts.names import name_key
from role_slu.transcripts.origin import options_of
from role_slu.transcripts.parsing.columns import with_usual_names
from role_slu.transcripts.review_columns import CODE, PLACE, RUN, SHEET, STATUS, TASK

MOST_ROWS = 100_000


def sheet(
    frame: pd.DataFrame,
    codebook: str | Path | pd.DataFrame,
    dialogues: int | None = None,
    seed: int = 0,
) -> Review:
    """Every row of some dialogues, with drop-downs of the codes. Its `save` writes the workbook.

    Args:
        frame: The transcripts, from `read_transcripts`. Labels that they have are not shown.
        codebook: A table of `label` and `definition`, with `role` and `column` if wanted.
        dialogues: How many to draw at random; by default, all. Those drawn come in random order,
            so a coder may stop after any.
    """
    codes, layout = read_codebook(codebook), merged(Layout(), options_of(frame))
    corpus = parse(frame, layout, need_labels=False, read_labels=False)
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
        for column, own in _choices(codes, corpus.speaker, layout).items()
    }
    if set(choices) != set(layout.labels):
        options = " ".join(f"--labels {column!r}" for column in choices)
        note(f"When the workbook is coded, train on it with {options}.")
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


def _choices(
    codes: Codebook, speakers: np.ndarray, layout: Layout
) -> dict[str, dict[str, tuple[str, ...]]]:
    """For each label column and speaker, the codes that may be given."""
    found = {speaker: name_key(speaker) for speaker in dict.fromkeys(speakers)}
    roles = dict.fromkeys(code["role"] for code in codes if code["role"])
    if absent := [role for role in roles if name_key(role) not in found.values()]:
        raise InputError(
            f"The codebook has codes for {listing(absent)}, and the speakers are {listing(found)}. "
            "Give each name its role with --role-map NAME=ROLE."
        )
    columns: dict[str, list[dict[str, str]]] = {}
    for code in codes:
        columns.setdefault(code["column"] or layout.labels[0], []).append(code)
    return {
        column: {
            speaker: tuple(
                dict.fromkeys(
                    x["label"] for x in own if not key or name_key(x["role"]) in ("", key)
                )
            )
            for speaker, key in found.items()
        }
        for column, own in columns.items()
    }
