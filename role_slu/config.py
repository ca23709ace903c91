"""Every setting of a model and its training."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import Any

from role_slu.errors import InputError
from role_slu.layout import Layout, Options, merged, noting_given
from role_slu.presets import preset_settings

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
MOST_WEIGHT = 1000  # of a label, in `label_weights`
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
    """Declares a setting with a range. If `low` is an int, the setting must be a whole number."""
    return field(default=default, metadata={"range": (low, high)})


@noting_given
@dataclass(frozen=True, kw_only=True)
class Config(Layout):
    """All the settings: how a table is read, the network, and its training.

    Give settings by name. A `Config` can't be changed; make a changed copy with
    `dataclasses.replace`. On the command line, any setting can go in a `--config` file, and the
    common ones have options of their own.

    `Config` also takes every table option of `Layout`, such as `labels` and `role_map`. A setting
    that you give wins over a preset's, a table's or an earlier model's, even if it equals its
    default.

    Attributes: The common settings
        codebook: The labels' definitions, as a file or a DataFrame with the columns `label` and
            `definition`. The model keeps them for its card, workbooks and reports. By default
            there is none.
        preset: The name of a model from the papers. It changes the defaults of many settings.
            "blstm", "sem", "sem-role", "nl", "nl-role" and "nl-role-guided" are from Chi et al.
            (2017), and "time-aware" is from Chen et al. (2017). Default: None.
        history: What the model reads of earlier utterances: their "text", their true "labels",
            "both", or "none". Use "both" where some labels are known as the dialogue happens, such
            as a bot's own acts. Default: "text".
        seed: The seed of training's random choices. On one CPU, the same seed gives the same model.
            Default: 0, from 0 to 2,147,483,647.
        epochs: Exactly how many epochs to train for. The best one is kept. Without it, the number
            follows from `passes`. Default: None, from 1 to 10,000.

    Attributes: Reading an utterance
        embeddings: Where the word vectors come from: a Hugging Face model's name or folder, a GloVe
            or word2vec text file, or "none" to learn them from scratch. Only with "auto" does
            training start from the pretrained base model in the package, with multilingual vectors
            if the text isn't English. Default: "auto".
        word_size: The size of a word vector. Pretrained vectors are reduced to it by PCA. With
            another size than the default, the pretrained base model isn't used. Default: 96, from 1
            to 4,096.
        common_words: How many pretrained words are kept besides those in the training text. From
            the default upwards, all of the base model's words are kept. Default: 20,000, from 0 to
            1,000,000.
        encoder: What turns an utterance's words into one vector: "cnn", "blstm", or the name or
            folder of a BERT or DistilBERT model to fine-tune. Default: "cnn".
        filters: The number of the CNN's filters of each width. For the encoder "blstm", it is the
            number of units in each direction. Default: 80, from 1 to 4,096.
        subwords: Whether the model also reads character n-grams, which give an unknown word a
            vector. Default: True.
        ngrams: Whether there is a linear path, in which hashed words, word pairs and character
            n-grams vote directly on the labels. It helps with rare labels and small tables.
            Default: True.
        ngram_buckets: The number of rows in the linear path's hash table. Default: 131,072, from 1
            to 16,777,216.
        label_features: With more labels than this, the linear path and the labels that history
            remembers pass through a layer of this many units, to keep the model small. Default: 96,
            from 1 to 100,000.

    Attributes: Reading the history
        window: How many utterances back the model can read, whoever said them. Default: 12, from 1
            to 256.
        history_size: How many of each role's last utterances are read, within that window. It can't
            be more than `window`. Default: 4, from 1 to 64.
        history_features: The size of the short vector (the layer `gist`) that history keeps of each
            utterance's text. With 0, history has only true or predicted labels. Default: 48, from 0
            to 4,096.
        history_units: The number of units in each direction of a role's BiLSTM. Default: 48, from 1
            to 4,096.
        remember_guesses: Whether history keeps each utterance's labels as the layer `guidance`
            predicts them from that utterance alone. Default: True.
        role_branches: Whether each role has a branch, which is its own BiLSTM over its utterances.
            If not, one BiLSTM reads everyone's. Default: True.
        most_branches: The most roles that get a branch each. With more roles there are two
            branches, for the same role and for the other roles. Default: 8, from 1 to 100,000.
        share_branches: Whether all the branches have the same weights, as the base model's do.
            Default: False.
        role_summaries: How the branches' summaries are combined. "own_first" joins the current
            speaker's summary to the sum of the others', and "sum" adds them all up, as Chi et al.
            (2017) do. Default: "own_first".

    Attributes: Attention to the history
        attention: What decides the weight on an earlier utterance: how long ago it was said
            ("time"), what it says ("content"), "both", or "none". Default: "time".
        attention_level: What is weighted: each utterance ("sentence"), each role's summary
            ("role"), or "both". Default: "sentence".
        decay: The curve by which time attention falls with the distance d. "inverse" is 1 / d,
            "convex" is 1 / (a d^b), "linear" is max(e d + f, 0), and "concave" is
            1 / (1 + (d / D0)^n). "universal" mixes the last three, "context" predicts that mix's
            parameters from the dialogue, and "free" learns a weight for each distance. Default:
            "convex".
        learn_decay: Whether the curve's parameters are trained. If not, they keep their published
            values. Default: True.
        normalise_decay: Whether each role's weights are scaled to sum to 1. Default: False.

    Attributes: Choosing labels
        context: What joins the current utterance to the summary of its history. "dense" is a dense
            layer, and "blstm" is the papers' BiLSTM over the utterance's words, which can't be
            combined with a BERT `encoder`. Default: "dense".
        hidden_size: The number of units in that layer. Default: 160, from 1 to 4,096.
        softmax: Whether a label group with one label a row is trained with a softmax. If not, every
            label has its own sigmoid. Default: True.
        favour_rare_labels: Whether calibration fits an offset that favours rare labels, which
            trades a little pooled F1 for macro F1. Default: True.

    Attributes: What is trained on
        teacher: The model that labels the unlabelled rows for self-training: a role-slu model's
            folder, a BERT or DistilBERT model's name or folder, or "none". "auto" uses MiniLM where
            there are few labelled rows and many unlabelled ones. Default: "auto".
        keep_labels: With `init_from`, whether to keep the earlier model's labels and roles that the
            new table lacks. `--drop-labels` sets it to false. Default: True.
        label_weights: How much each label counts in the loss, on the rows that have it, as in
            `{"question": 3}`. A weight is from 0 to 1,000. By default every label counts 1.
        guidance: The weight of the loss on predicting an utterance's labels from it alone. Default:
            0.5, from 0 to 100.
        next_action_weight: The weight of the loss on next-action prediction. Default: 0.5, from 0
            to 100.
        dropout: The dropout rate on sentence and context vectors. Default: 0.3, from 0 to 0.9.
        input_dropout: The dropout rate on word vectors and the summary of the history. Default:
            0.2, from 0 to 0.9.
        word_dropout: The share of words that are hidden in training. Default: 0.1, from 0 to 0.9.
        recogniser_share: The share of the text that, in each epoch, is rewritten as a speech
            recogniser might: without case or punctuation, and often with wrong words. Default:
            0.35, from 0 to 1.
        cross_validate: Whether a table that is too small to spare a validation set is
            cross-validated, so that the final model is trained on every row. If not, some rows are
            held out all the same. Default: True.

    Attributes: The optimiser
        passes: The number of epochs for 16,000 labelled rows. A smaller table gets somewhat more,
            and a larger one fewer, from 2 to 60. A BERT `encoder` gets about a third as many.
            Default: 10, from 1 to 1,000.
        batch_size: The most labelled utterances in a batch. Small tables get smaller batches.
            Default: 256, from 1 to 65,536.
        run_length: The most labelled utterances in a run. A batch is made of several runs of
            consecutive utterances, which share their history. Default: 32, from 1 to 65,536.
        optimizer: What trains the layers' weight matrices: "muon" or "adam". A BERT `encoder` is
            always trained with Adam. Default: "muon".
        learning_rate: The peak learning rate, for all the weights but the three kinds below.
            All four are raised a little for a small table, unless you give `epochs` or a BERT
            `encoder`. Default: 0.004, from 0 to 1.
        word_learning_rate: The peak learning rate of the word vectors. Default: 0.002, from 0 to 1.
        ngram_learning_rate: The peak learning rate of the linear path's table, which is trained
            with Adagrad. Default: 1, from 0 to 10.
        transformer_learning_rate: The peak learning rate of a BERT `encoder`. Default: 0.0001, from
            0 to 1.
        weight_decay: The decay of the weight matrices at each step, as a multiple of the learning
            rate. With the optimizer "adam", use 0.05. Default: 1, from 0 to 10.

    Raises:
        InputError: If there is no setting of that name, if a value is not one that its setting
            allows, or if two settings can't be combined.

    Examples:
        >>> from role_slu import Config
        >>> Config(labels=["act", "topic"], history="both").labels
        ('act', 'topic')
        >>> config = Config(preset="time-aware", window=8)
        >>> config.history, config.attention, config.window
        ('labels', 'time', 8)
        >>> Config(dropout=2)
        Traceback (most recent call last):
        role_slu.errors.InputError: The setting `dropout` is 2; use a number from 0.0 to 0.9.
    """

    codebook: Any = ()  # given as a file or a table, and kept as a dict for each label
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
        object.__setattr__(self, "codebook", _codebook_rows(self.codebook))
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
        wanted = f'weights from 0 to {MOST_WEIGHT:,}, as in {{"question": 3}}'
        self._require("label_weights", _are_weights(self.label_weights), wanted)
        for name in ("embeddings", "encoder", "teacher"):
            value = getattr(self, name)
            self._require(name, isinstance(value, str) and value != "", "a name or a path, as text")
        self._require("history_size", self.history_size <= self.window, "no more than `window`")
        if self.history == "text" and self.history_features == 0:  # or history would hold nothing
            wanted = "true, or set `history_features` above 0"
            self._require("remember_guesses", self.remember_guesses, wanted)
        if self.pretrained_encoder and self.context == "blstm":
            raise InputError(
                "The papers' word-level BiLSTM reads word vectors, so it can't be combined with "
                f"the encoder {self.encoder!r}. Leave out the preset, or use cnn or blstm."
            )

    @classmethod
    def defaults(cls, given: Options) -> dict[str, Any]:
        """Returns the settings of the preset that was given, which replace the usual defaults."""
        return preset_settings(given.get("preset"))

    def remembered(self) -> "Config":
        """Returns these settings as a model keeps them: one at its default is no longer `given`."""
        plain = Config(preset=self.preset)
        given = {k: x for k, x in self.given.items() if x != getattr(plain, k)}
        return merged(plain if self.preset else Config(), given)

    def for_training(
        self, table: Options, earlier: "Config | None", has_column: Callable[[str], bool]
    ) -> "Config":
        """Returns the settings to train with.

        These settings override the table's, and the table's override the earlier model's.

        Args:
            table: The options that the training table was read with.
            earlier: The settings of the model to start from, if there is one.
            has_column: Tells whether the training table has a column. The earlier model's names of
                columns are inherited only where it does.
        """
        if earlier is None:
            return merged(Config(), table, self.given)
        # These were about the earlier table or the earlier run, or a new preset replaces them.
        left = {*earlier.table_options, "epochs", "seed", "keep_labels", *self.defaults(self.given)}
        network = {name: value for name, value in earlier.given.items() if name not in left}
        inherited = earlier.passed_on(has_column, {**table, **self.given})
        return merged(Config(), network, inherited, table, self.given)

    def _require(self, name: str, is_valid: bool, wanted: str) -> None:
        if not is_valid:
            raise InputError(f"The setting `{name}` is {getattr(self, name)!r}; use {wanted}.")

    @property
    def reads_labels(self) -> bool:
        """Whether the model reads the true labels of earlier utterances."""
        return self.history in ("labels", "both")

    @property
    def reads_history_text(self) -> bool:
        """Whether the model reads the text of earlier utterances."""
        return self.history in ("text", "both")

    @property
    def totals_labels(self) -> bool:
        """Whether a role's summary also has the decayed total of its history.

        That total tells how often each label is in use. It helps only where true labels are read.
        """
        return self.reads_labels and self.context == "dense"

    @property
    def pretrained_encoder(self) -> bool:
        """Whether `encoder` names a BERT or DistilBERT model."""
        return self.encoder not in ("cnn", "blstm")

    @property
    def reach(self) -> int:
        """How many earlier utterances can affect a prediction."""
        return 0 if self.history == "none" else self.window


def _are_weights(weights: object) -> bool:
    return isinstance(weights, dict) and all(
        isinstance(label, str) and isinstance(weight, int | float) and 0 <= weight <= MOST_WEIGHT
        for label, weight in weights.items()
    )


def _codebook_rows(codebook: Any) -> tuple[dict[str, str], ...]:
    if codebook is None or (isinstance(codebook, tuple | list) and not codebook):
        return ()
    from role_slu.transcripts.codebook import read_codebook  # only now, since it imports pandas

    return read_codebook(codebook)
