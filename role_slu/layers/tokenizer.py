"""Turns raw strings into word ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import lookup_table
from role_slu.layers.unicode_forms import decomposed

END, UNKNOWN, FIRST_WORD = 0, 1, 2
# This folder imports nothing else of ours, so a test holds `transcripts.MAX_WORDS` equal to this.
WORDS_READ = 512
SPACE = "[^\\PZ ]|[\\pC'\u2018\u2019]"  # replacing the plain space too would cost a match a word
STANDS_ALONE = r"[\pP\pS\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# The number of aliases is small enough that many long numbers share each, so an alias gives no
# number away. It is large enough that an unknown word seldom has the alias of a known one.
ALIASES = 2**22


def split_words(text: tf.Tensor, normalise: bool = True) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the texts' lower-cased words end to end, and which text each is from.

    Each punctuation mark, and each character of a script that is written without spaces, is a word.
    An apostrophe only separates words, so its shape makes no difference.
    """
    text = decomposed(tf.convert_to_tensor(text, tf.string)) if normalise else text
    text = tf.strings.regex_replace(text, SPACE, " ")
    alone = rf"{STANDS_ALONE}\pM*" if normalise else STANDS_ALONE  # with its combining marks
    text = tf.strings.regex_replace(tf.strings.lower(text, encoding="utf-8"), alone, r" \0 ")
    places, words, _ = tf.raw_ops.StringSplitV2(input=text, sep="")
    owners, positions = tf.unstack(tf.cast(places, tf.int32), axis=1)
    kept = tf.where(positions < WORDS_READ)
    return tf.gather_nd(words, kept), tf.gather_nd(owners, kept)


def aliases(words: tf.Tensor) -> tf.Tensor:
    """Returns a hash for each word, which a vocabulary can hold in place of a private word."""
    return "#" + tf.strings.as_string(tf.strings.to_hash_bucket_fast(words, ALIASES))


@keras.saving.register_keras_serializable(package="role_slu")
class Tokenizer(keras.layers.Layer):
    """Splits utterances into word ids, packed end to end so that nothing is padded.

    Text is lower-cased, and each punctuation mark is a word. Only an utterance's first 512 words
    are read. Every utterance ends with the id 0, the end mark, so even an empty one has a token.

    Args:
        vocabulary: The known words, or their hashes from `aliases`. Their ids start at 2, and any
            other word gets the id 1.
        normalise: Whether text is first put in Unicode's form NFKD, as the vocabulary then must be.

    Attributes:
        size: The number of ids.

    Inputs:
        - `text`: strings `[utterances]`.
        - `with_words`: whether to give the last two outputs.

    Outputs:
        - The ids, `[tokens]`.
        - The lengths, `[utterances]`: how many tokens each utterance has.
        - The distinct words, `[words]`. The first is "", for the end mark.
        - The kinds, `[tokens]`: which of those words each token is.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import Tokenizer
        >>> ids, lengths = Tokenizer(["yes", "?"])(tf.constant(["Yes, sir?", ""]))
        >>> ids.numpy().tolist(), lengths.numpy().tolist()
        ([2, 1, 1, 3, 0, 0], [5, 1])
    """

    def __init__(self, vocabulary: Sequence[str], normalise: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self._words = tf.constant(list(vocabulary), tf.string)
        self.normalise = normalise
        self.size = len(vocabulary) + FIRST_WORD
        ids = {word: number for number, word in enumerate(vocabulary, FIRST_WORD)} | {"": END}
        self.table = lookup_table(ids, default=UNKNOWN)
        self.built = True

    @property
    def vocabulary(self) -> list[str]:
        """The known words or their hashes, in the order of their ids."""
        return [word.decode() for word in self._words.numpy()]

    def ids(self, words: tf.Tensor) -> tf.Tensor:
        """Returns each word's id, looking it up first as itself and then by its hash."""
        ids = self.table.lookup(words)
        return tf.where(ids == UNKNOWN, self.table.lookup(aliases(words)), ids)

    def call(self, text: tf.Tensor, with_words: bool = False) -> tuple[tf.Tensor, ...]:
        words, owners = split_words(text, self.normalise)
        words, kinds = tf.unique(tf.concat([[""], words], 0))
        count = tf.size(owners)
        # Each earlier utterance's end mark moves a word one place on. The gaps are the end marks.
        places = tf.range(count) + owners
        kinds = tf.scatter_nd(places[:, None], kinds[1:], [count + tf.size(text)])
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(text)) + 1
        ids = tf.gather(self.ids(words), kinds)
        return (ids, lengths, words, kinds) if with_words else (ids, lengths)

    def compute_output_spec(self, text: keras.KerasTensor, with_words: bool = False) -> tuple:
        dtypes = ("int32", "int32", "string", "int32") if with_words else ("int32", "int32")
        return tuple(keras.KerasTensor((None,), dtype) for dtype in dtypes)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary": self.vocabulary, "normalise": self.normalise}
