"""Raw strings to word ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.unicode_forms import decomposed

END, UNKNOWN, FIRST_WORD = 0, 1, 2
MAX_WORDS = 512
SPACE = "[^\\PZ ]|[\\pC'\u2018\u2019]"  # replacing the plain space too would cost a match a word
STANDS_ALONE = r"[\pP\pS\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# Few enough that many long numbers share each, and so many that an unknown word seldom hits one.
ALIASES = 2**22


def split_words(text: tf.Tensor, normalise: bool = True) -> tuple[tf.Tensor, tf.Tensor]:
    """Lower-cased words end to end, and which text each is from.

    Each punctuation mark, and each character of a script that is written without spaces, is a word.
    Apostrophes only separate, so their shape makes no difference.
    """
    text = decomposed(tf.convert_to_tensor(text, tf.string)) if normalise else text
    text = tf.strings.regex_replace(text, SPACE, " ")
    alone = STANDS_ALONE + r"\pM*" * normalise
    text = tf.strings.regex_replace(tf.strings.lower(text, encoding="utf-8"), alone, r" \0 ")
    places, words, _ = tf.raw_ops.StringSplitV2(input=text, sep="")
    owners, positions = tf.unstack(tf.cast(places, tf.int32), axis=1)
    kept = tf.where(positions < MAX_WORDS)
    return tf.gather_nd(words, kept), tf.gather_nd(owners, kept)


def aliases(words: tf.Tensor) -> tf.Tensor:
    """What stands for each word in a vocabulary that must not hold the word itself."""
    return "#" + tf.strings.as_string(tf.strings.to_hash_bucket_fast(words, ALIASES))


@keras.saving.register_keras_serializable(package="role_slu")
class Tokenizer(keras.layers.Layer):
    """Splits utterances into word ids, packed end to end so that nothing is padded.

    Every utterance ends with the id `END`, so even an empty one has a token.

    Args:
        vocabulary: The known words, or their `aliases`. Any other word gets the id `UNKNOWN`.
        normalise: Whether text is first put in Unicode's form NFKD, as the vocabulary then must be.

    Input: strings `[utterances]`.
    Outputs: ids `[tokens]`, and how many of them each utterance has, `[utterances]`. A call
    `with_words` also gives the distinct words `[words]`, and which of them each token is
    `[tokens]`. The first of them is "", for the end mark.
    """

    def __init__(self, vocabulary: Sequence[str], normalise: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self._words, self.normalise = tf.constant(list(vocabulary), tf.string), normalise
        self.size = len(vocabulary) + FIRST_WORD
        ids = {word: number for number, word in enumerate(vocabulary, FIRST_WORD)} | {"": END}
        pairs = tf.lookup.KeyValueTensorInitializer(list(ids), list(ids.values()))
        self.table = tf.lookup.StaticHashTable(pairs, UNKNOWN)
        self.built = True

    @property
    def vocabulary(self) -> list[str]:
        return [word.decode() for word in self._words.numpy()]

    def ids(self, words: tf.Tensor) -> tf.Tensor:
        ids = self.table.lookup(words)
        return tf.where(ids == UNKNOWN, self.table.lookup(aliases(words)), ids)

    def call(self, text: tf.Tensor, with_words: bool = False) -> tuple[tf.Tensor, ...]:
        words, owners = split_words(text, self.normalise)
        words, kinds = tf.unique(tf.concat([[""], words], 0))
        count = tf.size(owners)
        # Each earlier utterance's end mark moves a word one place on; the gaps are zero, or END.
        places = tf.range(count) + owners
        kinds = tf.scatter_nd(places[:, None], kinds[1:], [count + tf.size(text)])
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(text)) + 1
        ids = tf.gather(self.ids(words), kinds)
        return (ids, lengths, words, kinds) if with_words else (ids, lengths)

    def compute_output_spec(
        self, text: keras.KerasTensor, with_words: bool = False
    ) -> tuple[keras.KerasTensor, ...]:
        kinds = ("int32", "int32", "string", "int32")[: 4 if with_words else 2]
        return tuple(keras.KerasTensor((None,), kind) for kind in kinds)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary": self.vocabulary, "normalise": self.normalise}
