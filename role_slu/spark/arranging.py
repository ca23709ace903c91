"""Brings each dialogue's rows together and into spoken order, in one shuffle."""

from functools import reduce
from operator import or_

import numpy as np
import pandas as pd
import pyarrow as pa
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import StringType

from role_slu.spark.worker import KEY, PLACE
from role_slu.transcripts.names import WHOLE_NUMBER
from role_slu.transcripts.times import DAY, kind_of, readings

MARGINS = r"^[\s\p{Z}\x1c-\x1f\x85]+|[\s\p{Z}\x1c-\x1f\x85]+$"  # what `str.strip` removes
DIGITS = 24
FILL = "Fill it in, or filter such rows out."

Problem = tuple[Column, str]  # where a row has it, and what to say of the row


def in_spoken_order(
    frame: DataFrame, ids: list[str], files: list[str], order: list[str]
) -> DataFrame:
    """Adds KEY and PLACE, and fails the job at a row whose place in its dialogue is not certain."""
    texts = [name for name in order if isinstance(frame.schema[name].dataType, StringType)]
    read = sql.pandas_udf(_moments, "one double, other double, clock boolean")  # type: ignore[call-overload]
    parts = [sql.regexp_replace(_stripped(name), WHOLE_NUMBER, "$1") for name in ids]
    named = [*map(_stripped, files), *parts]
    frame = frame.withColumns(
        {KEY: sql.to_json(sql.array(*named)) if len(named) > 1 else named[0]}
        | {f"{name}_moment": read(name) for name in texts}
        | {f"{name}_text": _with_long_numbers(_stripped(name)) for name in texts}
    )

    def position(reading: str) -> Column:
        """Text goes by the number, time or date that it holds, and then by its spelling."""
        keys = ([f"{x}_moment.{reading}", f"{x}_text"] if x in texts else [x] for x in order)
        flat = (key for some in keys for key in some)
        return sql.struct(*(sql.col(key).alias(f"k{n}") for n, key in enumerate(flat)))

    def before(column: Column) -> Column:
        return sql.lag(column).over(Window.partitionBy(KEY).orderBy(position("one")))

    empty = (_stripped(x) == "" if x in texts else sql.col(x).isNull() for x in order)
    problems: list[Problem] = [
        *((part == "", f"has no dialogue id. {FILL}") for part in parts),
        (reduce(or_, empty), f"has a null in order_by. {FILL}"),
        (
            position("one") == before(position("one")),
            "ties with another. Add a column to order_by that breaks ties.",
        ),
        (
            position("other") < before(position("other")),
            "has a value in order_by that can be read in two ways, which order the rows "
            "differently. Cast the column to a number or a timestamp.",
        ),
    ]
    if order[0] in texts:
        now = sql.col(f"{order[0]}_moment.one")
        unread = now.isNotNull() & before(now.isNull())
        mixed = "follows one whose order_by is no number, time or date. Correct that value."
        problems.append((unread, mixed))
        for day in (DAY, DAY / 60):  # the second, for hours and minutes without seconds
            wraps = (before(now) < 0.1 * day) & (now > 0.9 * day) & (now < day)
            midnight = "may come before midnight, and others after. Put the date first in order_by."
            problems.append((sql.col(f"{order[0]}_moment.clock") & wraps, midnight))

    values = sql.concat_ws(", ", *(sql.col(name).cast("string") for name in order))
    place = sql.format_string("(dialogue '%s', order '%s')", KEY, values)
    problem = sql.coalesce(*(sql.when(*pair) for pair in problems))
    refusal = sql.raise_error(sql.format_string("The row %s %s", place, problem))
    return (
        frame.withColumn(PLACE, sql.when(problem.isNull(), place).otherwise(refusal))
        .sortWithinPartitions(KEY, position("one"))
        .drop(*(f"{name}_{part}" for name in texts for part in ("moment", "text")))
    )


def _stripped(name: str) -> Column:
    return sql.regexp_replace(sql.coalesce(sql.col(name).cast("string"), sql.lit("")), MARGINS, "")


def _with_long_numbers(text: Column) -> Column:
    """With every run of digits equally long, `utt_2` sorts before `utt_10`."""
    padded = sql.regexp_replace(text, r"(\d+)", "0" * DIGITS + "$1")
    return sql.regexp_replace(padded, rf"0+(\d{{{DIGITS},}})", "$1")


def _moments(cells: pd.Series) -> pd.DataFrame:
    """`--order`'s reading of some cells, and its other one where they allow two."""
    text = pa.array(cells.fillna("").to_numpy(object), pa.large_string())
    found = readings(text) or [np.full(len(text), np.nan)]
    return pd.DataFrame({"one": found[0], "other": found[-1], "clock": kind_of(text) == "clock"})
