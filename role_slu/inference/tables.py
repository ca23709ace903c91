"""Runs a model over a user's table, a chunk at a time, and adds its predictions to the table.

Importing this file doesn't start TensorFlow.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.parsing import parse_stream
from role_slu.layout import ANYONE, Layout, Options, merged
from role_slu.plumbing.console import note, plural, warn
from role_slu.saving.manifest import Manifest
from role_slu.scoring.predictions import Decisions, Predict, Predictions
from role_slu.transcripts import Chunk, Corpus, Schema, count_cut, parse
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.checks import doubtful_speakers as speakers
from role_slu.transcripts.checks.wrong_columns import lacking_label_columns, require_named_columns
from role_slu.transcripts.codebook import Codebook, Parents
from role_slu.transcripts.features import check_numbers, new_categories, new_categories_note
from role_slu.transcripts.names import caseless
from role_slu.transcripts.origin import name_of, options_of
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.to_corpus import Parsed, reading_notes
from role_slu.transcripts.words import cut_note

Columns = dict[str, np.ndarray]

UNFAMILIAR = 0.5  # an utterance is unfamiliar if the model can read less than this share of it
MANY_UNFAMILIAR = 0.1  # a table gets a warning if more than this share of its utterances are
DECIMALS = 4
REVIEW = "needs_review"


@dataclass(frozen=True)
class PredictedChunk:
    """A chunk of a table, with the model's predictions for it.

    It holds only the chunk's own rows. From chunk to chunk, `corpus.key` names a dialogue, and that
    dialogue's utterances come in spoken order.
    """

    frame: pd.DataFrame  # in the file's order
    corpus: Corpus  # `corpus.per_row` lays its utterances out as the frame's rows
    predictions: Predictions  # for each utterance, made with the history in earlier chunks
    going_on: np.ndarray  # for each utterance, whether a later chunk may have more of its dialogue
    layout: Layout  # how the frame was read
    schema: Schema
    codebook: Codebook = ()


# How a table is read


def adjusted_config(manifest: Manifest, given: Options, table: Options | None = None) -> Config:
    """Returns the model's settings, overridden by a `table`'s options and then by those `given`."""
    config = manifest.config.adjusted(table, **given)
    if ANYONE in config.role_map and not manifest.schema.people:  # `*` leaves the roles alone
        roles = {caseless(role): role for role in manifest.schema.roles}
        config = merged(config, {"role_map": roles | config.role_map})
    return config


def config_for(frame: pd.DataFrame, manifest: Manifest, given: Options) -> Config:
    """Returns `adjusted_config` for this table, which must have the columns that options name."""
    config = adjusted_config(manifest, given, options_of(frame))
    if isinstance(frame, pd.DataFrame):  # `parse` refuses anything else, with a message
        require_named_columns(frame, config, manifest.config)
        for message in reading_notes(frame, config) if len(frame) > 1 else ():
            note(message)
        if missing := [name for name in config.features if not has_column(frame, name)]:
            warn(
                f"{name_of(frame)} has no column {listing(missing)}, so the model goes without "
                "that feature. If the column has another name, give that with --features."
            )
    return config


def parse_for_predicting(frame: pd.DataFrame, config: Config) -> Corpus:
    """Parses a whole table. It needs label columns only if the model's history is labels alone."""
    corpus = parse(frame, config, need_labels=False, read_labels=config.reads_labels)
    _require_history_labels(frame, config, config)
    return corpus


def _require_history_labels(frame: pd.DataFrame, layout: Layout, config: Config) -> None:
    if config.history == "labels" and (missing := lacking_label_columns(frame, layout)):
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, and this model's history is "
            "the true labels of earlier rows (--history labels, or a preset that sets it). Add the "
            "labels, or train with --history text or --history both, which need none."
        )


# Predicting chunk by chunk


