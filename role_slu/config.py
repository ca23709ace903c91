"""Every setting of a model and its training."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from difflib import get_close_matches
from functools import wraps
from typing import Any, TypeVar

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.presets import preset_settings

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CHOICES = {
    "history": ("text", "labels", "both", "none"),
    "role_summaries": ("own_first", "sum"),
    "attention": ("none", "content", "time", "both"),
    "attention_level": ("sentence", "role", "both"),
    "decay": ("inverse", "convex", "linear", "concave", "universal", "context", "free"),
    "context": ("dense", "blstm"),
    "optimizer": ("muon", "adam"),
}
RANGES: dict[str, tuple[float, float]] = {
    "seed": (0, 2**31 - 1),
    "epochs": (1, 10_000),
    "word_size": (1, 4096),
    "common_words": (0, 1_000_000),
    "filters": (1, 4096),
    "ngram_buckets": (1, 2**24),
    "label_features": (1, 100_000),
    "recogniser_share": (0.0, 1.0),
    "window": (1, 256),
    "history_size": (1, 64),
    "history_features": (0, 4096),
    "history_units": (1, 4096),
    "most_branches": (1, 100_000),
    "hidden_size": (1, 4096),
    "batch_size": (1, 65_536),
    "run_length": (1, 65_536),
    "guidance": (0.0, 100.0),
    "next_action_weight": (0.0, 100.0),
    "passes": (1.0, 1000.0),
    "ngram_learning_rate": (0.0, 10.0),
    "dropout": (0.0, 0.9),
    "input_dropout": (0.0, 0.9),
    "word_dropout": (0.0, 0.9),
    "learning_rate": (0.0, 1.0),
    "word_learning_rate": (0.0, 1.0),
    "transformer_learning_rate": (0.0, 1.0),
    "weight_decay": (0.0, 10.0),
}

T = TypeVar("T")


def _starting_from_preset(cls: type[T]) -> type[T]:
    """Makes `preset` supply the defaults, so that any setting given beside it still wins."""
    assign = cls.__init__
    names = [x.name for x in fields(cls)]  # type: ignore[arg-type]

    @wraps(assign)
    def initialise(self: T, **settings: Any) -> None:
        for name in settings.keys() - names:
            close = get_close_matches(name, names, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(names)}."
            raise InputError(f"There is no setting {name!r}. {advice}")
        assign(self, **preset_settings(settings.get("preset")) | settings)
        object.__setattr__(self, "given", frozenset(settings))

    cls.__init__ = initialise  # type: ignore[method-assign, assignment]
    return cls


@_starting_from_preset
@dataclass(frozen=True, kw_only=True)
class Config(Layout):
    """The table's layout, the network and its training. docs/model.md describes each setting.

    >>> Config(labels=["act", "attributes"], history="both")
    >>> Config(preset="sem-role", attention="time")
    """

    preset: str | None = None
    history: str = "text"
    seed: int = 0
    epochs: int | None = None

    embeddings: str = "auto"
    word_size: int = 96
    common_words: int = 20_000
    encoder: str = "cnn"
    filters: int = 80
    subwords: bool = True
    ngrams: bool = True
    ngram_buckets: int = 2**17
    label_features: int = 96

    window: int = 12
    history_size: int = 4
    history_features: int = 48
    history_units: int = 48
    remember_guesses: bool = True
    role_branches: bool = True
    most_branches: int = 8
    share_branches: bool = False
    role_summaries: str = "own_first"

    attention: str = "time"
    attention_level: str = "sentence"
    decay: str = "convex"
    learn_decay: bool = True
    normalise_decay: bool = False

    context: str = "dense"
    hidden_size: int = 160
    softmax: bool = True
    favour_rare_labels: bool = True

    teacher: str = "auto"
    label_weights: dict[str, float] = field(default_factory=dict)
    guidance: float = 0.5
    next_action_weight: float = 0.5
    dropout: float = 0.3
    input_dropout: float = 0.2
    word_dropout: float = 0.1
    recogniser_share: float = 0.35
    cross_validate: bool = True
    passes: float = 10.0
    batch_size: int = 256
    run_length: int = 32
    optimizer: str = "muon"
    learning_rate: float = 0.004
    word_learning_rate: float = 0.002
    ngram_learning_rate: float = 1.0
    transformer_learning_rate: float = 0.0001
    weight_decay: float = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, choices in CHOICES.items():
            self._require(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        for name, (low, high) in RANGES.items():
            value, whole = getattr(self, name), isinstance(low, int)
            if value is not None or name != "epochs":
                number = type(value) is int or (not whole and isinstance(value, float))
                wanted = f"a {'whole ' * whole}number from {low:,} to {high:,}"
                self._require(
                    name, number and math.isfinite(value) and low <= value <= high, wanted
                )
        for name in (x.name for x in fields(self) if x.type is bool):
            self._require(name, type(getattr(self, name)) is bool, "true or false")
        weights = self.label_weights
        weighted = isinstance(weights, dict) and all(
            isinstance(label, str) and isinstance(x, int | float) and 0 <= x <= 1000
            for label, x in weights.items()
        )
        self._require("label_weights", weighted, 'weights from 0 to 1,000, as {"question": 3}')
        for name in ("embeddings", "encoder", "teacher"):
            value = getattr(self, name)
            self._require(name, isinstance(value, str) and value != "", "a name or a path, as text")
        self._require("history_size", self.history_size <= self.window, "no more than `window`")
        remembers = self.remember_guesses or self.history_features or self.history != "text"
        self._require("remember_guesses", bool(remembers), "true, or some `history_features`")
        if self.pretrained_encoder and self.context == "blstm":
            raise InputError(
                "The papers' word-level BiLSTM reads word vectors, so it can't be combined with "
                f"the encoder {self.encoder!r}. Leave out the preset, or use cnn or blstm."
            )

    def stated(self, read: "Config") -> dict[str, Any]:
        """The settings that were given to this one, and those that a table was `read` with."""
        given = vars(self)["given"]
        return {k: x for k, x in asdict(read).items() if k in given or x != getattr(self, k)}

    def continued(
        self, settings: dict[str, Any], has_column: Callable[[str], bool] = lambda name: True
    ) -> "Config":
        """For a model that starts from the one with these settings: they, under the new ones.

        It keeps the maps and column names, but not what settled doubts about the earlier files.
        """
        dropped = {x.name for x in fields(Layout)} | {"epochs", "seed"}
        dropped -= {"label_separator", "label_map", "role_map"}
        columns = {"dialogue": self.dialogue_columns, "labels": self.labels}
        columns |= {"speaker": (self.speaker,), "text": self.text_columns}
        dropped -= {name for name, wanted in columns.items() if all(map(has_column, wanted))}
        inherited = {name: x for name, x in asdict(self).items() if name not in dropped}
        return Config(**inherited | preset_settings(settings.get("preset")) | settings)

    def _require(self, name: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise InputError(f"The setting `{name}` is {getattr(self, name)!r}; use {wanted}.")

    @property
    def reads_labels(self) -> bool:
        return self.history in ("labels", "both")

    @property
    def reads_history_text(self) -> bool:
        return self.history in ("text", "both")

    @property
    def totals_labels(self) -> bool:
        """Whether a role's summary also has the decayed total of its history, which tells how
        often each label is in use. With guessed labels alone that gains next to nothing."""
        return self.reads_labels and self.context == "dense"

    @property
    def pretrained_encoder(self) -> bool:
        return self.encoder not in ("cnn", "blstm")

    @property
    def reads_spelling(self) -> bool:
        """A pretrained encoder has word pieces of its own."""
        return self.subwords and not self.pretrained_encoder

    @property
    def reach(self) -> int:
        """How many earlier utterances can affect an answer."""
        return 0 if self.history == "none" else self.window
