"""Plans the job: each dialogue's rows together and in order, then streamed through the export."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Any

import pandas as pd
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, StringType, StructField, StructType

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.saving.folder import locate_model
from role_slu.spark.worker import KEY, PLACE, Job, packed
from role_slu.transcripts.cells import FILE_COLUMN, listing
from role_slu.transcripts.columns import find_column, label_columns

TYPES = {"f": DoubleType(), "b": BooleanType()}  # by numpy's kind; anything else is text
MARGINS = r"^[\s\p{Z}\x1c-\x1f\x85]+|[\s\p{Z}\x1c-\x1f\x85]+$"  # what `str.strip` removes


def predict(
    frame: DataFrame,
    export: str | Path,
    order_by: str | Sequence[str],
    *,
    scores: bool = False,
    review_below: float | None = None,
    **layout: Any,
) -> DataFrame:
    """The same rows, with the columns that `Tagger.predict` adds. Their order is not kept.

    >>> predict(spark.read.parquet("calls"), "exported_models/mine", order_by="turn")

    Args:
        export: An export, or its base folder, on the driver's disk. It is sent to the executors.
        order_by: The column that orders a dialogue's rows, or several columns to break ties.
        layout: As for `Tagger.load`, such as `speaker="who"`.
    """
    from role_slu.tagger import Tagger  # executors import this module, and set TensorFlow up later

    if not isinstance(frame, DataFrame):
        raise InputError(f"Expected a Spark DataFrame, not {type(frame)}. Use Tagger.predict.")
    folder, is_export = locate_model(export)
    if not is_export:
        raise InputError(f"{export} is a model folder. Run `role-slu export`, and give the export.")
    tagger = Tagger.load(folder, **layout)
    options: dict[str, Any] = {"scores": scores, "review_below": review_below}
    config, header = tagger.config, pd.DataFrame(columns=frame.columns)
    read, keys, order = _find_columns(header, config, order_by)

    # One row, tagged here, reports bad options at once and shows which columns are added.
    row = dict.fromkeys([*read, config.dialogue], "")
    row[config.speaker] = tagger.manifest.schema.roles[0]
    added = tagger.predict(pd.DataFrame([row]), **options).dtypes.iloc[len(row) :]
    kept = [place for place, name in enumerate(frame.columns) if name not in added]
    job = Job(*packed(folder), layout, options, read, kept)

    # Columns go by position meanwhile, so that no name of the user's needs quoting or can clash.
    numbered = frame.toDF(*(f"c{place}" for place in range(len(frame.columns))))
    fields = [numbered.schema[place] for place in kept]
    fields += [
        StructField(f"added{place}", TYPES.get(dtype.kind, StringType()))
        for place, dtype in enumerate(added)
    ]
    arranged = _in_spoken_order(numbered, [f"c{x}" for x in keys], [f"c{x}" for x in order])
    tagged = arranged.mapInArrow(job.run, StructType(fields))
    return tagged.toDF(*(frame.columns[place] for place in kept), *added.index)


def _find_columns(
    header: pd.DataFrame, config: Config, order_by: str | Sequence[str]
) -> tuple[dict[str, int], list[int], list[int]]:
    """Where the columns are that the model reads, that name a dialogue, and that order it."""

    def required(name: str, advice: str) -> int:
        if (place := find_column(header, name)) is None:
            found = listing(header.columns, 30)
            raise InputError(f"There is no column {name!r}. The columns are {found}. {advice}")
        return place

    def present(*names: str) -> dict[str, int]:
        return {name: x for name in names if (x := find_column(header, name)) is not None}

    if config.utterance_id and present(config.utterance_id):
        raise InputError(
            f"This model merges coders' rows that share {config.utterance_id!r}, which is not done "
            "on Spark. Keep one row for each utterance, and drop or rename that column."
        )
    names = {"dialogue": config.dialogue, "speaker": config.speaker, "text": config.text}
    dialogue, speaker, text = (
        required(name, f'Name yours with {option}="...".') for option, name in names.items()
    )
    read = {config.speaker: speaker, config.text: text}
    if config.reads_labels:
        read |= present(*config.labels, *label_columns(config))
    advice = "Give order_by a column such as a turn number or a time."
    order = [required(x, advice) for x in ([order_by] if isinstance(order_by, str) else order_by)]
    if not order:
        raise InputError(f"order_by is empty. {advice}")
    return read, [dialogue, *present(FILE_COLUMN).values()], order


def _in_spoken_order(frame: DataFrame, keys: list[str], order: list[str]) -> DataFrame:
    """Adds KEY and PLACE, and fails the job at a row whose place in its dialogue is not certain."""
    dialogue, *files = (sql.col(name).cast("string") for name in keys)
    dialogue = sql.regexp_replace(sql.coalesce(dialogue, sql.lit("")), MARGINS, "")
    key = sql.to_json(sql.array(*files, dialogue)) if files else dialogue
    values = sql.concat_ws(", ", *(sql.col(name).cast("string") for name in order))
    place = sql.format_string("(dialogue '%s', order '%s')", key, values)
    position = sql.struct(*order)
    before = sql.lag(position).over(Window.partitionBy(KEY).orderBy(*order))
    unordered = reduce(or_, (sql.col(name).isNull() for name in order))
    problem = (
        sql.when(dialogue == "", "has no dialogue id. Fill it in, or filter such rows out.")
        .when(unordered, "has a null in order_by. Fill it in, or filter such rows out.")
        .when(position == before, "ties with another. Add a column to order_by that breaks ties.")
    )
    refusal = sql.raise_error(sql.format_string("The row %s %s", place, problem))
    return (
        frame.withColumn(KEY, key)
        .withColumn(PLACE, sql.when(problem.isNull(), place).otherwise(refusal))
        .sortWithinPartitions(KEY, *order)
    )
