"""The words of the training text, and the weights that are counted from them, not trained."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import compress

import keras
import numpy as np
import tensorflow as tf
from scipy import sparse

from role_slu import layers
from role_slu.layers.tokenizer import FIRST_WORD, UNKNOWN, aliases, split_words
from role_slu.layers.unicode_forms import decomposed
from role_slu.privacy.placeholders import IsPublic, replaces_words
from role_slu.privacy.rarity import FEWEST_CONVERSATIONS, conversations, spread
from role_slu.saving.folder import base_vocabulary
from role_slu.transcripts import Corpus

MAX_VOCABULARY = 100_000
ENGLISH_SHARE = 0.75  # of a text's words that the base must know
SLICE = 20_000
RIDGE, RIDGE_STEPS = 1.0, 12
PARTLY_KNOWN = 0.4  # the familiarity of a word that has only a pretrained vector
FULL_WORD = 5  # the length in bytes from which a word counts fully towards familiarity
MARK_SIZE, UNKNOWN_SIZE = 0.1, 0.8  # how much a punctuation mark and an unknown word count


@dataclass(frozen=True)
class Words:
    """The words of a text whose rare words have been replaced already.

    Attributes:
        counts: How often each word occurs, the commonest first. Ties are in alphabetical order,
            since spoken order would put a person's names side by side.
        widespread: The words that occur in enough conversations to be stored as they are.
    """

    counts: dict[str, int]
    widespread: set[str]

    @classmethod
    def of(cls, corpus: Corpus) -> "Words":
        numbers: dict[bytes, int] = {}
        running, rows = [], []
        for start in range(0, len(corpus), SLICE):
            words, owners = split_words(corpus.text[start : start + SLICE])
            distinct, places = (x.numpy() for x in tf.unique(words))
            own = np.array([numbers.setdefault(word, len(numbers)) for word in distinct], np.int64)
            running.append(own[places])
            rows.append(start + owners.numpy())
        word, row = np.concatenate(running), np.concatenate(rows)
        conversation = conversations(corpus)[row]
        names = [name.decode() for name in numbers]
        counts = sorted(zip(names, np.bincount(word).tolist(), strict=True))
        counts.sort(key=lambda entry: -entry[1])
        widespread = compress(names, spread(word, conversation) >= FEWEST_CONVERSATIONS)
        return cls(dict(counts[:MAX_VOCABULARY]), set(widespread))

    def are_english(self) -> bool:
        """Says whether the base model knows most of the words, apart from numbers and marks."""
        words = np.array([word for word in self.counts if word[0].isalpha()], object)
        times = np.array([self.counts[word] for word in words])
        return bool(times[public_words()(words)].sum() >= ENGLISH_SHARE * times.sum())

    def worth_a_vector(self, rare_words: str) -> list[str]:
        """Returns the words that should get an embedding of their own.

        Placeholders get none, so that they are as unknown to the model as a new name will be.
        `rare_words` is the setting of that name.
        """
        others = np.array([word for word in self.counts if word not in self.widespread], object)
        rare = {word for word in others[~public_words()(others)] if len(word) > 1}
        times = sum(self.counts[word] for word in rare)
        if not replaces_words(rare_words, times, sum(self.counts.values())):
            return list(self.counts)
        return [word for word in self.counts if word not in rare]

    def stored(self, words: Sequence[str], public: set[str]) -> list[str]:
        """Returns what the vocabulary holds for each word: itself, or a hash if it is private."""
        return [
            word if word in public or word in self.widespread or is_alias(word) else alias
            for word, alias in zip(words, aliases_of(words), strict=True)
        ]


def public_words(model: keras.Model | None = None) -> IsPublic:
    """Returns a test for words that the base model knows, or that `model` stores as they are."""
    own = set(model.get_layer("tokenizer").get_config()["vocabulary"]) if model else set()

    def is_public(words: np.ndarray) -> np.ndarray:
        in_base = _base_tokenizer().ids(tf.constant(words, tf.string)).numpy() != UNKNOWN
        return in_base | np.array([word in own for word in words], bool)

    return is_public


@cache
def _base_tokenizer() -> layers.Tokenizer:
    """Makes the base model's tokenizer from its settings, which is quicker than loading it."""
    return layers.Tokenizer(base_vocabulary())


def aliases_of(words: Sequence[str]) -> list[str]:
    return strings(aliases(tf.constant(words, tf.string)))


