"""The steps that the papers' network and the default one share, apart from the role branches."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import keras
from keras import KerasTensor
from keras.layers import Dense, Layer

from role_slu import layers
from role_slu.config import Config
from role_slu.layers import FeatureEncoder, LabelVotes
from role_slu.layers.groups import logit_count
from role_slu.model.inputs import network_inputs
from role_slu.transcripts import Schema
from role_slu.transcripts.features import Feature
from role_slu.transcripts.names import header_key, name_key

NAME = "role_slu"  # of a network that we built; one that the user assigned has another name
SUBWORDS = 2**14  # rows in the table of character n-grams' vectors
PATHS = ("understanding", "linear_path")  # the logits that the decoder blends
VOTES = "feature_votes"  # what it also reads, where a feature is a column of labels
IS_KNOWN, ITS_NUMBER = "IS KNOWN", "NUMBER"  # entries of a feature; no category is in capitals

KerasTensors = dict[str, KerasTensor]
Select = Callable[[KerasTensor], KerasTensor]  # from every utterance to the rows to predict


@dataclass(frozen=True)
class Given:
    """The layers that settings alone can't make.

    Attributes:
        tokenizer: The layer that turns text into ids.
        n_words: The number of ids that the tokenizer gives.
        transformer: The sentence encoder, if it is a pretrained one.
        own: For a key of `Tagger(layers=...)`, a function that makes the user's layer.
    """

    tokenizer: Layer
    n_words: int
    transformer: Layer | None = None
    own: Mapping[str, Callable[[], Layer]] = field(default_factory=dict)


class WordTensors(NamedTuple):
    """Every utterance's tokens, packed end to end. `WordVectors` describes the shapes."""

    ids: KerasTensor
    lengths: KerasTensor
    vectors: KerasTensor | None  # one for each distinct word; a transformer has its own
    kinds: KerasTensor | None  # which of the vectors each token has
    spelling: tuple[KerasTensor, ...]  # what `WeightedNgrams` reads; empty without subwords


def label_groups(schema: Schema, softmax: bool = True) -> list[dict[str, Any]]:
    """Returns the groups as `Decoder` takes them. Without `softmax`, each label has a sigmoid."""
    return [
        {
            "size": len(group.labels),
            "kind": group.kind if softmax else "any",
            "optional": group.optional,
            "used_by": list(group.used_by),
            "kinds": [limits.kind for limits in group.role_limits],
            "ruled_out": [list(map(group.labels.index, x.ruled_out)) for x in group.role_limits],
        }
        for group in schema.groups
    ]


def keras_inputs(config: Config, schema: Schema) -> KerasTensors:
    """Returns the network's symbolic inputs, by name."""
    return {
        name: keras.Input(shape, dtype=dtype, name=name)
        for name, (shape, dtype) in network_inputs(config, schema).items()
    }


def current_rows(inputs: KerasTensors) -> Select:
    """Returns a function that picks the rows to predict, from an entry for each utterance."""
    select = layers.SelectRows(name="current")
    return lambda values: select(values, inputs["rows"])


def read_words(config: Config, given: Given, text: KerasTensor) -> WordTensors:
    """Tokenises the text, and looks up its word vectors."""
    if given.transformer:
        ids, lengths = given.tokenizer(text)
        return WordTensors(ids, lengths, vectors=None, kinds=None, spelling=())
    embedding = layers.WordVectors(
        words=given.n_words,
        size=config.word_size,
        word_dropout=config.word_dropout,
        subwords=SUBWORDS if config.subwords else 0,
        dropout=config.input_dropout,
        name="words",
    )
    if not config.subwords:
        ids, lengths = given.tokenizer(text)
        vectors, kinds = embedding(ids, distinct=True)
        return WordTensors(ids, lengths, vectors, kinds, spelling=())
    ids, lengths, strings, string_of_token = given.tokenizer(text, with_words=True)
    hashes, owners = layers.CharacterNgrams(name="subwords")(strings)
    vectors, kinds = embedding(ids, string_of_token, hashes, owners, distinct=True)
    return WordTensors(ids, lengths, vectors, kinds, (strings, string_of_token, hashes, owners))


