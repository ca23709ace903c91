"""Gives a user's table back with the predictions added, a chunk at a time."""

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.console import note
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import MAX_WORDS, Corpus, Layout, Schema, count_cut, layout_of, parse
from role_slu.transcripts.cells import listing
from role_slu.transcripts.columns import dialogue_notes, find_column, label_columns, require_columns
from role_slu.transcripts.corpus import KEY_SEPARATOR
from role_slu.transcripts.origin import name_of

DECIMALS = 4

# What is kept of an utterance between chunks: its speaker, its text and its label cells.
Kept = tuple


def config_for(frame: pd.DataFrame, config: Config, trained: Config) -> Config:
    """`config`, with the names that the table was read with for columns that it would miss."""
    if not isinstance(frame, pd.DataFrame):
        return config  # `parse` explains
    read = layout_of(frame, Layout())
    names = {
        name: getattr(read, name)
        for name in ("dialogue", "speaker", "text")
        if getattr(read, name) != getattr(Layout, name)
        and find_column(frame, getattr(config, name)) is None
    }
    config = replace(config, **names, role_map=read.role_map | config.role_map)
    if config.dialogue != trained.dialogue:
        require_columns(frame, [config.dialogue])
    for message in dialogue_notes(frame, config) if len(frame) > 1 else ():
        note(message)
    return config


def parse_for_tagging(frame: pd.DataFrame, config: Config) -> Corpus:
    """Label columns may be absent, unless they are all that the model reads of the history."""
    corpus = parse(frame, config, need_labels=False, read_labels=config.reads_labels)
    if config.history == "labels" and any(find_column(frame, x) is None for x in config.labels):
        missing = [name for name in label_columns(config) if find_column(frame, name) is None]
        if missing:
            raise InputError(
                f"{name_of(frame)} has no column {listing(missing)}, and this model's history is "
                "the true labels of earlier rows (--history labels, or a sem preset). Add the "
                "labels, or train with --history text or --history both, which need none."
            )
    return corpus


def tag_chunks(
    chunks: Iterable[pd.DataFrame],
    predict: Callable[[Corpus], Predictions],
    config: Config,
    manifest: Manifest,
    scores: bool = False,
    review_below: float | None = None,
) -> Iterator[pd.DataFrame]:
    """Carries each dialogue's last utterances from chunk to chunk, until the dialogue has ended.

    `read_chunks` says which have ended. Without that, every dialogue's last utterances are kept.
    """
    if review_below is not None and not 0 <= review_below <= 1:
        raise InputError(f"The confidence to review below is {review_below}. Give one from 0 to 1.")
    tails: dict[str, list[Kept]] = {}
    schema, cut, labelled, replaced = manifest.schema, 0, False, []
    for number, chunk in enumerate(chunks):
        if not number:
            config = config_for(chunk, config, manifest.config)
        corpus = parse_for_tagging(chunk, config)
        schema.speaker_ids(corpus)  # an unknown role is reported with its line
        joined = _after_tails(corpus, tails)
        rows = len(joined) - len(corpus) + corpus.utterance_of_row
        added = prediction_columns(predict(joined), rows, config, schema, scores, review_below)
        # A forecast comes from the utterance before, which reads a whole window of its own.
        _keep_tails(joined, tails, config.reach + 1, chunk.attrs.get("going_on"))
        cut += count_cut(corpus)
        labelled = labelled or (config.reads_labels and bool(corpus.labelled.any()))
        replaced = [name for name in added if name in chunk.columns]
        yield with_columns(chunk, added)
    if cut:
        note(f"{cut:,} utterance(s) are cut to their first {MAX_WORDS} words.")
    if config.history == "labels" and not labelled:
        note(
            "No row has a label, and this model's history is the true labels of earlier rows, so "
            "these predictions are poor. For such tables, train with --history text or both."
        )
    if replaced:
        note(f"Replaced the earlier predictions in {listing(replaced)}.")


def prediction_columns(
    predictions: Predictions,
    rows: np.ndarray,
    config: Config,
    schema: Schema,
    scores: bool = False,
    review_below: float | None = None,
) -> dict[str, np.ndarray]:
    """The columns to add to a table whose rows are these utterances."""
    now: Decisions = predictions.understanding
    predicted = schema.cells(now.chosen[rows], config.label_separator)
    forecast = schema.cells(predictions.forecast.chosen[rows], config.label_separator)
    confidence = now.confidence[rows].astype(float).round(DECIMALS)
    columns = {}
    for index, group in enumerate(schema.groups):
        columns[f"predicted_{group.name}"] = predicted[group.name]
        columns[f"confidence_{group.name}"] = confidence[:, index]
        columns[f"forecast_{group.name}"] = forecast[group.name]
    if review_below is not None:
        columns["needs_review"] = (confidence < review_below).any(axis=1)
    if scores:
        names = [f"score_{group.name}_{x}" for group in schema.groups for x in group.labels]
        columns |= dict(zip(names, now.scores[rows].astype(float).round(DECIMALS).T, strict=True))
    return columns


def with_columns(frame: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    own = frame.loc[:, ~frame.columns.isin(list(columns))].reset_index(drop=True)
    result = pd.concat([own, pd.DataFrame(columns)], axis=1).set_axis(frame.index)
    result.attrs = {name: value for name, value in frame.attrs.items() if name != "going_on"}
    return result


def _after_tails(corpus: Corpus, tails: dict[str, list[Kept]]) -> Corpus:
    """The corpus, after what earlier chunks held of its dialogues."""
    firsts = np.unique(corpus.dialogue, return_index=True)[1]
    earlier = [
        (corpus.dialogue[first], corpus.key[first], *kept)
        for first in firsts
        for kept in tails.get(corpus.key[first], ())
    ]
    if not earlier:
        return corpus
    columns = (corpus.dialogue, corpus.key, corpus.speaker, corpus.text, *corpus.labels.values())
    dialogue, key, speaker, text, *labels = (
        np.concatenate([np.fromiter(values, column.dtype, len(values)), column])
        for values, column in zip(zip(*earlier, strict=True), columns, strict=True)
    )
    return Corpus(dialogue, speaker, text, dict(zip(corpus.labels, labels, strict=True)), key=key)


def _keep_tails(
    corpus: Corpus, tails: dict[str, list[Kept]], size: int, going_on: str | None
) -> None:
    ids = None if going_on is None else set(json.loads(going_on))
    columns = (corpus.speaker, corpus.text, *corpus.labels.values())
    order = np.argsort(corpus.dialogue, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(corpus.dialogue[order])) + 1):
        key = corpus.key[rows[0]]
        if ids is not None and key.partition(KEY_SEPARATOR)[2] not in ids:
            tails.pop(key, None)
        else:
            tails[key] = list(zip(*(column[rows[-size:]] for column in columns), strict=True))
