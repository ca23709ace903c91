"""Makes a new, compiled model, with its vocabulary and its starting weights."""

from collections.abc import Sequence
from unicodedata import normalize

import keras
import numpy as np

from role_slu import layers
from role_slu.config import ENGLISH, Config
from role_slu.errors import InputError
from role_slu.layers.tokenizer import FIRST_WORD, UNKNOWN
from role_slu.model.network import Given
from role_slu.plumbing.console import note
from role_slu.pretrained import word_vectors
from role_slu.pretrained.multilingual import multilingual_vectors
from role_slu.saving.contents import load_model
from role_slu.saving.folder import BASE
from role_slu.saving.manifest import Manifest
from role_slu.training import vocabulary
from role_slu.training.design import Design
from role_slu.training.loss import losses
from role_slu.training.optimizer import make_optimizer
from role_slu.training.transfer import Inherited, Source, start_new_labels_low, transfer_weights
from role_slu.training.vocabulary import Words
from role_slu.transcripts import MAX_WORDS, Corpus, Schema

WORD_SCALE = 0.3
# Inherited weights learn at a share of the usual rate, which is between these two.
BASE_RATE, LOWEST_RATE = 0.5, 0.1


def new_model(
    config: Config, schema: Schema, train: Corpus, earlier: Source | None, design: Design
) -> keras.Model:
    if (policy := keras.config.dtype_policy().name) != "float32":
        raise InputError(
            f"Keras's dtype policy is {policy}, and role-slu's layers work only in float32. Call "
            'keras.config.set_dtype_policy("float32") first.'
        )
    keras.utils.set_random_seed(config.seed)
    if earlier and earlier.config.encoder != config.encoder:
        raise InputError(
            f"The model to start from has the encoder {earlier.config.encoder!r}, but this one has "
            f"{config.encoder!r}. Use the same encoder, or train from the start."
        )
    start = (_FromTransformer if config.pretrained_encoder else _FromWords)(config, train, earlier)
    new = Source(design.build(config, schema, start.given), config, schema)
    if isinstance(new.layers.get("ngrams"), layers.WeightedNgrams):
        vocabulary.set_rarity(new.model, train.text)
    kept = transfer_weights(start.source, new) if start.source else {}
    start.set_words(new.model)
    vocabulary.set_familiarity(new.model, train.text, start.words, start.familiar)

    for layer in new.model.layers:
        if layer.name in design.frozen:
            layer.trainable = False
    rate = BASE_RATE
    if earlier:
        note(
            f"Starting from the weights of an earlier model, which knows "
            f"{earlier.shared_labels(new)} of the {schema.n_labels} labels."
            + ("" if kept else " None of its layers fits this network, so nothing is kept.")
        )
        if earlier.has_the_task_of(new):  # a few new rows must not outweigh many old ones
            start_new_labels_low(earlier, new)
            rows = train.labelled.sum()
            rate = max(rate * float(rows / (rows + earlier.rows)), LOWEST_RATE)
    if start.source and (design.template or design.layers):
        ours = Source(Design().build(config, schema, start.given), config, schema)
        _note_lost_weights(transfer_weights(start.source, ours), kept, earlier is not None)
    slowed = {weight.path: rate for weights in kept.values() for weight in weights}
    compile_model(new.model, config, schema, slowed)
    return new.model


def _note_lost_weights(usual: Inherited, kept: Inherited, from_earlier: bool) -> None:
    """Names the layers that inherit less than they would in our own network, given as `usual`."""
    if afresh := [
        name for name, weights in usual.items() if len(kept.get(name, ())) < len(weights)
    ]:
        source = "the earlier model" if from_earlier else "the pretrained base model"
        note(
            f"Because of your own layers, these layers can't take all their weights from {source}, "
            f"and start with random ones: {', '.join(afresh)}. To compare your layer with the "
            "built-in one fairly, train another model with the built-in one given in `layers`."
        )


def compile_model(
    model: keras.Model, config: Config, schema: Schema, slowed: dict[str, float] | None = None
) -> None:
    model.compile(make_optimizer(model, config, slowed or {}), losses(model, config, schema))


def _familiar(source: Source | None) -> np.ndarray:
    found = [x for x in source.model.layers if x.name == "familiarity"] if source else []
    return found[0].table.numpy() if found else np.zeros((0, 2))


