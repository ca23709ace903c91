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
DIGITS = 24  # every number in a text is padded to this length, for sorting
NEAR_MIDNIGHT = 0.1  # the share of a day, on either side of it

FILL = "Fill it in, or filter such rows out."
TIE = "ties with another. Add a column to order_by that breaks ties."
TWO_READINGS = (
    "has a value in order_by that can be read in two ways, which order the rows differently. Cast "
    "the column to a number or a timestamp."
)
UNREADABLE = "follows a row whose order_by is no number, time or date. Correct that row's value."
MIDNIGHT = "may come before midnight, and others after it. Put the date first in order_by."


def in_spoken_order(
    frame: DataFrame, ids: list[str], files: list[str], order: list[str]
) -> DataFrame:
    """Sorts the rows, and adds the columns KEY and PLACE.

    The job fails at any row whose place in its dialogue is not certain.

    Args:
        frame: The user's table.
        ids: The columns of the dialogue's id.
        files: The column of its file, if there is one.
        order: The columns that order a dialogue's rows.
    """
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
        """Returns a row's sort key. Text sorts by its number, time or date, then its spelling."""
        keys = []
        for name in order:
            keys += [f"{name}_moment.{reading}", f"{name}_text"] if name in texts else [name]
        return sql.struct(*(sql.col(key).alias(f"k{n}") for n, key in enumerate(keys)))

    def before(column: Column) -> Column:
        return sql.lag(column).over(Window.partitionBy(KEY).orderBy(position("one")))

    empty = (_stripped(x) == "" if x in texts else sql.col(x).isNull() for x in order)
    # Each problem is a condition on a row, and what to say about that row.
    problems = [(part == "", f"has no dialogue id. {FILL}") for part in parts]
    problems.append((reduce(or_, empty), f"has a null in order_by. {FILL}"))
    problems.append((position("one") == before(position("one")), TIE))
    problems.append((position("other") < before(position("other")), TWO_READINGS))
    if order[0] in texts:
        now, is_clock = sql.col(f"{order[0]}_moment.one"), sql.col(f"{order[0]}_moment.clock")
        problems.append((now.isNotNull() & before(now.isNull()), UNREADABLE))
        for day in (DAY, DAY / 60):  # the second is for hours and minutes without seconds
            night = NEAR_MIDNIGHT * day
            wraps = (before(now) < night) & (now > day - night) & (now < day)
            problems.append((is_clock & wraps, MIDNIGHT))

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
    """Pads every run of digits with zeros, so that `utt_2` sorts before `utt_10`."""
    padded = sql.regexp_replace(text, r"(\d+)", "0" * DIGITS + "$1")
    return sql.regexp_replace(padded, rf"0+(\d{{{DIGITS},}})", "$1")


def _moments(cells: pd.Series) -> pd.DataFrame:
    """Reads cells as `--order` does. `other` differs from `one` where there are two readings."""
    text = pa.array(cells.fillna("").to_numpy(object), pa.large_string())
    found = readings(text) or [np.full(len(text), np.nan)]
    return pd.DataFrame({"one": found[0], "other": found[-1], "clock": kind_of(text) == "clock"})
