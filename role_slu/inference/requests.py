"""Builds a `serving_default` request, for every caller. It needs neither TensorFlow nor pandas."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

Request = dict[str, np.ndarray]


class Turn(NamedTuple):
    speaker: str
    text: str
    cells: list[str]  # its true labels in each group; "" where they are not known


def build_request(description: Mapping[str, Any], dialogues: Sequence[Sequence[Turn]]) -> Request:
    """A row for each dialogue's last turn. `description` is the content of labels.json.

    History is padded on the left to `window`, since a batching server needs equal lengths.
    """
    size, blank = description["window"] + 1, Turn("", "", [""] * len(description["groups"]))
    rows = [[*[blank] * (size - len(turns)), *turns[-size:]] for turns in dialogues]
    speakers, texts, cells = (
        np.array([[turn[field] for turn in row] for row in rows], object) for field in range(3)
    )
    request = {
        "utterance": texts[:, -1],
        "speaker": speakers[:, -1],
        "history_utterances": texts[:, :-1],
        "history_speakers": speakers[:, :-1],
    }
    if description["history"] in ("labels", "both"):
        request |= {"history_labels": cells[:, :-1], "known_labels": cells[:, -1]}
    return request