class _FromTransformer:
    """The start of a model whose sentence encoder is a pretrained transformer."""

    def __init__(self, config: Config, train: Corpus, earlier: Source | None) -> None:
        from role_slu.pretrained.transformer import load_transformer

        tokenizer, encoder = load_transformer(config.encoder, MAX_WORDS, normalise=True)
        self.source, self.given = earlier, Given(tokenizer, encoder.vocabulary_size, encoder)
        self.words: list[str] = []
        self.familiar = _familiar(earlier)

    def set_words(self, model: keras.Model) -> None:
        """Does nothing, since the word vectors came with the encoder."""


class _FromWords:
    """The start of a model that has word vectors of its own.

    Its vocabulary has the inherited words, then those with a pretrained vector, then the rest.
    """

    def __init__(self, config: Config, train: Corpus, earlier: Source | None) -> None:
        said = Words.of(train)
        base = _base() if config.embeddings == "auto" else None
        fits = base and (base.config.word_size, base.config.encoder) == (config.word_size, "cnn")
        self.source = earlier or (base if fits else None)
        english = _vocabulary(base)
        foreign = base is not None and not said.are_english()
        self.inherited = _vocabulary(self.source) if earlier or not foreign else []
        self.familiar = _familiar(self.source if self.inherited else None)
        trimmed = base and fits and not earlier and config.common_words < base.config.common_words
        if trimmed:
            self.inherited = self.inherited[: config.common_words]
            self.familiar = self.familiar[: FIRST_WORD + config.common_words]

        # Sources of vectors spell their words with composed accents.
        learned = said.worth_a_vector(config.rare_words)
        wanted = [normalize("NFC", word) for word in learned]
        covered: list[str] = []
        self.vectors = np.zeros((0, config.word_size), np.float32)
        if base and (foreign or trimmed):
            table = base.model.get_layer("words").table.numpy()[FIRST_WORD:]
            anchors = dict(zip(english, table, strict=True))
            if foreign:
                covered, self.vectors = multilingual_vectors(wanted, config, anchors)
            elif covered := [word for word in learned if word in anchors]:
                self.vectors = np.stack([anchors[word] for word in covered])
        elif config.embeddings.lower() != "none" and not fits:
            name = ENGLISH if base else config.embeddings
            covered, vectors = word_vectors(name, wanted, config.word_size, config.common_words)
            self.vectors = WORD_SCALE * vectors
        self.covered = vocabulary.normalised(covered)

        public = set(english) | (set(self.covered) - set(said.counts))
        if earlier and earlier.model.get_layer("tokenizer").normalise:
            public |= set(self.inherited)  # it has hidden its own private words
        taken = set(self.inherited)
        candidates = list(dict.fromkeys([*self.covered, *learned]))
        pairs = zip(candidates, vocabulary.aliases_of(candidates), strict=True)
        added = [word for word, alias in pairs if word not in taken and alias not in taken]
        self.words = [*self.inherited, *added]
        stored = said.stored(self.words, public)
        tokenizer = layers.Tokenizer(stored, normalise=True, name="tokenizer")
        self.given = Given(tokenizer, tokenizer.size)

    def set_words(self, model: keras.Model) -> None:
        """Gives each word that was not inherited its pretrained vector, or that of its spelling."""
        layer, first = model.get_layer("words"), len(self.inherited)
        table, added = layer.table.numpy(), self.words[first:]
        if layer.subwords and added:
            if self.covered and not self.inherited:
                spread = self.vectors - table[UNKNOWN]
                layer.pieces.assign(vocabulary.fit_pieces(self.covered, spread, layer.subwords))
            pieces = layer.pieces.numpy().astype(np.float32)
            spelled = vocabulary.spelling_matrix(added, layer.subwords) @ pieces
            table[FIRST_WORD + first :] = spelled + table[UNKNOWN]
        ids = {word: number for number, word in enumerate(added, FIRST_WORD + first)}
        for word, vector in zip(self.covered, self.vectors, strict=True):
            if word in ids:
                table[ids[word]] = vector
        layer.table.assign(table)


def _base() -> Source:
    manifest = Manifest.read(BASE)
    return Source(load_model(BASE, manifest), manifest.config, manifest.schema)


def _vocabulary(source: Source | None) -> Sequence[str]:
    return vocabulary.normalised(source.model.get_layer("tokenizer").vocabulary) if source else []
