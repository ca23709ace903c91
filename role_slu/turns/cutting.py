"""The two ways to cut turns into units: with a model's `split` signature, or at sentence ends.

The serving clients use this module, so it imports neither TensorFlow nor pandas.
"""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import sentencex

REQUEST_CHARACTERS = 100_000  # in one request, counting each text as long as the longest

Call = Callable[[dict[str, np.ndarray]], dict[str, np.ndarray]]
# Returns each text's units. There is at least one, and none has white space around it.
Cut = Callable[[Sequence[str]], list[list[str]]]

_AFTER_STOP = re.compile(r"(?<=\. )[a-z]")
_IN_WORD = re.compile("(?<=[!-~])[!-~]")


def by_signature(call: Call, texts: Sequence[str]) -> list[list[str]]:
    """Cuts texts by calling a `split` signature. Each distinct text is sent only once."""
    found: dict[str, list[str]] = {}
    for batch in _batches(sorted(set(texts), key=lambda text: (len(text), text))):
        response = call({"text": np.array(batch, object)})
        for row in np.flatnonzero(response["count"] > 1):
            units = response["units"][row, : response["count"][row]].tolist()
            found[batch[row]] = [x if isinstance(x, str) else x.decode() for x in units]
    return [found.get(text) or [text.strip()] for text in texts]


def _batches(by_length: list[str]) -> Iterator[list[str]]:
    """Groups texts, shortest first, into requests that are within the signature's limits."""
    batch: list[str] = []
    for text in by_length:
        if batch and (len(batch) + 1) * (len(text) + 1) > REQUEST_CHARACTERS:
            yield batch
            batch = []
        batch.append(text)
    if batch:
        yield batch


def by_sentences(texts: Sequence[str]) -> list[list[str]]:
    """Cuts each text into its sentences."""
    return list(map(_sentences, texts))


def _sentences(text: str) -> list[str]:
    # sentencex assumes that a full stop before a small letter ends an abbreviation.
    cased = _AFTER_STOP.sub(lambda letter: letter[0].upper(), text) if text.islower() else text
    found = [x["start_index"] for x in sentencex.get_sentence_boundaries("en", cased)][1:]
    # An apostrophe belongs to the sentence that it opens, as in "Yes. 'Cause".
    moved = (start - 1 if text.endswith(" '", 0, start) else start for start in found)
    starts = [start for start in moved if not _IN_WORD.match(text, start)]
    parts = (text[start:end] for start, end in zip([0, *starts], [*starts, None], strict=True))
    return list(filter(None, map(str.strip, parts))) or [""]