def is_alias(word: str) -> bool:
    return word[:1] == "#" and len(word) > 1


def normalised(words: Sequence[str]) -> list[str]:
    return strings(decomposed(tf.constant(words, tf.string)))


def strings(tensor: tf.Tensor) -> list[str]:
    return [word.decode() for word in tensor.numpy()]


def spelling_matrix(words: Sequence[str], rows: int) -> sparse.csr_array:
    """Returns the matrix that turns `WordVectors.pieces` into a vector for each spelling."""
    hashes, owners = (x.numpy() for x in layers.CharacterNgrams()(tf.constant(words, tf.string)))
    weights = np.bincount(owners).astype(np.float32)[owners] ** -0.5
    return sparse.csr_array((weights, (owners, hashes % rows)), shape=(len(words), rows))


def fit_pieces(words: Sequence[str], vectors: np.ndarray, rows: int) -> np.ndarray:
    """Ridge regression from spellings to vectors, by conjugate gradients on all columns at once.

    scikit-learn's solves for one column at a time, which takes several seconds.
    """
    spellings = spelling_matrix(words, rows)
    scale = 1 / ((spellings * spellings).sum(axis=0)[:, None] + RIDGE)
    residual = spellings.T @ vectors
    pieces, direction = np.zeros_like(residual), scale * residual
    size = np.vdot(residual, direction)
    for _ in range(RIDGE_STEPS):
        product = spellings.T @ (spellings @ direction) + RIDGE * direction
        step = size / max(np.vdot(direction, product), 1e-30)
        pieces += step * direction
        residual -= step * product
        earlier, size = size, np.vdot(residual, scale * residual)
        direction = scale * residual + size / max(earlier, 1e-30) * direction
    return pieces


def set_rarity(model: keras.Model, text: np.ndarray) -> None:
    """Sets each n-gram's weight to its inverse frequency in the training text."""
    ngrams = model.get_layer("ngrams")
    counts = np.zeros(ngrams.buckets)
    for part in _slices(text):
        _, _, words, word_of_token = model.get_layer("tokenizer")(part, with_words=True)
        hashes, owners = (x.numpy() for x in model.get_layer("subwords")(words))
        uses, phrases = np.bincount(word_of_token), ngrams.phrases(words, word_of_token)
        counts += np.bincount(hashes % ngrams.buckets, uses[owners], ngrams.buckets)
        counts += np.bincount(phrases.numpy().ravel(), None, ngrams.buckets)
    ngrams.rarity.assign(1 + np.log((1 + len(text)) / (1 + np.minimum(counts, len(text)))))


def set_familiarity(
    model: keras.Model, text: np.ndarray, words: Sequence[str], earlier: np.ndarray
) -> None:
    """Sets how well the model knows each word, which limits its confidence on unfamiliar text.

    Words of the training text are fully known, and so are those that the `earlier` table knew.
    Other words with a pretrained vector are partly known. Short words count less, since many
    languages share them.
    """
    tokenizer = model.get_layer("tokenizer")
    table = model.get_layer("familiarity").table
    familiar = np.full(table.shape[0], PARTLY_KNOWN)
    sizes = np.ones(table.shape[0])
    if words:
        lengths = [len(x.encode()) / FULL_WORD if x[:1].isalnum() else MARK_SIZE for x in words]
        sizes[FIRST_WORD:] = np.minimum(lengths, 1)
    sizes[: len(earlier)] = earlier.sum(axis=1)
    familiar[: len(earlier)] = earlier[:, 0] / np.maximum(earlier.sum(axis=1), 1e-6)
    for part in _slices(text):
        familiar[np.unique(tokenizer(part)[0])] = 1
    # A transformer's ids for what is unknown, and for an utterance's ends, are found by trying.
    unknown = UNKNOWN if words else tokenizer(tf.constant(["\U0010fffd\ufffd\U0001f9ff"]))[0]
    ends = tokenizer(tf.constant([""]))[0]
    familiar[unknown] = 0
    sizes[UNKNOWN] = UNKNOWN_SIZE
    sizes[ends] = 0
    table.assign(np.column_stack([familiar * sizes, (1 - familiar) * sizes]))


def _slices(text: np.ndarray) -> Iterator[tf.Tensor]:
    return (tf.constant(text[at : at + SLICE], tf.string) for at in range(0, len(text), SLICE))
