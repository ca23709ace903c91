"""The two ways to cut turns: by a model's `split` signature, or at sentence ends.

The clients use them, so they need neither TensorFlow nor pandas.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress

import numpy as np
import sentencex

BATCH_CHARACTERS = 100_000  # with padding

Call = Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]
# Each text's units: at least one, and without the white space around them.
Cut = Callable[[Sequence[str]], list[list[str]]]

_AFTER_STOP = re.compile(r"(?<=\. )[a-z]")
_IN_WORD = re.compile("(?<=[!-~])[!-~]")


def by_signature(call: Call, texts: Sequence[str]) -> list[list[str]]:
    """Each distinct text is sent once, in requests that are within the limits."""
    found: dict[str, list[str]] = {}
    for batch in _batches(sorted(set(texts), key=lambda text: (len(text), text))):
        answer = call({"text": np.array(batch, object)})
        several = answer["count"] > 1
        rows = zip(answer["units"][several].tolist(), answer["count"][several], strict=True)
        units = (
            [unit if isinstance(unit, str) else unit.decode() for unit in row[:count]]
            for row, count in rows
        )
        found.update(zip(compress(batch, several), units, strict=True))
    return [found.get(text) or [text.strip()] for text in texts]


def _batches(by_length: list[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    for text in by_length:
        if batch and (len(batch) + 1) * (len(text) + 1) > BATCH_CHARACTERS:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch


def by_sentences(texts: Sequence[str]) -> list[list[str]]:
    return list(map(_sentences, texts))


def _sentences(text: str) -> list[str]:
    # The library takes a full stop before a small letter for an abbreviation's.
    cased = _AFTER_STOP.sub(lambda letter: letter[0].upper(), text) if text.islower() else text
    found = [x["start_index"] for x in sentencex.get_sentence_boundaries("en", cased)][1:]
    moved = (start - text.endswith(" '", 0, start) for start in found)  # as in "Yes. 'Cause"
    starts = [start for start in moved if not _IN_WORD.match(text, start)]
    parts = (text[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
    return list(filter(None, map(str.strip, parts))) or [""]
