"""Raw strings to word ids."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.transcripts.limits import MAX_WORDS, SPACE, STANDS_ALONE

END, UNKNOWN, FIRST_WORD = 0, 1, 2


def split_words(text: tf.Tensor) -> tf.RaggedTensor:
    """Lower-cased words. Each punctuation mark, and each character of a script that is written
    without spaces, is a word. Apostrophes only separate, so their shape makes no difference."""
    text = tf.strings.lower(tf.strings.regex_replace(text, SPACE, " "), encoding="utf-8")
    words = tf.raw_ops.StringSplitV2(
        input=tf.strings.regex_replace(text, STANDS_ALONE, r" \0 "), sep=""
    )
    kept = words.indices[:, 1] < MAX_WORDS
    return tf.RaggedTensor.from_value_rowids(
        tf.boolean_mask(words.values, kept),
        tf.boolean_mask(words.indices[:, 0], kept),
        nrows=words.shape[0],
        validate=False,
    )


@keras.saving.register_keras_serializable(package="role_slu")
class Tokenizer(keras.layers.Layer):
    """Splits utterances into word ids, packed end to end so that nothing is padded.

    Every utterance ends with the id `END`, so even an empty one has a token.

    Args:
        vocabulary: The known words. Any other gets the id `UNKNOWN`.

    Input: strings `[utterances]`.
    Outputs: ids `[tokens]`, and how many of them each utterance has, `[utterances]`.
    """

    def __init__(self, vocabulary: Sequence[str], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._words = tf.constant(list(vocabulary), tf.string)
        self.size = len(vocabulary) + FIRST_WORD
        ids = tf.lookup.KeyValueTensorInitializer(self._words, tf.range(FIRST_WORD, self.size))
        self.table = tf.lookup.StaticHashTable(ids, UNKNOWN)
        self.built = True

    @property
    def vocabulary(self) -> list[str]:
        return [word.decode() for word in self._words.numpy()]

    def call(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        words = split_words(text)
        owners = tf.cast(words.value_rowids(), tf.int32)
        count = tf.size(owners)
        # Each earlier utterance's end mark moves a word one place on; the gaps are zero, or END.
        places = tf.range(count) + owners
        ids = tf.scatter_nd(
            places[:, None], self.table.lookup(words.values), [count + tf.size(text)]
        )
        lengths = tf.math.unsorted_segment_sum(tf.ones_like(owners), owners, tf.size(text))
        return ids, lengths + 1

    def compute_output_spec(self, text: keras.KerasTensor) -> tuple[keras.KerasTensor, ...]:
        return keras.KerasTensor((None,), "int32"), keras.KerasTensor(text.shape, "int32")

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"vocabulary": self.vocabulary}
