"""Runs a model over a user's table, a chunk at a time."""

from collections import Counter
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
from role_slu.inference.parsing import parse_stream
from role_slu.inference.tagged import Tagged
from role_slu.layout import ANYONE, Layout, Options, merged
from role_slu.plumbing.console import note, warn
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predictions
from role_slu.transcripts import Chunk, Corpus, Schema, count_cut, parse
from role_slu.transcripts.cells import listing
from role_slu.transcripts.checks.doubtful_speakers import (
    anyone_notes,
    nobody_mapped,
    require_labelled_roles,
)
from role_slu.transcripts.checks.wrong_columns import lacking_label_columns, require_named_columns
from role_slu.transcripts.features import check_numbers, new_categories, new_categories_note
from role_slu.transcripts.names import caseless
from role_slu.transcripts.origin import name_of, options_of
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.to_corpus import Parsed, reading_notes
from role_slu.transcripts.words import cut_note

Predict = Callable[[Corpus], Predictions]
MUCH_UNKNOWN = 0.1  # of a table's utterances


def adjusted_config(manifest: Manifest, given: Options, table: Options | None = None) -> Config:
    """The model's settings, under those that a `table` was read with and those that are `given`."""
    config = manifest.config.adjusted(table, **given)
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
        if missing := [name for name in config.features if not has_column(frame, name)]:
            warn(
                f"{name_of(frame)} has no column {listing(missing)}, so the model goes without "
                "that feature. If the column has another name, give that with --features."
            )
    return config


def parse_for_tagging(frame: pd.DataFrame, config: Config) -> Corpus:
    """Label columns may be absent, unless they are all that the model reads of the history."""
    corpus = parse(frame, config, need_labels=False, read_labels=config.reads_labels)
    _require_history_labels(frame, config, config)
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
    new_values: Counter = Counter()
    parsed = parse_stream(
        chunks, lambda frame: config_for(frame, manifest, given), read_labels, config.reads_labels
    )
    for chunk in prepare(_checked(parsed, manifest)):
        corpus = chunk.corpus
        if previous:  # only now, so that the last chunk costs nothing
            carried.keep(*previous)
        schema.speaker_ids(corpus)  # an unknown role is reported with its line
        require_labelled_roles(corpus, schema, chunk.layout)
        check_numbers(corpus, schema.features)
        new_values += new_categories(corpus, schema.features, schema.labels)
        joined = carried.before(corpus)
        previous = joined, chunk.going_on
        cut += count_cut(corpus)
        labelled = labelled or (config.history == "labels" and bool(corpus.labelled.any()))
        own = _last(predict(joined), len(corpus)) if len(corpus) else _nothing(schema)
        rows, unknown = rows + len(corpus), unknown + int((own.familiarity < 0.5).sum())
        yield Tagged(
            chunk.frame, corpus, own, chunk.going_on, chunk.layout, schema, config.codebook
        )
    if unknown > MUCH_UNKNOWN * rows:
        warn(
            f"{unknown:,} of {rows:,} utterance(s) are empty or mostly unknown to the model, so "
            "their confidence is low. Check that the model suits this language and kind of talk."
        )
    if new_values:
        warn(new_categories_note(new_values))
    if cut:
        warn(cut_note(cut))
    if config.history == "labels" and not labelled:
        warn(
            "No row has a label, and this model's history is the true labels of earlier rows, so "
            "these predictions are poor. For such tables, train with --history text or both."
        )


def _checked(chunks: Iterable[Parsed], manifest: Manifest) -> Iterator[Parsed]:
    """The same chunks, unless they lack the labels or the roles that the model needs."""
    several_roles = len(manifest.schema.roles) > 1
    for number, chunk in enumerate(chunks):
        _require_history_labels(chunk.frame, chunk.layout, manifest.config)
        if not number and several_roles and (problem := nobody_mapped(chunk.corpus, chunk.layout)):
            raise InputError(problem)
        for message in anyone_notes(chunk.corpus, chunk.layout):
            warn(message)
        yield chunk


def tagged_tables(
    stream: Iterable[Tagged], scores: bool = False, review_below: float | None = None
) -> Iterator[pd.DataFrame]:
    """Each chunk's rows and cells, in the file's order, and the model's columns after them."""
    check_review_below(review_below)
    replaced = []
    for tagged in stream:
        added = added_columns(tagged, scores, review_below)
        replaced = [name for name in added if name in tagged.frame.columns]
        yield with_columns(tagged.frame, added)
    if replaced:
        note(f"Replaced the earlier predictions in {listing(replaced)}.")


def _require_history_labels(frame: pd.DataFrame, layout: Layout, config: Config) -> None:
    if config.history == "labels" and (missing := lacking_label_columns(frame, layout)):
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, and this model's history is "
            "the true labels of earlier rows (--history labels, or a sem preset). Add the "
            "labels, or train with --history text or --history both, which need none."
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
