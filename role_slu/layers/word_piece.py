"""BERT's tokeniser, in core TensorFlow ops."""

import functools
import json
import unicodedata
from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import lookup_table
from role_slu.layers.unicode_forms import LAST

UNK, CLS, SEP = "[UNK]", "[CLS]", "[SEP]"
MAX_WORD_CHARACTERS = 100

_SPACE = r"[\t\n\r\p{Z}]"
_CONTROL = r"[\p{Cc}\p{Cf}\p{Co}\x{FFFD}]"
_PUNCTUATION = r"[:punct:]\p{P}"
_CJK = (
    r"\x{3400}-\x{4DBF}\x{4E00}-\x{9FFF}\x{F900}-\x{FAFF}"
    r"\x{20000}-\x{2A6DF}\x{2A700}-\x{2CEAF}\x{2F800}-\x{2FA1F}"
)


@keras.saving.register_keras_serializable(package="role_slu")
class WordPiece(keras.layers.Layer):
    """Turns raw text into the token ids of a BERT model (Devlin et al., 2019).

    Control characters and invalid UTF-8 are dropped, and the text is split at spaces and around
    punctuation. Each word is then spelled with the longest pieces that the vocabulary has, from
    left to right, or becomes `[UNK]`. The ids are those of the transformers library, except that
    a marker such as `[SEP]` in the text is ordinary text, and that the rare punctuation and marks
    that are newer than that library's Unicode tables are treated like older ones.

    Args:
        vocabulary: The tokens in order of id, with padding first. Pieces that continue a word
            start with `##`.
        max_tokens: The most ids in a row, `[CLS]` and `[SEP]` included. Longer text is cut.
        lowercase: Whether to lower-case the text.
        strip_accents: Whether to decompose characters and drop their combining marks.
        split_cjk: Whether each Chinese character is a word.
        normalise: Whether full-width letters, ligatures and the like become their plain forms.
            BERT's own tokeniser leaves them, so they are mostly `[UNK]`.

    Input:
        `text`: strings `[utterances]`.

    Outputs:
        - The ids, packed end to end, `[tokens]`.
        - The lengths, `[utterances]`: how many tokens each utterance has.

    Raises:
        ValueError: If the vocabulary lacks `[UNK]`, `[CLS]` or `[SEP]`, or `max_tokens` is under 3.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import WordPiece
        >>> layer = WordPiece(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "tour", "##s"])
        >>> ids, lengths = layer(tf.constant(["Tours?", ""]))
        >>> ids.numpy().tolist(), lengths.numpy().tolist()
        ([2, 4, 5, 1, 3, 2, 3], [5, 2])
    """

    def __init__(
        self,
        vocabulary: Sequence[str],
        max_tokens: int = 64,
        lowercase: bool = True,
        strip_accents: bool = True,
        split_cjk: bool = True,
        normalise: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        ids = {token: index for index, token in enumerate(vocabulary) if index}
        if missing := [token for token in (UNK, CLS, SEP) if token not in ids]:
            raise ValueError(f"The vocabulary lacks {' and '.join(missing)} after its padding.")
        if max_tokens < 3:
            raise ValueError(f"max_tokens must be at least 3, not {max_tokens}.")
        self.max_tokens = max_tokens
        self.lowercase = lowercase
        self.strip_accents = strip_accents
        self.split_cjk = split_cjk
        self.normalise = normalise
        self._unknown, self._start, self._end = ids[UNK], ids[CLS], ids[SEP]
        self._longest = max(len(token.encode()) for token in ids)
        # One string, because Keras walks every element of a list attribute when it saves.
        self._vocabulary = json.dumps(list(vocabulary))
        with tf.init_scope():
            self._ids = lookup_table(ids, default=-1)
            self._spellings = lookup_table(_spellings(lowercase, strip_accents, normalise), "")
        self.built = True

    def call(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        room = self.max_tokens - 2
        words = tf.strings.split(self._normalise(text))[:, :room]
        pieces = words.with_values(self._spell(words.values)).merge_dims(1, 2)[:, :room]
        column = tf.ones([tf.size(text), 1], tf.int32)
        ids = tf.concat([column * self._start, pieces, column * self._end], axis=1)
        return ids.values, tf.cast(ids.row_lengths(), tf.int32)

    def compute_output_spec(self, text: keras.KerasTensor) -> tuple[keras.KerasTensor, ...]:
        return keras.KerasTensor((None,), "int32"), keras.KerasTensor(text.shape, "int32")

    def get_config(self) -> dict[str, Any]:
        names = ("max_tokens", "lowercase", "strip_accents", "split_cjk", "normalise")
        settings = {name: getattr(self, name) for name in names}
        return super().get_config() | {"vocabulary": json.loads(self._vocabulary)} | settings

    def _normalise(self, text: tf.Tensor) -> tf.Tensor:
        """Returns the text cleaned, with spaces between its words."""
        text = tf.strings.unicode_transcode(text, "UTF-8", "UTF-8", errors="replace")
        text = tf.strings.regex_replace(tf.strings.regex_replace(text, _SPACE, " "), _CONTROL, "")
        characters = tf.strings.unicode_split(text, "UTF-8")
        spelled = self._spellings.lookup(characters.values)
        spelled = tf.where(spelled == "", characters.values, spelled)
        text = tf.strings.reduce_join(characters.with_values(spelled), axis=1)
        if self.strip_accents:
            text = tf.strings.regex_replace(text, r"\p{Mn}", "")
        alone = _PUNCTUATION + (_CJK if self.split_cjk else "")
        return tf.strings.regex_replace(text, f"[{alone}]", r" \0 ")

    def _spell(self, words: tf.Tensor) -> tf.RaggedTensor:
        """Returns the ids of each word's pieces. A step takes a piece off each unfinished word."""
        sizes = tf.range(self._longest, 0, -1)

        def step(rest: tf.Tensor, active: tf.Tensor, ids: tf.Tensor, owners: tf.Tensor) -> tuple:
            prefixes = tf.strings.substr(rest[:, None], tf.zeros_like(sizes), sizes)
            candidates = self._ids.lookup(tf.where(tf.size(ids) > 0, "##", "") + prefixes)
            best = tf.argmax(tf.where(candidates >= 0, sizes, 0), axis=1)
            found = tf.gather(candidates, best, batch_dims=1)
            taken, length = tf.gather(sizes, best), tf.strings.length(rest)
            more = (found >= 0) & (taken < length)
            rest = tf.strings.substr(rest[more], taken[more], length[more])
            return rest, active[more], tf.concat([ids, found], 0), tf.concat([owners, active], 0)

        count = tf.size(words)
        nothing = tf.zeros([0], tf.int32)
        too_long = tf.strings.length(words, unit="UTF8_CHAR") > MAX_WORD_CHARACTERS
        *_, ids, owners = tf.while_loop(
            lambda rest, *_: tf.size(rest) > 0,
            step,
            (tf.where(too_long, UNK, words), tf.range(count), nothing, nothing),
            shape_invariants=(tf.TensorShape([None]),) * 4,
        )
        # A word with a part that can't be spelled is one [UNK]. The first `count` ids start words.
        failed = tf.gather(tf.math.unsorted_segment_min(ids, owners, count) < 0, owners)
        keep = ~failed | (tf.range(tf.size(ids)) < count)
        ids = tf.where(failed, self._unknown, ids)
        pieces = tf.ragged.stack_dynamic_partitions(ids[keep], owners[keep], count)
        return pieces.with_row_splits_dtype(tf.int64)


@functools.cache
def _spellings(lowercase: bool, decompose: bool, normalise: bool) -> dict[str, str]:
    """Returns what each character becomes. Core TensorFlow has no Unicode normalisation."""
    spellings = {" ": " "}  # A table can't be empty.
    for character in map(chr, range(LAST)):
        spelling = unicodedata.normalize("NFKC", character) if normalise else character
        spelling = unicodedata.normalize("NFD", spelling) if decompose else spelling
        spelling = spelling.lower() if lowercase else spelling
        if spelling != character:
            spellings[character] = spelling
    return spellings
