"""Every setting of a model and its training."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout, Options, merged, noting_given
from role_slu.presets import preset_settings

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MODEL_CHOICES = {
    "history": ("text", "labels", "both", "none"),
    "role_summaries": ("own_first", "sum"),
    "attention": ("none", "content", "time", "both"),
    "attention_level": ("sentence", "role", "both"),
    "decay": ("inverse", "convex", "linear", "concave", "universal", "context", "free"),
    "context": ("dense", "blstm"),
    "optimizer": ("muon", "adam"),
}


def _number(default: float | None, *, low: float, high: float) -> Any:
    """A setting with a range. If the range is of whole numbers, the setting must be one."""
    return field(default=default, metadata={"range": (low, high)})


@noting_given
@dataclass(frozen=True, kw_only=True)
class Config(Layout):
    """The table's layout, the network and its training. docs/model.md describes each setting.

    >>> Config(labels=["act", "attributes"], history="both")
    >>> Config(preset="sem-role", attention="time")
    """

    codebook: Any = ()  # a file or a table of definitions, which is kept as its codes
    preset: str | None = None
    history: str = "text"
    seed: int = _number(0, low=0, high=2**31 - 1)
    epochs: int | None = _number(None, low=1, high=10_000)

    embeddings: str = "auto"
    word_size: int = _number(96, low=1, high=4096)
    common_words: int = _number(20_000, low=0, high=1_000_000)
    encoder: str = "cnn"
    filters: int = _number(80, low=1, high=4096)
    subwords: bool = True
    ngrams: bool = True
    ngram_buckets: int = _number(2**17, low=1, high=2**24)
    label_features: int = _number(96, low=1, high=100_000)

    window: int = _number(12, low=1, high=256)
    history_size: int = _number(4, low=1, high=64)
    history_features: int = _number(48, low=0, high=4096)
    history_units: int = _number(48, low=1, high=4096)
    remember_guesses: bool = True
    role_branches: bool = True
    most_branches: int = _number(8, low=1, high=100_000)
    share_branches: bool = False
    role_summaries: str = "own_first"

    attention: str = "time"
    attention_level: str = "sentence"
    decay: str = "convex"
    learn_decay: bool = True
    normalise_decay: bool = False

    context: str = "dense"
    hidden_size: int = _number(160, low=1, high=4096)
    softmax: bool = True
    favour_rare_labels: bool = True

    teacher: str = "auto"
    keep_labels: bool = True
    label_weights: dict[str, float] = field(default_factory=dict)
    guidance: float = _number(0.5, low=0.0, high=100.0)
    next_action_weight: float = _number(0.5, low=0.0, high=100.0)
    dropout: float = _number(0.3, low=0.0, high=0.9)
    input_dropout: float = _number(0.2, low=0.0, high=0.9)
    word_dropout: float = _number(0.1, low=0.0, high=0.9)
    recogniser_share: float = _number(0.35, low=0.0, high=1.0)
    cross_validate: bool = True
    passes: float = _number(10.0, low=1.0, high=1000.0)
    batch_size: int = _number(256, low=1, high=65_536)
    run_length: int = _number(32, low=1, high=65_536)
    optimizer: str = "muon"
    learning_rate: float = _number(0.004, low=0.0, high=1.0)
    word_learning_rate: float = _number(0.002, low=0.0, high=1.0)
    ngram_learning_rate: float = _number(1.0, low=0.0, high=10.0)
    transformer_learning_rate: float = _number(0.0001, low=0.0, high=1.0)
    weight_decay: float = _number(1.0, low=0.0, high=10.0)

    def __post_init__(self, _given: Options | None) -> None:
        super().__post_init__(_given)
        object.__setattr__(self, "codebook", _codes(self.codebook))
        for name, choices in MODEL_CHOICES.items():
            self._require(name, getattr(self, name) in choices, f"one of {', '.join(choices)}")
        for setting in fields(self):
            value = getattr(self, setting.name)
            if setting.type is bool:
                self._require(setting.name, type(value) is bool, "true or false")
            elif "range" in setting.metadata and value is not setting.default:
                low, high = setting.metadata["range"]
                whole = isinstance(low, int)
                is_number = type(value) is int or (not whole and isinstance(value, float))
                wanted = f"a {'whole number' if whole else 'number'} from {low:,} to {high:,}"
                self._require(setting.name, is_number and low <= value <= high, wanted)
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

    @classmethod
    def defaults(cls, given: Options) -> dict[str, Any]:
        return preset_settings(given.get("preset"))

    def remembered(self) -> "Config":
        """The same settings as a model keeps them: only those unlike their defaults are given."""
        plain = Config(preset=self.preset)
        given = {k: x for k, x in self.given.items() if x != getattr(plain, k)}
        return merged(plain if self.preset else Config(), given)

    def for_training(
        self, table: Options, earlier: "Config | None", has_column: Callable[[str], bool]
    ) -> "Config":
        """These settings, over those that the `table` was read with, over an `earlier` model's."""
        if earlier is None:
            return merged(Config(), table, self.given)
        own = {*earlier.table_options, "epochs", "seed", "keep_labels", *self.defaults(self.given)}
        network = {name: value for name, value in earlier.given.items() if name not in own}
        inherited = earlier.passed_on(has_column, {**table, **self.given})
        return merged(Config(), network, inherited, table, self.given)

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
    def reach(self) -> int:
        """How many earlier utterances can affect an answer."""
        return 0 if self.history == "none" else self.window


def _codes(codebook: Any) -> tuple[dict[str, str], ...]:
    if codebook is None or (isinstance(codebook, tuple | list) and not codebook):
        return ()
    from role_slu.transcripts.codebook import read_codebook  # only now, since it imports pandas

    return read_codebook(codebook)
