"""Runs a model over a user's table, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.added_columns import (
    added_columns,
    check_review_below,
    with_columns,
)
from role_slu.inference.carried import Carried
from role_slu.inference.tagged import Tagged
from role_slu.inference.workbooks import require_placed, with_answers, workbook_columns
from role_slu.layout import ANYONE, Options, merged
from role_slu.plumbing.console import note
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Chunk, Corpus, Schema, count_cut, parse
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.missing_columns import lacking_label_columns, require_named_columns
from role_slu.transcripts.checks.unmapped_speakers import anyone_notes, nobody_mapped
from role_slu.transcripts.names import caseless
from role_slu.transcripts.origin import name_of, options_of
from role_slu.transcripts.parsing.columns import has_column, with_usual_names
from role_slu.transcripts.review_columns import PLACE
from role_slu.transcripts.to_corpus import Parsed, parse_chunk, reading_notes
from role_slu.transcripts.words import cut_note

Predict = Callable[[Corpus], Predictions]
MUCH_UNKNOWN = 0.1  # of a table's utterances


def adjusted_config(manifest: Manifest, given: Options, table: Options | None = None) -> Config:
    """The model's settings, under those that a `table` was read with and those that are `given`.

    That training's rows were in spoken order says nothing of a later table's, so `keep_order` is
    not inherited.
    """
    config = manifest.config
    if config.keep_order:
        config = merged(config, {"keep_order": False})
    config = config.adjusted(table, **given)
    if ANYONE in config.role_map and not manifest.schema.people:  # `*` leaves the roles alone
        roles = {caseless(role): role for role in manifest.schema.roles}
        config = merged(config, {"role_map": roles | config.role_map})
    return config


def config_for(frame: pd.DataFrame, manifest: Manifest, given: Options) -> Config:
    """`adjusted_config` for a table, which must have the columns that are newly named."""
    config = adjusted_config(manifest, given, options_of(frame))
    if isinstance(frame, pd.DataFrame):  # of anything else, `parse` explains
        require_named_columns(frame, config, manifest.config)
        for message in reading_notes(frame, config) if len(frame) > 1 else ():
            note(message)
    return config


def parse_for_tagging(frame: pd.DataFrame, config: Config) -> Corpus:
    """Label columns may be absent, unless they are all that the model reads of the history."""
    corpus = parse(frame, config, need_labels=False, read_labels=config.reads_labels)
    _require_history_labels(frame, config)
    return corpus


def tag_stream(
    chunks: Iterable[Chunk | pd.DataFrame],
    predict: Predict,
    given: Options,
    manifest: Manifest,
    read_labels: bool = False,
    prepare: Callable[[Iterator[Parsed]], Iterator[Parsed]] = iter,
) -> Iterator[Tagged]:
    """Tags consecutive pieces of a table, each with the history that those before it hold.

    A `Chunk` says which dialogues have ended. Of a bare DataFrame, every dialogue's end is kept.

    Args:
        given: The table options that the model was loaded with.
        read_labels: Whether to parse the label columns even if the model doesn't read them.
        prepare: Changes the chunks' rows or roles before their speakers are looked up.
    """
    config = manifest.config
    # A forecast comes from the utterance before, which reads a whole window of its own.
    carried, schema = Carried(config.reach + 1), manifest.schema
    rows, unknown, cut, labelled, previous = 0, 0, 0, False, None
    for chunk in require_placed(prepare(_parsed(chunks, given, manifest, read_labels))):
        corpus = chunk.corpus
        if previous:  # only now, so that the last chunk costs nothing
            carried.keep(*previous)
        schema.speaker_ids(corpus)  # an unknown role is reported with its line
        joined = carried.before(corpus)
        previous = joined, chunk.going_on
        cut += count_cut(corpus)
        labelled = labelled or (config.history == "labels" and bool(corpus.labelled.any()))
        own = _last(predict(joined), len(corpus)) if len(corpus) else _nothing(schema)
        rows, unknown = rows + len(corpus), unknown + int((own.familiarity < 0.5).sum())
        yield Tagged(chunk.frame, corpus, own, chunk.going_on, chunk.layout, schema)
    if unknown > MUCH_UNKNOWN * rows:
        note(
            f"{unknown:,} of {rows:,} utterance(s) are empty or mostly unknown to the model, so "
            "their confidence is low. Check that the model suits this language and kind of talk."
        )
    if cut:
        note(cut_note(cut))
    if config.history == "labels" and not labelled:
        note(
            "No row has a label, and this model's history is the true labels of earlier rows, so "
            "these predictions are poor. For such tables, train with --history text or both."
        )


def _parsed(
    chunks: Iterable[Chunk | pd.DataFrame], given: Options, manifest: Manifest, read_labels: bool
) -> Iterator[Parsed]:
    last_names: dict[str, str] = {}  # of the dialogues that may go on, by their keys
    for number, chunk in enumerate(chunks):
        frame = chunk.frame if isinstance(chunk, Chunk) else chunk
        if not number:
            config = config_for(frame, manifest, given)
            has_workbook = isinstance(frame, pd.DataFrame) and has_column(frame, PLACE)
            read_labels |= config.reads_labels or has_workbook
        corpus = parse_chunk(chunk, config, read_labels, last_names)
        _require_history_labels(frame, config)
        several_roles = len(manifest.schema.roles) > 1
        if not number and several_roles and (problem := nobody_mapped(corpus, config)):
            raise InputError(problem)
        for message in anyone_notes(corpus, config):
            note(message)
        if last_names and (resumed := last_names.keys() & corpus.key.tolist()):
            _require_whole_order(chunk, config)
            for key in resumed:
                del last_names[key]
        going_on = np.ones(len(corpus), bool)
        if isinstance(chunk, Chunk) and chunk.going_on is not None:
            going_on = chunk.going_on[corpus.row]
        last_names.update(zip(corpus.key[going_on], corpus.name[going_on], strict=True))
        yield Parsed(frame, corpus, going_on, with_usual_names(frame, config))


def tagged_tables(
    stream: Iterable[Tagged], scores: bool = False, review_below: float | None = None
) -> Iterator[pd.DataFrame]:
    """Each chunk's rows and cells, in the file's order, and the model's columns after them."""
    check_review_below(review_below)
    replaced, left_out = [], None
    for tagged in stream:
        left_out = workbook_columns(tagged) if left_out is None else left_out
        added = added_columns(tagged, scores, review_below)
        replaced = [name for name in added if name in tagged.frame.columns]
        table = with_answers(with_columns(tagged.frame, added), tagged)
        yield table.drop(columns=left_out, errors="ignore") if left_out else table
    if replaced:
        note(f"Replaced the earlier predictions in {listing(replaced)}.")


