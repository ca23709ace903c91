"""Live use, one utterance at a time. It is the same for a model, an export and a server.

The clients of TF Serving use this file, so it needs neither TensorFlow nor pandas.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, NamedTuple
from unicodedata import normalize

import numpy as np

from role_slu.errors import InputError
from role_slu.model.inputs import Description, fields_of
from role_slu.turns.cutting import Cut, by_sentences

Request = dict[str, np.ndarray]
Cells = str | Mapping[str, str | Sequence[str]] | None
Features = Mapping[str, Any] | None


class Utterance(NamedTuple):
    """One utterance's value for each of the model's `FIELDS`. An empty value is unknown."""

    speaker: str
    text: str
    labels: Sequence[str] = ()  # its true labels, as a cell for each label group
    features: Sequence[str] = ()  # its cell in each feature column


def build_request(description: Description, dialogues: Sequence[Sequence[Utterance]]) -> Request:
    """Builds a `serving_default` request, with a row for the last utterance of each dialogue.

    `description` is the content of an export's labels.json. The history is padded on the left to
    the model's `window`, since a server can only batch requests of equal lengths.
    """
    size = description["window"] + 1
    request = {}
    for entry, shape in fields_of(description).items():
        values = np.full((len(dialogues), size, *shape), "", object)
        for row, utterances in enumerate(dialogues):
            for back, utterance in enumerate(reversed(utterances[-size:]), 1):
                values[row, -back] = getattr(utterance, entry.name) or ""
        request[entry.current] = values[:, -1]
        if entry.history:
            request[entry.history] = values[:, :-1]
    return request


@dataclass(frozen=True)
class Reply:
    """What the model predicts on hearing one utterance. `Conversation.hear` returns it.

    Attributes:
        labels: For each label group, the predicted labels, joined as in the column `predicted_X`.
        confidence: For each label group, the probability that those labels are exactly right.
        next_labels: For each role, the labels that it would have in each label group if it spoke
            next.
        scores: For each label group, the probability of each label.
        next_scores: For each role, those probabilities for its next utterance.
        attention: The weight on each remembered utterance, oldest first.
        text: The text that was heard.

    Examples:
        >>> reply = tagger.conversation().hear("guide", "Shall I book it for you?")
        >>> reply.labels
        {'labels': 'offer'}
        >>> list(reply.next_labels)
        ['guide', 'tourist']
        >>> 0 < reply.next_scores["tourist"]["labels"]["accept"] < 1
        True
    """

    labels: dict[str, str]
    confidence: dict[str, float]
    next_labels: dict[str, dict[str, str]]
    scores: dict[str, dict[str, float]] = field(repr=False)
    next_scores: dict[str, dict[str, dict[str, float]]] = field(repr=False)
    attention: list[float] = field(repr=False)
    text: str = field(default="", repr=False)


class Conversation:
    """A live conversation, whose utterances are labelled one by one as they are said.

    Get one from `Tagger.conversation`, or from the `conversation` method of a client of TF Serving.
    It remembers only the last `window` utterances, so a long conversation takes no more memory than
    a short one. Start a new one for each dialogue.

    Args:
        description: The content of an export's labels.json.
        answer: Returns the outputs for a `serving_default` request that has one row. If it raises
            an error, the utterance is not remembered.
        rename: Returns the name under which the model knows a speaker.
        cut: Cuts turns into units, for `hear_turn`.

    Examples:
        >>> conversation = tagger.conversation()
        >>> conversation.hear("guide", "Shall I book it for you?").labels
        {'labels': 'offer'}
    """

    def __init__(
        self,
        description: dict[str, Any],
        answer: Callable[[Request], Mapping[str, Any]],
        rename: Callable[[str], str] = str,
        cut: Cut = by_sentences,
    ) -> None:
        self._about = description
        self._answer = answer
        self._rename = rename
        self._cut = cut
        self._history: deque[Utterance] = deque(maxlen=description["window"])
        self._unnamed = count(1)

    def hear(
        self, speaker: str, text: str, labels: Cells = None, features: Features = None
    ) -> Reply:
        """Predicts the labels of one utterance, and remembers it as history for the next ones.

        Args:
            speaker: A role, or any name if the model treats speakers as people.
            text: What was said.
            labels: The utterance's true labels, if you know them: a cell such as `"greet;ask"`, or
                a dict with a cell for each label group. Only a model whose `history` is "labels"
                or "both" reads them, for the next action and for later utterances.
            features: The utterance's value of each feature, by name. A feature that is left out, or
                is None, is unknown.

        Returns:
            The utterance's labels, and each role's next action.

        Raises:
            InputError: If the model doesn't know the speaker, a label group or a feature.

        Examples:
            >>> conversation = tagger.conversation()
            >>> first = conversation.hear("guide", "Shall I book it for you?")
            >>> second = conversation.hear("tourist", "Okay.")
            >>> len(first.attention), len(second.attention)
            (0, 1)
        """
        return self._hear(self._known_name(speaker, text), _encodable(text), labels, features)

    def hear_turn(self, speaker: str, text: str, features: Features = None) -> list[Reply]:
        """Cuts a whole turn into units, as `--split` does, and hears each unit in order.

        Args:
            speaker: A role, or any name if the model treats speakers as people.
            text: All that the speaker said.
            features: As for `hear`. Every unit gets the same values.

        Returns:
            A reply for each unit. Its `text` is that unit.

        Raises:
            InputError: As for `hear`. If one unit fails, none of them is remembered.

        Examples:
            >>> replies = tagger.conversation().hear_turn("guide", "Shall I book it for you?")
            >>> [reply.text for reply in replies]
            ['Shall I book it for you?']
        """
        name = self._known_name(speaker, text)
        history = self._history.copy()
        try:
            units = self._cut([_encodable(text)])[0]
            return [self._hear(name, unit, None, features) for unit in units]
        except BaseException:
            self._history = history
            raise

    def _known_name(self, speaker: str, text: str) -> str:
        if not isinstance(speaker, str) or not isinstance(text, str):
            raise InputError(f"Give the speaker and text as strings, not {speaker!r}, {text!r}.")
        if self._about["people"] and not speaker.strip():
            speaker = f"(unnamed speaker {next(self._unnamed)})"
        # Tables compare names in this normal form, which the graph can't compute.
        return normalize("NFKC", _encodable(self._rename(speaker)))

    def _hear(self, name: str, text: str, labels: Cells, features: Features) -> Reply:
        utterance = Utterance(name, text, self._label_cells(labels), self._feature_cells(features))
        outputs = self._answer(build_request(self._about, [[*self._history, utterance]]))
        reply = self._reply(text, {key: np.asarray(x)[0].tolist() for key, x in outputs.items()})
        self._history.append(utterance)
        return reply

    def _label_cells(self, labels: Cells) -> list[str]:
        groups, separator = self._about["groups"], self._about["label_separator"]
        if isinstance(labels, str | list | tuple) and len(groups) == 1:
            labels = {groups[0]: labels}
        labels = labels or {}
        if not isinstance(labels, Mapping) or labels.keys() - groups:
            raise InputError(f"Give labels as a dict with keys among {groups}, not {labels!r}.")
        cells = (labels.get(group) or "" for group in groups)
        return [_encodable(x if isinstance(x, str) else separator.join(x)) for x in cells]

    def _feature_cells(self, features: Features) -> list[str]:
        names = self._about.get("features", [])
        features = {} if features is None else features
        if not isinstance(features, Mapping) or features.keys() - names:
            wanted = f"Give a dict whose keys are among {names}" if names else "This model has none"
            raise InputError(f"The features are {features!r}. {wanted}.")
        return [_encodable(_feature_cell(features.get(name))) for name in names]

    def _reply(self, text: str, outputs: dict[str, Any]) -> Reply:
        """Puts the names of label groups, roles and labels on one row of the model's outputs."""
        groups, roles, labels = (self._about[key] for key in ("groups", "roles", "labels"))

        def by_group(values: list) -> dict[str, Any]:
            decoded = (x.decode() if isinstance(x, bytes) else x for x in values)
            return dict(zip(groups, decoded, strict=True))

        def by_label(values: list[float]) -> dict[str, dict[str, float]]:
            numbers = iter(values)
            return {group: {label: next(numbers) for label in labels[group]} for group in groups}

        padding = len(outputs["attention"]) - len(self._history)
        return Reply(
            labels=by_group(outputs["labels"]),
            confidence=by_group(outputs["confidence"]),
            next_labels=dict(zip(roles, map(by_group, outputs["next_labels"]), strict=True)),
            scores=by_label(outputs["scores"]),
            next_scores=dict(zip(roles, map(by_label, outputs["next_scores"]), strict=True)),
            attention=outputs["attention"][padding:],
            text=text,
        )


def _feature_cell(value: object) -> str:
    """Writes a feature's value as a table's cell would have it. None and NaN are left blank."""
    if isinstance(value, list | tuple | set):
        return ";".join(map(_feature_cell, value))
    return "" if value is None or (isinstance(value, float) and math.isnan(value)) else str(value)


def _encodable(text: str) -> str:
    """Replaces any half of a surrogate pair, as in JSON cut mid-emoji, which UTF-8 can't encode."""
    return text.encode(errors="surrogatepass").decode(errors="replace")
