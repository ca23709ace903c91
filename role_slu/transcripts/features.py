"""Learns and checks the columns that a model reads beside the text."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural
from role_slu.transcripts.cells import listing, matching, text_array
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import Group
from role_slu.transcripts.names import header_key, name_key
from role_slu.transcripts.origin import name_of
from role_slu.transcripts.parsing.columns import has_column

# These are RE2 patterns, so that a table and a request to the export are judged alike.
NUMBER = r"^\s*[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*$"
AMBIGUOUS_NUMBER = r"^\s*[-+]?[1-9]\d{0,2},\d{3}\s*$"  # 1,250 may be 1250 or 1.25
NO_NUMBER = r"(?i)^\s*(|-|\.|na|n/a|#n/a|<na>|nan|null|none)\s*$"
WITH_UNIT = r"^\s*[-+]?\d[\d.,:]*\s*(\pL{1,7}|%)?\s*$"  # such as 0.3 s, or 0:00:02

FEW_VALUES = 20  # A column with so few values may hold categories, even if they have digits.
MOST_CATEGORIES = 200  # A model learns this many of one column, besides the names of labels.
LARGEST = 1e30  # Numbers are clipped to this, so that their sums stay finite.
MOST_CELLS = 0.8  # A column holds numbers if this share of its filled cells do.


@dataclass(frozen=True)
class Feature:
    """A column that the model reads beside the text.

    Attributes:
        name: The column's name.
        kind: Whether it holds `"numbers"`, `"categories"`, or `"labels"`. The last are categories
            of which some are the model's own labels, as when another model has predicted them.
        categories: The values that the model knows, besides its labels, in lower case.
        label_map: Pairs of another spelling and the label that it stands for.
        separator: What joins several categories in a cell. A semicolon always does too.
        centre: The median of a column of numbers, rounded.
        spread: Its interquartile range, rounded.
    """

    name: str
    kind: Literal["numbers", "categories", "labels"]
    categories: tuple[str, ...] = ()
    label_map: tuple[tuple[str, str], ...] = ()
    separator: str = ";"
    centre: float = 0.0
    spread: float = 1.0

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Feature":
        """Returns the feature that `Schema.to_dict` saved."""
        pairs = tuple(map(tuple, saved["label_map"]))
        tuples: dict[str, Any] = {"categories": tuple(saved["categories"]), "label_map": pairs}
        return cls(**saved | tuples)

    def known_values(self, labels: Iterable[str]) -> list[str]:
        """Returns every category that a model with these labels knows."""
        own = map(name_key, labels) if self.kind == "labels" else ()
        return list(dict.fromkeys([*own, *self.categories]))

    def values_of(self, cell: str) -> list[str]:
        """Returns the categories in a cell, each as its `name_key`."""
        keys = map(name_key, cell.replace(self.separator, ";").split(";"))
        renamed = dict(self.label_map)
        return [renamed.get(key, key) for key in keys if key]

    def count_values(self, cells: np.ndarray) -> Counter[str]:
        """Counts the cells that have each category."""
        counts: Counter[str] = Counter()
        for cell, count in Counter(cells).items():
            counts.update(dict.fromkeys(self.values_of(cell), count))
        return counts


def require_features(frame: pd.DataFrame, layout: Layout) -> None:
    """Stops unless the table has each feature, as a column with no other use."""
    if missing := [name for name in layout.features if not has_column(frame, name)]:
        raise InputError(
            f"{name_of(frame)} has no column {listing(missing)}, which the model is to read as a "
            f"feature. Its columns are {listing(frame.columns, 30)}. Correct --features, or add "
            "the column, which may be blank."
        )
    uses = Counter(map(header_key, layout.main_columns))
    if taken := [name for name in layout.features if uses[header_key(name)] > 1]:
        raise InputError(
            f"{listing(taken[:1])} can't be a feature, since it is already the id, the speaker, "
            "the text, a label column or another feature."
        )


def learn_features(corpus: Corpus, groups: Sequence[Group], layout: Layout) -> tuple[Feature, ...]:
    """Describes each feature column of a training table."""
    labels = {name_key(label) for group in groups for label in group.labels}
    pairs = (pair for group in groups for pair in layout.label_map_of(group.name).items())
    renamed = {name_key(old): name_key(new) for old, new in pairs if name_key(new) in labels}
    features = []
    for name, cells in zip(layout.features, corpus.features.T, strict=True):
        feature = Feature(name, "labels", (), tuple(renamed.items()), layout.label_separator)
        counts = feature.count_values(cells)
        others = [value for value, _ in counts.most_common() if value not in labels]
        categories = tuple(sorted(others[:MOST_CATEGORIES]))
        # Labels may be numbered, and then a column of those numbers is not a measurement.
        if len(others) >= len(counts) / 2 and _is_measurement(cells, len(counts)):
            _check_cells(corpus, name, cells)
            features.append(_of_numbers(name, cells))
        elif len(others) == len(counts):
            features.append(Feature(name, "categories", categories, (), layout.label_separator))
        else:
            features.append(replace(feature, categories=categories))
    return tuple(features)


def _is_measurement(cells: np.ndarray, distinct_values: int) -> bool:
    """Returns whether most filled cells are numbers. If values are many, they may have a unit."""
    arrow = text_array(cells)
    numbers = matching(arrow, NUMBER)
    if distinct_values > FEW_VALUES:
        numbers = numbers | matching(arrow, WITH_UNIT)
    filled = ~matching(arrow, NO_NUMBER)
    return bool(numbers.any() and numbers.sum() >= MOST_CELLS * filled.sum())


def _of_numbers(name: str, cells: np.ndarray) -> Feature:
    """Describes a column of numbers, rounding so that a saved model holds no one's own number."""
    filled = cells[matching(text_array(cells), NUMBER)]
    numbers = np.array([float(cell.replace(",", ".")) for cell in filled]).clip(-LARGEST, LARGEST)
    low, median, high = np.percentile(numbers, [25, 50, 75])
    spread = (high - low) or np.abs(numbers - median).mean() or 1
    spread = float(f"{spread:.2g}")
    centre = round(float(median) / spread, 1) * spread
    return Feature(name, "numbers", centre=float(f"{centre:.12g}"), spread=spread)