def predict_stream(
    chunks: Iterable[Chunk | pd.DataFrame],
    predict: Predict,
    given: Options,
    manifest: Manifest,
    read_labels: bool = False,
    prepare: Callable[[Iterator[Parsed]], Iterator[Parsed]] = iter,
) -> Iterator[PredictedChunk]:
    """Yields the predictions for each chunk of a table, made with the history in earlier chunks.

    Args:
        chunks: Consecutive pieces of the table. A `Chunk` says which of its dialogues have ended.
            A bare DataFrame doesn't, so the end of every dialogue in it is remembered.
        predict: Runs the model on a corpus.
        given: The table options that the model was loaded with.
        manifest: The model's settings, roles and labels.
        read_labels: Whether to parse the label columns even if the model doesn't read them.
        prepare: Changes the chunks' rows or roles before their speakers are looked up.
    """
    config, schema = manifest.config, manifest.schema
    # A row's next action is predicted from the row before it, which reads a whole window itself.
    carried = Carried(config.reach + 1)
    previous = None
    lacks_history = config.history == "labels"  # until a labelled row is found
    counts: Counter[str] = Counter()
    new_values: Counter = Counter()
    parsed = parse_stream(
        chunks, lambda frame: config_for(frame, manifest, given), read_labels, config.reads_labels
    )
    for chunk in prepare(_checked(parsed, manifest)):
        corpus = chunk.corpus
        if previous:  # only now, so that the last chunk costs nothing
            carried.keep(*previous)
        schema.speaker_ids(corpus)  # an unknown role is reported with its line
        speakers.require_labelled_roles(corpus, schema, chunk.layout)
        check_numbers(corpus, schema.features)
        new_values += new_categories(corpus, schema.features, schema.labels)
        joined = carried.before(corpus)
        previous = joined, chunk.going_on
        own = _last(predict(joined), len(corpus)) if len(corpus) else _no_predictions(schema)
        counts.update(utterances=len(corpus), cut=count_cut(corpus))
        counts["unfamiliar"] += int((own.familiarity < UNFAMILIAR).sum())
        lacks_history = lacks_history and not corpus.labelled.any()
        yield PredictedChunk(
            chunk.frame, corpus, own, chunk.going_on, chunk.layout, schema, config.codebook
        )
    if counts["unfamiliar"] > MANY_UNFAMILIAR * counts["utterances"]:
        warn(
            f"The text is empty or mostly unknown to the model in {counts['unfamiliar']:,} of "
            f"{plural(counts['utterances'], 'utterance')}, so the confidence is low there. Check "
            "that the model suits this language and this kind of conversation."
        )
    warn_of_unread(counts["cut"], new_values)
    if lacks_history:
        warn(
            "No row has a label, and this model's history is the true labels of earlier rows, so "
            "these predictions are poor. For such tables, train with --history text or both."
        )


def warn_of_unread(cut: int, new_values: Counter) -> None:
    """Warns of utterances that were `cut` for their length, and of features' unknown categories."""
    if cut:
        warn(cut_note(cut))
    if new_values:
        warn(new_categories_note(new_values))


def _checked(chunks: Iterable[Parsed], manifest: Manifest) -> Iterator[Parsed]:
    """Yields the same chunks, and stops if they lack the labels or roles that the model needs."""
    for number, chunk in enumerate(chunks):
        _require_history_labels(chunk.frame, chunk.layout, manifest.config)
        must_name_someone = number == 0 and len(manifest.schema.roles) > 1
        if must_name_someone and (why := speakers.nobody_mapped(chunk.corpus, chunk.layout)):
            raise InputError(why)
        for message in speakers.anyone_notes(chunk.corpus, chunk.layout):
            warn(message)
        yield chunk


