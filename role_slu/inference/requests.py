"""Builds a `serving_default` request, for every caller. It needs neither TensorFlow nor pandas."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from role_slu.model.inputs import Description, fields_of

Request = dict[str, np.ndarray]


class Turn(NamedTuple):
    """An utterance's value of each of `FIELDS`. One that is left empty is unknown."""

    speaker: str
    text: str
    labels: Sequence[str] = ()  # its true labels in each group; "" where they are not known
    features: Sequence[str] = ()  # its cell of each feature column


def build_request(description: Description, dialogues: Sequence[Sequence[Turn]]) -> Request:
    """A row for each dialogue's last turn. `description` is the content of labels.json.

    History is padded on the left to `window`, since a batching server needs equal lengths.
    """
    size, request = description["window"] + 1, {}
    for field, shape in fields_of(description).items():
        values = np.full((len(dialogues), size, *shape), "", object)
        for row, turns in enumerate(dialogues):
            for back, turn in enumerate(reversed(turns[-size:]), 1):
                values[row, -back] = getattr(turn, field.name) or ""
        request[field.current] = values[:, -1]
        if field.history:
            request[field.history] = values[:, :-1]
    return request