def _require_history_labels(frame: pd.DataFrame, config: Config) -> None:
    if config.history == "labels" and (missing := lacking_label_columns(frame, config)):
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, and this model's history is "
            "the true labels of earlier rows (--history labels, or a sem preset). Add the "
            "labels, or train with --history text or --history both, which need none."
        )


def _require_whole_order(chunk: Chunk | pd.DataFrame, config: Config) -> None:
    """Only a first pass over the table can tell that no later row was spoken earlier."""
    if isinstance(chunk, pd.DataFrame) and config.order and has_column(chunk, config.order):
        raise InputError(
            f"A dialogue has rows in several of these DataFrames, so {config.order!r} can't order "
            "it. Use read_chunks, keep each dialogue in one DataFrame, or if the rows are in "
            "spoken order already, load the model with keep_order=True."
        )


def _last(predictions: Predictions, count: int) -> Predictions:
    now, forecast = (
        Decisions(task.scores[-count:], task.chosen[-count:], task.confidence[-count:])
        for task in (predictions.understanding, predictions.forecast)
    )
    return Predictions(
        now, forecast, predictions.attention[-count:], predictions.familiarity[-count:]
    )


def _nothing(schema: Schema) -> Predictions:
    """For a chunk that has only system prompts."""
    scores = np.zeros((0, schema.n_labels), np.float32)
    none = Decisions(scores, scores > 0, np.zeros((0, len(schema.groups)), np.float32))
    return Predictions(none, none, np.zeros((0, 0), np.float32))
