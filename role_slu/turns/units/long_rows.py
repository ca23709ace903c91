"""The note on rows that are much longer than training's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from role_slu.plumbing.console import warn
from role_slu.transcripts import Corpus
from role_slu.transcripts.to_corpus import Parsed

ROW_LENGTH = "row_length"  # in the record of a model's training


def row_length(train: Corpus) -> float:
    """The mean number of characters of the utterances that have text."""
    characters, rows = _sizes(train)
    return max(characters, 1) / max(rows, 1)


def noting_long_rows(chunks: Iterable[Parsed], training: Mapping[str, Any]) -> Iterator[Parsed]:
    """The same chunks. After the last, it suggests `--split` if their rows were long."""
    sizes = np.zeros(2)
    for chunk in chunks:
        sizes += _sizes(chunk.corpus)
        yield chunk
    characters, rows = np.maximum(sizes, 1)
    times = characters / rows / training.get(ROW_LENGTH, np.inf)
    if times > 1.3 + 2 / rows**0.5:  # a few rows may be long by chance
        warn(
            f"These rows are {times:.1f} times as long as those that the model was trained on. "
            "If they are whole turns, --split cuts them into units and labels each."
        )


def _sizes(corpus: Corpus) -> tuple[int, int]:
    """Its number of characters, and of rows that have any."""
    return sum(map(len, corpus.text)), int(corpus.has_text.sum())
