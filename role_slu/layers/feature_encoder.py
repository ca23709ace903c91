"""Turns cells of numbers and categories into a vector."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import lookup_table
from role_slu.layers.unicode_forms import decomposed

FLOAT = r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?"
INVISIBLE = r"[\x{200b}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2060}\x{2066}-\x{2069}\x{feff}]"
FURTHEST = 4.0  # so that one wild number can't outweigh the text


@keras.saving.register_keras_serializable(package="role_slu")
class FeatureEncoder(keras.layers.Layer):
    """Turns a row's feature cells into one vector, in which an unknown cell is all zeros.

    Each column first gives a 1 if its cell is known. A number x then gives

        asinh((x - centre) / spread)

    and a column of categories gives a 1 for each category in the cell. A blank cell, a new category
    and text in place of a number are all unknown. Case and Unicode forms don't matter.

    Args:
        columns: A dict for each column. For numbers, it has `centre` and `spread`. Otherwise it has
            `categories`, a list with each category's list of spellings. A semicolon joins several
            categories in one cell, and so does the dict's `separator`, if it has one.

    Inputs:
        - `cells`: strings `[utterances, columns]`.
        - `rows`: optional, `[n]`, the utterances to read. By default, all are read.

    Output:
        `[n, size]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import FeatureEncoder
        >>> columns = [{"centre": 0.0, "spread": 1.0}, {"categories": [["low"], ["high"]]}]
        >>> FeatureEncoder(columns)(tf.constant([["", "High"]])).numpy().tolist()
        [[0.0, 0.0, 1.0, 0.0, 1.0]]
    """

    def __init__(self, columns: Sequence[Mapping[str, Any]], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self._columns = lambda: list(columns)  # Keras would track each list inside them
        self.tables = [_table(x["categories"]) if x.get("categories") else None for x in columns]
        self.size = sum(1 + len(x["categories"]) if "categories" in x else 2 for x in columns)
        self.built = True

    def call(self, cells: tf.Tensor, rows: tf.Tensor | None = None) -> tf.Tensor:
        cells = cells if rows is None else tf.gather(cells, rows)
        parts = []
        for place, (column, table) in enumerate(zip(self._columns(), self.tables, strict=True)):
            if "categories" in column:
                separator = rf"\Q{column.get('separator', ';')}\E"
                joined = tf.strings.regex_replace(cells[:, place], separator, ";")
                parts += _categories(joined, table, len(column["categories"]))
            else:
                parts += _numbers(cells[:, place], column["centre"], column["spread"])
        return tf.ensure_shape(tf.concat(parts, axis=1), (None, self.size))

    def compute_output_spec(self, cells: Any, rows: Any = None) -> keras.KerasTensor:
        return keras.KerasTensor(((cells if rows is None else rows).shape[0], self.size))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"columns": self._columns()}


def _folded(values: tf.Tensor) -> tf.Tensor:
    """Lower-cases values and tidies their spaces and marks. `[1]` and `1.0` become `1`."""
    values = tf.strings.regex_replace(decomposed(values), INVISIBLE, "")
    values = tf.strings.strip(tf.strings.regex_replace(values, r"[\pZ\s]+", " "))
    values = tf.strings.regex_replace(tf.strings.lower(values, "utf-8"), r"^\[(.+)\]$", r"\1")
    return tf.strings.regex_replace(values, r"^(-?\d+)\.0+$", r"\1")


def _table(categories: Sequence[Sequence[str]]) -> tf.lookup.StaticHashTable:
    """Returns a table from each spelling to the number of its category."""
    spellings = [spelling for category in categories for spelling in category]
    places = [place for place, category in enumerate(categories) for _ in category]
    folded = _folded(tf.constant(spellings)).numpy()
    return lookup_table(dict(zip(folded, places, strict=True)), default=-1)


def _categories(
    cells: tf.Tensor, table: tf.lookup.StaticHashTable | None, size: int
) -> list[tf.Tensor]:
    """Returns whether each cell is known `[n, 1]`, and which categories it has `[n, size]`."""
    if table is None:
        return [tf.zeros((tf.size(cells), 1))]
    places, values, _ = tf.raw_ops.StringSplitV2(input=cells, sep=";")
    category = tf.cast(table.lookup(_folded(values)), tf.int64)
    slots = tf.where(category >= 0, places[:, 0] * size + category, -1)  # a sum skips -1
    counts = tf.math.unsorted_segment_sum(tf.ones(tf.shape(slots)), slots, tf.size(cells) * size)
    present = tf.minimum(tf.reshape(counts, (-1, size)), 1.0)
    return [tf.reduce_max(present, axis=1, keepdims=True), present]


def _numbers(cells: tf.Tensor, centre: float, spread: float) -> list[tf.Tensor]:
    """Returns whether each cell is known `[n, 1]`, and its scaled number `[n, 1]`."""
    cells = tf.strings.regex_replace(tf.strings.lower(tf.strings.strip(cells)), ",", ".")
    known = tf.strings.regex_full_match(cells, FLOAT)
    numbers = tf.strings.to_number(tf.where(known, cells, repr(centre)), tf.float64)
    scaled = tf.clip_by_value(tf.asinh((numbers - centre) / spread), -FURTHEST, FURTHEST)
    return [tf.cast(x, tf.float32)[:, None] for x in (known, scaled)]