def encode_sentences(config: Config, given: Given, words: WordTensors) -> KerasTensor:
    """Returns a vector for each utterance, from one encoder for every role and position."""
    if given.transformer:
        return given.transformer(words.ids, words.lengths)
    if "sentence_encoder" in given.own:
        encoder = layers.OwnEncoder(given.own["sentence_encoder"](), name="sentence_encoder")
    elif config.encoder == "blstm":
        encoder = layers.BlstmEncoder(units=config.filters, name="sentence_encoder")
    else:
        encoder = layers.CnnEncoder(filters=config.filters, name="sentence_encoder")
    return encoder(words.vectors, words.lengths, kinds=words.kinds)


def text_memory(
    config: Config, schema: Schema, encoded: KerasTensor, guidance: KerasTensor
) -> list[KerasTensor]:
    """Returns what history holds of an utterance's text: its predicted labels, and a short gist.

    The labels are those that `guidance` predicts without history. The papers' network has no gist.
    """
    memory = []
    if config.remember_guesses:
        groups = label_groups(schema, config.softmax)
        predicted = layers.LabelProbabilities(groups, name="guessed")(guidance)
        if logit_count(groups) > config.label_features:
            predicted = Dense(config.label_features, name="guessed_in_brief")(predicted)
        memory.append(predicted)
    if config.history_features:
        memory.append(Dense(config.history_features, activation="tanh", name="gist")(encoded))
    return memory


def linear_path(
    config: Config,
    n_logits: int,
    words: WordTensors,
    current: Select,
    setting: list[KerasTensor | None],
) -> KerasTensor:
    """Returns logits that come straight from the n-grams and from the vectors in `setting`."""
    units = min(n_logits, config.label_features)
    if words.spelling:
        ngrams = layers.WeightedNgrams(units, buckets=config.ngram_buckets, name="ngrams")
        votes = current(ngrams(words.lengths, *words.spelling))
    else:
        votes = current(layers.HashedNgrams(units, name="ngrams")(words.ids, words.lengths))
    if units < n_logits:
        votes = Dense(n_logits, name="from_ngrams")(votes)
    present = [part for part in setting if part is not None]
    return layers.LabelHead(n_logits, name="linear_path")(present, votes=votes)


def decode(
    schema: Schema,
    given: Given,
    logits: KerasTensors,
    words: WordTensors,
    current: Select,
    own_role: KerasTensor,
) -> KerasTensors:
    """Returns both tasks' scores, chosen labels and confidence, from the heads' `logits`."""
    familiarity = layers.Familiarity(words=given.n_words, name="familiarity")
    known = current(familiarity(words.ids, words.lengths))
    paths = [logits[name] for name in PATHS if name in logits]
    decoder = layers.Decoder(label_groups(schema), by_role=True, name="decoder")
    understanding = decoder(paths, own_role, known, logits.get(VOTES))
    next_decoder = layers.Decoder(label_groups(schema), by_role=True, name="next_decoder")
    next_action = {f"next_{name}": x for name, x in next_decoder([logits["next_action"]]).items()}
    return {"known": known, **understanding, **next_action}


def feature_encoder(schema: Schema) -> FeatureEncoder:
    """Returns the layer that reads the model's feature columns."""
    columns: list[dict[str, Any]] = []
    for feature in schema.features:
        if feature.kind == "numbers":
            columns.append({"centre": feature.centre, "spread": feature.spread})
            continue
        spellings = {value: [value] for value in feature.known_values(schema.labels)}
        for spelling, label in feature.label_map:
            if label in spellings:
                spellings[label].append(spelling)
        columns.append({"categories": list(spellings.values()), "separator": feature.separator})
    return FeatureEncoder(columns, name="feature_vector")


def label_votes(schema: Schema) -> LabelVotes | None:
    """Returns the layer that reads columns of labels, or None if no feature is such a column."""
    voting = [feature for feature in schema.features if feature.kind == "labels"]
    if not voting:
        return None
    slot = {name: place for place, name in enumerate(encoded_names(schema))}
    known = [slot[_name(feature, IS_KNOWN)] for feature in voting]
    named = [[slot[_name(x, name_key(label))] for label in schema.labels] for x in voting]
    return LabelVotes(known, named, name="feature_votes")


def encoded_names(schema: Schema) -> list[tuple[str, str]]:
    """Returns a name for each entry of the feature encoder's output."""
    names = []
    for feature in schema.features:
        values = [ITS_NUMBER] if feature.kind == "numbers" else feature.known_values(schema.labels)
        names += [_name(feature, value) for value in (IS_KNOWN, *values)]
    return names


def _name(feature: Feature, value: str) -> tuple[str, str]:
    return f"feature {header_key(feature.name)}", value
