"""What a model reads of each utterance, and how it refuses a request that it can't read.

The network's inputs, a request's inputs, the guards on both, the clients and the warm-up requests
all follow from `FIELDS`. The clients import this file, so it needs neither TensorFlow nor pandas.
"""

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from role_slu.errors import InputError

if TYPE_CHECKING:
    from role_slu.config import Config
    from role_slu.transcripts import Schema

Description = Mapping[str, Any]  # as `describe` gives it, or an export's labels.json


class Field(NamedTuple):
    """Something that is known of each utterance. In a request, it is always strings.

    Attributes:
        name: The name of the network's input, and of the attribute that holds it elsewhere.
        current: The name of the request's input for the current utterance.
        history: The name of its input for the earlier utterances, or None if they don't have one.
        axis: If an utterance has several cells of it, the letter for their number.
        cells: Gives that number for a model. It is 0 if the model doesn't read this field.
    """

    name: str
    current: str
    history: str | None
    axis: str = ""
    cells: Callable[[Description], int] = lambda description: 1


def _label_cells(description: Description) -> int:
    return len(description["groups"]) if description["history"] in ("labels", "both") else 0


def _feature_cells(description: Description) -> int:
    return len(description.get("features", ()))


FIELDS = (
    Field("text", "utterance", "history_utterances"),
    Field("speaker", "speaker", "history_speakers"),
    Field("labels", "known_labels", "history_labels", axis="G", cells=_label_cells),
    Field("features", "features", history=None, axis="F", cells=_feature_cells),
)


def describe(config: "Config", schema: "Schema") -> dict[str, Any]:
    """Returns what a program needs to know to build a request and read the response."""
    return {
        "groups": [group.name for group in schema.groups],
        "labels": {group.name: list(group.labels) for group in schema.groups},
        "roles": list(schema.roles),
        "people": schema.people,
        "columns": {
            "dialogue": config.dialogue,
            "speaker": config.speaker,
            "text": config.text_column,
            "labels": list(config.labels),
        },
        "label_separator": config.label_separator,
        "history": config.history,
        "window": config.reach,
        "features": [feature.name for feature in schema.features],
    }


def fields_of(description: Description) -> dict[Field, tuple[int, ...]]:
    """Returns the fields that a model reads, each with one utterance's shape in a request."""
    return {
        field: (field.cells(description),) if field.axis else ()
        for field in FIELDS
        if field.cells(description)
    }


def network_inputs(config: "Config", schema: "Schema") -> dict[str, tuple[tuple[int, ...], str]]:
    """Returns the shape of one entry, and the type, of each of the network's inputs.

    `rows` says which utterances of the stretch to predict, and every other input has an entry for
    each utterance. So an utterance is encoded once, however many rows read it.
    """
    fields = fields_of(describe(config, schema))
    inputs = {field.name: (shape, "string") for field, shape in fields.items()}
    inputs["speaker"] = (), "int32"
    if config.reach:
        inputs["turn"] = (), "int32"
    if config.reads_labels:
        inputs["labels"] = (schema.n_labels,), "float32"
    return inputs | {"rows": ((), "int32")}


def refusal_in(message: str) -> InputError | None:
    """Returns the error to raise if TensorFlow's message holds a guard's refusal, or else None."""
    found = re.search(r"assertion failed: \[(.*?Found:)\] (.*)", message)
    return InputError(re.sub(r"\\(['\"\\])", r"\1", f"{found[1]} {found[2]}")) if found else None