class Carried:
    """The last `size` utterances of each unfinished dialogue, kept as history for later chunks.

    It works on whole arrays, so that many short dialogues cost no more than one long one.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        # By the dialogue's key. Those from one chunk share a corpus, which is freed when all end.
        self.ends: dict[str, Corpus] = {}

    def before(self, corpus: Corpus) -> Corpus:
        """Returns the corpus, with the ends of its dialogues from earlier chunks put before it."""
        sources: dict[int, tuple[Corpus, list[str]]] = {}
        for key in self.ends.keys() & corpus.key.tolist() if self.ends else ():
            ends = self.ends.pop(key)
            sources.setdefault(id(ends), (ends, []))[1].append(key)
        earlier = [x.take(pd.Index(x.key, object).isin(keys)) for x, keys in sources.values()]
        return Corpus.joined([*earlier, corpus]) if earlier else corpus

    def keep(self, joined: Corpus, going_on: np.ndarray) -> None:
        """Keeps the ends of the dialogues that go on.

        `joined` is what `before` returned, and `going_on` has a value for each of the chunk's own
        utterances, which come last in it.
        """
        own = joined.dialogue[len(joined) - len(going_on) :]
        rows = np.flatnonzero(np.isin(joined.dialogue, own[going_on]))
        last = pd.Series(rows).groupby(joined.dialogue[rows]).tail(self.size).to_numpy()
        ends = Corpus.joined([joined.take(last)])  # a copy, which lets go of the chunk's table
        self.ends.update(dict.fromkeys(ends.key, ends))


def _last(found: Predictions, count: int) -> Predictions:
    """Returns the predictions for the last `count` utterances."""
    now, upcoming = (
        Decisions(task.scores[-count:], task.chosen[-count:], task.confidence[-count:])
        for task in (found.understanding, found.forecast)
    )
    return Predictions(now, upcoming, found.attention[-count:], found.familiarity[-count:])


def _no_predictions(schema: Schema) -> Predictions:
    """Returns empty predictions, for a chunk that has only system prompts."""
    scores = np.zeros((0, schema.n_labels), np.float32)
    none = Decisions(scores, scores > 0, np.zeros((0, len(schema.groups)), np.float32))
    return Predictions(none, none, np.zeros((0, 0), np.float32))


# The columns that are added


def predicted_tables(
    stream: Iterable[PredictedChunk], scores: bool = False, review_below: float | None = None
) -> Iterator[pd.DataFrame]:
    """Yields each chunk's rows and cells, in the file's order, with the model's columns added.

    Which columns are added depends only on the options and the header, so all chunks have the same.
    """
    if review_below is not None and not 0 <= review_below <= 1:
        raise InputError(f"The confidence to review below is {review_below}. Give one from 0 to 1.")
    replaced = []
    for chunk in stream:
        rows, layout = chunk.corpus.utterance_of_row, chunk.layout
        added = _mapped_columns(chunk) | prediction_columns(
            chunk.predictions, rows, layout, chunk.schema, scores, review_below, chunk.codebook
        )
        if _has_users_review_column(chunk.frame):
            added = {f"role_slu_{x}" if x == REVIEW else x: cells for x, cells in added.items()}
        replaced = [name for name in added if name in chunk.frame.columns]
        yield with_columns(chunk.frame, added)
    if replaced:
        note(f"The table had earlier predictions in {listing(replaced)}. They were replaced.")


def prediction_columns(
    predictions: Predictions,
    rows: np.ndarray,
    layout: Layout,
    schema: Schema,
    scores: bool = False,
    review_below: float | None = None,
    codebook: Codebook = (),
) -> Columns:
    """Returns the columns that `Tagger.predict` describes.

    `rows` has the utterance of each of the table's rows, or -1 for a row that gets no prediction.
    """

    def of_rows(values: np.ndarray, fill: float) -> np.ndarray:
        return np.concatenate([values, np.full((1, values.shape[1]), fill, values.dtype)])[rows]

    now = predictions.understanding
    chosen = of_rows(now.chosen, False)
    parents = Parents(codebook, schema)
    predicted = schema.cells(chosen, layout.label_separator)
    predicted |= parents.schema.cells(parents.roll_up(chosen), layout.label_separator)
    expected = schema.cells(of_rows(predictions.forecast.chosen, False), layout.label_separator)
    confidence = of_rows(now.confidence, np.nan).astype(float).round(DECIMALS)
    columns = {}
    for index, group in enumerate(schema.groups):
        columns[f"predicted_{group.name}"] = predicted[group.name]
        if broad := parents.groups.get(group.name):
            columns[f"predicted_{broad.name}"] = predicted[broad.name]
        columns[f"confidence_{group.name}"] = confidence[:, index]
        columns[f"forecast_{group.name}"] = expected[group.name]
    if review_below is not None:
        columns[REVIEW] = np.asarray((confidence < review_below).any(axis=1))
    if scores:
        names = [f"score_{group.name}_{x}" for group in schema.groups for x in group.labels]
        values = of_rows(now.scores, np.nan).astype(float).round(DECIMALS)
        columns |= dict(zip(names, values.T, strict=True))
    return columns


def with_columns(frame: pd.DataFrame, columns: Columns) -> pd.DataFrame:
    """Returns the table with these columns at its end, in place of any that have their names."""
    own = frame.loc[:, ~frame.columns.isin(list(columns))].reset_index(drop=True)
    result = pd.concat([own, pd.DataFrame(columns)], axis=1).set_axis(frame.index)
    result.attrs = frame.attrs
    return result


def _mapped_columns(chunk: PredictedChunk) -> Columns:
    """Returns the roles and labels as the model reads them, where they differ from the cells."""
    layout, schema = chunk.layout, chunk.schema
    columns = {}
    filled_in = layout.speakers == "alternate" or layout.blank_speakers == "same"
    if (layout.role_map or filled_in) and not schema.people:
        roles = objects([*schema.roles, ""])[schema.speaker_ids(chunk.corpus)]
        columns["mapped_role"] = chunk.corpus.per_row(roles, "")
    for group in layout.labels:
        if layout.label_map_of(group) and has_column(chunk.frame, layout.column_of(group)):
            indices, cells = distinct(read_group(chunk.frame, group, layout)[0])
            joined = objects(layout.label_separator.join(cell or ()) for cell in cells)
            columns[f"mapped_{group}"] = joined[indices]
    return columns


def _has_users_review_column(frame: pd.DataFrame) -> bool:
    """Whether `needs_review` is the user's own. One from an earlier run follows a `forecast_X`."""
    headers = ["", *frame.columns]
    return REVIEW in headers and not str(headers[headers.index(REVIEW) - 1]).startswith("forecast_")
