"""Live use, one utterance at a time. The same for a model, an export and a server."""

from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from unicodedata import normalize

import numpy as np

from role_slu.errors import InputError
from role_slu.inference.requests import Request, Turn, build_request
from role_slu.turns.cutting import Cut, by_sentences

Answer = Callable[[Request], Mapping[str, Any]]
Cells = str | Mapping[str, str | Sequence[str]] | None
Features = Mapping[str, Any] | None


@dataclass(frozen=True)
class Reply:
    """Labels are cells, as in `predicted_X`. Keys are label groups, within roles for `next_`."""

    labels: dict[str, str]
    confidence: dict[str, float]
    next_labels: dict[str, dict[str, str]]
    scores: dict[str, dict[str, float]] = field(repr=False)
    next_scores: dict[str, dict[str, dict[str, float]]] = field(repr=False)
    attention: list[float] = field(repr=False)  # on each remembered utterance, oldest first
    text: str = field(default="", repr=False)  # what was heard


class Conversation:
    """Remembers the last `window` utterances, so memory is bounded however long the call.

    Args:
        description: The content of an export's labels.json.
        answer: Answers a `serving_default` request that has one row, padded on the left to
            `window`. If it raises, the utterance is not remembered.
        rename: Gives the name under which the model knows a speaker.
        cut: Finds the units of turns, for `hear_turn`.
    """

    def __init__(
        self,
        description: dict[str, Any],
        answer: Answer,
        rename: Callable[[str], str] = str,
        cut: Cut = by_sentences,
    ) -> None:
        self._about, self._answer, self._rename = description, answer, rename
        self._history: deque[Turn] = deque(maxlen=description["window"])
        self._unnamed, self._cut = count(1), cut

    def hear(
        self, speaker: str, text: str, labels: Cells = None, features: Features = None
    ) -> Reply:
        """Tags one utterance, and remembers it.

        Args:
            speaker: A role, or any name where speakers are people.
            text: What was said.
            labels: Its true labels, if known: a cell, or a dict of cells by label group. Only a
                model that reads history labels uses them, for the next action and later utterances.
            features: Its value of each feature, by name. One that is left out or None is unknown.

        Returns:
            The utterance's labels, and each role's next action.

        Raises:
            InputError: If the model doesn't know the speaker, a label group or a feature.
        """
        return self._hear(self._speaker(speaker, text), _encodable(text), labels, features)

    def hear_turn(self, speaker: str, text: str, features: Features = None) -> list[Reply]:
        """Cuts a whole turn into units, as `--split` does, and hears each.

        Each unit has the turn's `features`, and its reply has it as `text`. If one fails, none is
        remembered.
        """
        name, before = self._speaker(speaker, text), self._history.copy()
        try:
            units = self._cut([_encodable(text)])[0]
            return [self._hear(name, unit, None, features) for unit in units]
        except BaseException:
            self._history = before
            raise

    def _speaker(self, speaker: str, text: str) -> str:
        if not isinstance(speaker, str) or not isinstance(text, str):
            raise InputError(
                f"Give the speaker and the text as strings, not {speaker!r}, {text!r}."
            )
        if self._about["people"] and not speaker.strip():
            speaker = f"(unnamed speaker {next(self._unnamed)})"
        return _name(self._rename(speaker))

    def _hear(self, name: str, text: str, labels: Cells, features: Features) -> Reply:
        cells = [_encodable(cell) for cell in self._cells(labels)]
        turn = Turn(name, text, cells, self._feature_cells(features))
        outputs = self._answer(build_request(self._about, [[*self._history, turn]]))
        reply = self._reply(text, {key: np.asarray(values)[0] for key, values in outputs.items()})
        self._history.append(turn)
        return reply

    def _cells(self, labels: Cells) -> list[str]:
        groups = self._about["groups"]
        if isinstance(labels, str | list | tuple) and len(groups) == 1:
            labels = {groups[0]: labels}
        labels = labels or {}
        if not isinstance(labels, Mapping) or labels.keys() - groups:
            raise InputError(
                f"Give labels as a dict whose keys are among {groups}, not {labels!r}."
            )
        cells = (labels.get(group) or "" for group in groups)
        return [x if isinstance(x, str) else self._about["label_separator"].join(x) for x in cells]

    def _feature_cells(self, features: Features) -> list[str]:
        names, features = self._about.get("features", []), {} if features is None else features
        if not isinstance(features, Mapping) or features.keys() - names:
            wanted = f"Give a dict whose keys are among {names}" if names else "This model has none"
            raise InputError(f"The features are {features!r}. {wanted}.")
        return [_encodable(_feature_cell(features.get(name))) for name in names]

    def _reply(self, text: str, outputs: dict[str, np.ndarray]) -> Reply:
        groups, roles, names = (self._about[key] for key in ("groups", "roles", "labels"))

        def cells(values: np.ndarray) -> dict[str, str]:
            texts = (x.decode() if isinstance(x, bytes) else x for x in values.tolist())
            return dict(zip(groups, texts, strict=True))

        def scores(values: np.ndarray) -> dict[str, dict[str, float]]:
            numbers = iter(values.tolist())
            return {group: {name: next(numbers) for name in names[group]} for group in groups}

        attention = outputs["attention"].tolist()
        return Reply(
            labels=cells(outputs["labels"]),
            confidence=dict(zip(groups, outputs["confidence"].tolist(), strict=True)),
            next_labels=dict(zip(roles, map(cells, outputs["next_labels"]), strict=True)),
            scores=scores(outputs["scores"]),
            next_scores=dict(zip(roles, map(scores, outputs["next_scores"]), strict=True)),
            attention=attention[len(attention) - len(self._history) :],
            text=text,
        )


def _feature_cell(value: object) -> str:
    """As a table's cell would have it. NaN, which differs from itself, is unknown."""
    if isinstance(value, list | tuple | set):
        return ";".join(map(_feature_cell, value))
    return "" if value is None or (isinstance(value, float) and value != value) else str(value)


def _encodable(text: str) -> str:
    """Half of a surrogate pair, as in JSON cut mid-emoji, has no UTF-8 form."""
    return text.encode(errors="surrogatepass").decode(errors="replace")


def _name(speaker: str) -> str:
    """Tables compare names in this normal form, which the graph can't compute."""
    return normalize("NFKC", _encodable(speaker))
