"""Plans the job: finds the columns, arranges the rows, and streams them through a `Tagger`."""

from collections.abc import Sequence
from contextlib import redirect_stderr
from functools import reduce
from io import StringIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pyspark.sql import DataFrame
from pyspark.sql.types import BooleanType, DoubleType, StringType, StructField, StructType

import role_slu
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.saving.folder import locate_model
from role_slu.spark.arranging import in_spoken_order
from role_slu.spark.worker import PredictionTask, packed
from role_slu.transcripts.cells import FILE_COLUMN, listing
from role_slu.transcripts.origin import OPTIONS_COLUMN
from role_slu.transcripts.parsing.columns import (
    find_column,
    find_fields,
    has_column,
    with_usual_names,
)
from role_slu.transcripts.parsing.dialogues import id_columns

if TYPE_CHECKING:  # executors import this module, and set TensorFlow up later
    from role_slu import Tagger

TYPES = {"f": DoubleType(), "b": BooleanType()}  # by numpy's kind; anything else is text
ORDER_ADVICE = "Give order_by a column such as a turn number or a time."


def predict(
    frame: DataFrame,
    export: str | Path,
    order_by: str | Sequence[str] | None = None,
    *,
    scores: bool = False,
    review_below: float | None = None,
    trust_roles: bool = False,
    **layout: Any,
) -> DataFrame:
    """Predicts the labels of a Spark DataFrame's rows, as `Tagger.predict` does for pandas.

    A row that can't be placed, such as one without a dialogue id, fails the job when it runs.

    Args:
        frame: One utterance a row, in any order.
        export: An export or a model's folder, on the driver's disk. It is sent to the executors.
        order_by: The column that orders a dialogue's rows, or several columns to break ties. By
            default, it is the `order` that is given or that the model was trained with.
        scores: Whether to add a column with each label's probability.
        review_below: If given, a column marks the rows whose confidence is below this.
        trust_roles: Whether to take the speakers' roles as they are, even if they look swapped.
        **layout: Table options that differ from training, such as `speaker="who"`, as for
            `Tagger.load`.

    Returns:
        The same rows, with the columns that `Tagger.predict` adds. Their order is not kept.

    Raises:
        InputError: If a needed column is missing, or an option is not available on Spark.

    Examples:
        >>> from role_slu.spark import predict
        >>> calls = spark.read.parquet("calls")  # doctest: +SKIP
        >>> labelled = predict(calls, "exported_models/mine", order_by="turn")  # doctest: +SKIP
    """
    if not isinstance(frame, DataFrame):
        raise InputError(f"Expected a Spark DataFrame, not {type(frame)}. Use Tagger.predict.")
    if layout.get("keep_order"):
        raise InputError(f"A Spark DataFrame's rows have no order to keep. {ORDER_ADVICE}")
    if asked := layout.keys() & {"split", "guess_roles"}:
        raise InputError(f"{min(asked)} is not available on Spark. Use `role-slu predict` for it.")
    if OPTIONS_COLUMN in frame.columns:
        raise InputError(
            f"The column {OPTIONS_COLUMN!r} is not read on Spark. Drop it, and give its options "
            "as arguments."
        )
    folder, _ = locate_model(export)
    tagger = role_slu.Tagger.load(folder, **layout)
    options = {"scores": scores, "review_below": review_below, "trust_roles": trust_roles}
    header = pd.DataFrame(columns=frame.columns)
    config = with_usual_names(header, tagger.config)
    ids, files = _id_columns(header, config)
    order = _order_columns(header, config.order if order_by is None else order_by)
    read = _read_columns(header, config)
    added = _added_columns(tagger, config, header, {*read, *ids, *order}, options)
    kept = [place for place, name in enumerate(frame.columns) if name not in added]
    read_by_name = {frame.columns[place]: place for place in read}
    task = PredictionTask(*packed(folder), layout, options, read_by_name, kept)

    # Columns go by position meanwhile, so that no name of the user's needs quoting or can clash.
    numbered = frame.toDF(*_numbered(range(len(frame.columns))))
    fields = [numbered.schema[place] for place in kept]
    fields += [
        StructField(f"added{place}", TYPES.get(dtype.kind, StringType()))
        for place, dtype in enumerate(added)
    ]
    arranged = in_spoken_order(numbered, _numbered(ids), _numbered(files), _numbered(order))
    labelled = arranged.mapInArrow(task.run, StructType(fields))
    return labelled.toDF(*(frame.columns[place] for place in kept), *added.index)