def new_categories(corpus: Corpus, features: Sequence[Feature], labels: Sequence[str]) -> Counter:
    """Counts the categories that the model doesn't know, by their column and value."""
    found: Counter[tuple[str, str]] = Counter()
    for feature, cells in zip(features, corpus.features.T, strict=False):
        if feature.kind != "numbers":
            known = set(feature.known_values(labels))
            counts = feature.count_values(cells)
            found.update({(feature.name, x): counts[x] for x in counts.keys() - known})
    return found


def new_categories_note(found: Counter) -> str:
    """Returns the warning for the counts of `new_categories`."""
    examples = [f"{column}: {value}" for (column, value), _ in found.most_common()]
    return (
        f"The model reads {plural(found.total(), 'feature value')} as unknown, because it didn't "
        f"learn these categories in training: {listing(examples, 5)}."
    )


def check_numbers(corpus: Corpus, features: Sequence[Feature]) -> None:
    """Raises `InputError` for the first cell that should be a number and isn't."""
    for feature, cells in zip(features, corpus.features.T, strict=False):
        if feature.kind == "numbers":
            _check_cells(corpus, feature.name, cells)


def _check_cells(corpus: Corpus, name: str, cells: np.ndarray) -> None:
    arrow = text_array(cells)
    readable = matching(arrow, NUMBER) & ~matching(arrow, AMBIGUOUS_NUMBER)
    if len(wrong := np.flatnonzero(~readable & ~matching(arrow, NO_NUMBER))):
        raise InputError(
            f"{corpus.where(wrong[0])}: {listing([cells[wrong[0]]])} in the feature column "
            f"{name!r} can't be read as a number. Write it as 1250 or 1.25, with no "
            "unit and no thousands separator, or leave the cell blank if it is unknown."
        )
