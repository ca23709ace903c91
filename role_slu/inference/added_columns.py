"""Gives a user's table back with the predictions added."""

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.scoring.predictions import Predictions
from role_slu.transcripts import Corpus, Layout, Schema
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.codebook import Codebook, Parents
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.parsing.labels import read_group

DECIMALS = 4
REVIEW = "needs_review"


def added_columns(
    tagged: Tagged, scores: bool = False, review_below: float | None = None
) -> dict[str, np.ndarray]:
    """Which columns there are depends on the options and headers alone, so chunks agree."""
    rows, layout = tagged.corpus.utterance_of_row, tagged.layout
    columns = _mapped_columns(tagged.frame, tagged.corpus, layout, tagged.schema)
    columns |= prediction_columns(
        tagged.predictions, rows, layout, tagged.schema, scores, review_below, tagged.codebook
    )
    if _has_own_review_column(tagged.frame):
        columns = {f"role_slu_{x}" if x == REVIEW else x: cells for x, cells in columns.items()}
    return columns


def check_review_below(confidence: float | None) -> None:
    if confidence is not None and not 0 <= confidence <= 1:
        raise InputError(f"The confidence to review below is {confidence}. Give one from 0 to 1.")


def prediction_columns(
    predictions: Predictions,
    rows: np.ndarray,
    layout: Layout,
    schema: Schema,
    scores: bool = False,
    review_below: float | None = None,
    codebook: Codebook = (),
) -> dict[str, np.ndarray]:
    """The columns to add to a table whose rows are these utterances. -1 is left untagged."""

    def of_rows(values: np.ndarray, fill: float) -> np.ndarray:
        return np.concatenate([values, np.full((1, values.shape[1]), fill, values.dtype)])[rows]

    now = predictions.understanding
    chosen, parents = of_rows(now.chosen, False), Parents(codebook, schema)
    predicted = schema.cells(chosen, layout.label_separator)
    predicted |= parents.schema.cells(parents.roll_up(chosen), layout.label_separator)
    forecast = schema.cells(of_rows(predictions.forecast.chosen, False), layout.label_separator)
    confidence = of_rows(now.confidence, np.nan).astype(float).round(DECIMALS)
    columns = {}
    for index, group in enumerate(schema.groups):
        columns[f"predicted_{group.name}"] = predicted[group.name]
        if broad := parents.groups.get(group.name):
            columns[f"predicted_{broad.name}"] = predicted[broad.name]
        columns[f"confidence_{group.name}"] = confidence[:, index]
        columns[f"forecast_{group.name}"] = forecast[group.name]
    if review_below is not None:
        columns[REVIEW] = np.asarray((confidence < review_below).any(axis=1))
    if scores:
        names = [f"score_{group.name}_{x}" for group in schema.groups for x in group.labels]
        values = of_rows(now.scores, np.nan).astype(float).round(DECIMALS)
        columns |= dict(zip(names, values.T, strict=True))
    return columns


def with_columns(frame: pd.DataFrame, columns: dict[str, np.ndarray]) -> pd.DataFrame:
    own = frame.loc[:, ~frame.columns.isin(list(columns))].reset_index(drop=True)
    result = pd.concat([own, pd.DataFrame(columns)], axis=1).set_axis(frame.index)
    result.attrs = frame.attrs
    return result


def _mapped_columns(
    frame: pd.DataFrame, corpus: Corpus, layout: Layout, schema: Schema
) -> dict[str, np.ndarray]:
    """The role and the labels as the model has them, where options make them unlike the cells."""
    columns = {}
    filled_in = layout.speakers == "alternate" or layout.blank_speakers == "same"
    if (layout.role_map or filled_in) and not schema.people:
        roles = objects([*schema.roles, ""])[schema.speaker_ids(corpus)]
        columns["mapped_role"] = corpus.per_row(roles, "")
    for group in layout.labels:
        if layout.label_map_of(group) and has_column(frame, layout.column_of(group)):
            codes, cells = distinct(read_group(frame, group, layout)[0])
            joined = objects(layout.label_separator.join(cell or ()) for cell in cells)
            columns[f"mapped_{group}"] = joined[codes]
    return columns


def _has_own_review_column(frame: pd.DataFrame) -> bool:
    """Ours, from an earlier run, comes straight after a forecast."""
    headers = ["", *frame.columns]
    return REVIEW in headers and not str(headers[headers.index(REVIEW) - 1]).startswith("forecast_")