def _numbered(places: Sequence[int]) -> list[str]:
    return [f"c{place}" for place in places]


def _missing(header: pd.DataFrame, name: str, advice: str) -> InputError:
    found = listing(header.columns, 30)
    return InputError(f"There is no column {name!r}. The columns are {found}. {advice}")


def _place(header: pd.DataFrame, name: str, advice: str) -> int:
    if (place := find_column(header, name)) is None:
        raise _missing(header, name, advice)
    return place


def _id_columns(header: pd.DataFrame, config: Config) -> tuple[list[int], list[int]]:
    """Returns the places of the dialogue id's columns, and of the file's if there is one."""
    names = next(iter(id_columns(header, config)), None) or config.dialogue_columns
    ids = [_place(header, name, 'Name yours with dialogue="...".') for name in names]
    file = find_column(header, FILE_COLUMN)
    return ids, [] if file is None else [file]


def _order_columns(header: pd.DataFrame, names: str | Sequence[str] | None) -> list[int]:
    if not names:
        raise InputError(f"Nothing says in what order the rows were spoken. {ORDER_ADVICE}")
    names = [names] if isinstance(names, str) else names
    return [_place(header, name, ORDER_ADVICE) for name in names]


def _read_columns(header: pd.DataFrame, config: Config) -> list[int]:
    """Returns the places of the columns that hold the speaker, text, labels and features."""
    for name in filter(None, (config.utterance_id, config.coder)):
        if has_column(header, name):
            raise InputError(
                f"This model uses the column {name!r} to merge annotators' rows, which Spark can't "
                "do. Keep one row for each utterance, and drop or rename that column."
            )
    if len(config.text_columns) > 1:
        raise InputError('On Spark, the text must be one column. Name it with text="...".')
    if not has_column(header, config.text_column):
        raise _missing(header, config.text_column, 'Name yours with text="...".')
    if not has_column(header, config.speaker) and config.speakers not in ("alternate", "one"):
        advice = 'Name yours with speaker="...", or give speakers="alternate" or "one".'
        raise _missing(header, config.speaker, advice)
    groups = map(config.column_of, config.labels)
    names = (config.speaker, config.text_column, *groups, *config.label_columns, *config.features)
    return sorted({place for name in names for place, _ in find_fields(header, name)})


def _added_columns(
    tagger: "Tagger", config: Config, header: pd.DataFrame, named: set[int], options: dict[str, Any]
) -> pd.Series:
    """Returns the types of the columns that predicting adds, by name.

    They are found by predicting one made-up row here, which also reports a bad option at once.
    """
    cells: dict[Any, Any] = {}
    values = {config.speaker: tagger.manifest.schema.roles[0], config.text_column: ""}
    for name, value in values.items():
        for place, fields in find_fields(header, name)[:1]:  # a field is inside nested dicts
            *path, last = place, *fields
            reduce(lambda cell, key: cell.setdefault(key, {}), path, cells)[last] = value
    row = pd.DataFrame([[cells.get(x, "") for x in range(header.shape[1])]], columns=header.columns)
    # Names can depend on the user's other columns, and some of those may be replaced.
    with redirect_stderr(StringIO()):  # notes would be about this row
        count = tagger.predict(row.iloc[:, sorted(named)], **options).shape[1] - len(named)
        return tagger.predict(row, **options).dtypes.iloc[-count:]
