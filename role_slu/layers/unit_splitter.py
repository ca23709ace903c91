"""Cuts a turn into the units that its annotators would have labelled."""

from collections.abc import Mapping
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from role_slu.layers.tokenizer import Tokenizer, split_words
from role_slu.layers.unicode_forms import decomposed
from role_slu.layers.word_vectors import WordVectors

_GAP = r"\pZ\t-\r\x{1c}-\x{1f}\x{85}"
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # Thai and its like have spaces between clauses
_STOPS = ".!?\u2026\u3002\uff01\uff0e\uff1f\u061f\u06d4\u0964\u0965"
_PAUSES = ",;:\u060c\u3001\uff0c\uff1a\uff1b"
_OPENERS = "\\p{Ps}\u201c\u00ab\u00bf\u00a1"
_CLOSERS = f"\\p{{Pe}}\\p{{Pf}}{_STOPS}{_PAUSES}"
_WORD = f"[{_UNSPACED}][\\pM\u30fc{_CLOSERS}]*|[^{_GAP}{_UNSPACED}]+"
# Cuts fall between pieces: a word, with its punctuation and the white space after it.
PIECE = f"[{_GAP}]*(?:[{_OPENERS}][{_GAP}]*)*(?:{_WORD})[{_GAP}]*(?:[{_CLOSERS}]+(?:[{_GAP}]+|$))*"
_MARK = b"\xff"  # no UTF-8 text has this byte

_ENDING = f"[\\p{{Pe}}\\p{{Pf}}\"'{_GAP}]*"
_TITLE = f"\\PL*(?:Mr|Mrs|Ms|Dr|Prof|St|Sr|Sra|vs|(?:\\pL\\.)+\\pL)\\.{_ENDING}"
# A piece's shape is which of these it ends with: a stop, a question mark, a pause or a dash.
PUNCTUATION = (f"[{_STOPS}]", "[?\u061f]", f"[{_PAUSES}]", "(?:\\.\\.|\\p{Pd})")
SHAPES = len(PUNCTUATION) + 1  # the last is whether it starts with a capital

NEAR, FAR = (-1, 0, 1, 2), (-4, -2, 0, 2, 4)  # the neighbours that each convolution reads
USUAL_PIECES, MANY_PIECES = 10, 40  # in a turn; its length is read as a ratio, up to the second
VECTOR_LENGTH = 3.0  # word vectors are scaled to it, so that further training changes little
SET_BY_RULE = ("stop", "thresholds")


class UnitSplitter(keras.layers.Layer):
    """Scores each gap between words by two convolutions, and cuts where the score is high.

        piece = shared(the model's word vector) + own[hash(word)] + its punctuation and capital
        cut after it = last(far(near(pieces))) + stop * (it ends a sentence) > threshold

    A piece is a word with its punctuation. A turn is cut only if its best gap also passes a
    stricter threshold, so most turns that are one unit stay whole. Text without punctuation has its
    own two thresholds. The other turns of a batch make no difference.

    This layer is not part of the network. Its weights are saved beside it, in `turns.npz`.

    Args:
        tokenizer: A model's tokenizer. Without it, words are known by their hashes alone.
        words: That model's word vectors, which are read here but never trained.
        buckets: The number of rows that words are hashed into.
        size: The width of a piece's vector.
        filters: The width of each convolution.

    Input:
        `text`: strings `[turns]`.

    Outputs:
        - The units end to end, `[units]`, without the white space around them.
        - How many units each turn has, `[turns]`, which is at least one.

    Examples:
        >>> units, counts = UnitSplitter.at_sentence_ends()(tf.constant(["Okay. Is it far?", ""]))
        >>> units.numpy().tolist(), counts.numpy().tolist()
        ([b'Okay.', b'Is it far?', b''], [2, 1])
    """

    def __init__(
        self,
        tokenizer: Tokenizer | None = None,
        words: WordVectors | None = None,
        buckets: int = 2**13,
        size: int = 32,
        filters: int = 64,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.supports_jit = False  # XLA has no string operations
        self.tokenizer, self.words = tokenizer, words
        self.buckets, self.size, self.filters = buckets, size, filters
        shapes = {
            "shared": (words.size if words else 1, size),
            "own": (buckets, size),
            "marks": (SHAPES + 4, size),  # a piece's shape, and 4 facts about its turn
            "near": (len(NEAR) * size, filters),
            "far": (len(FAR) * filters, filters),
            "last": (filters, 1),
            "biases": (2 * filters + 1,),
            "stop": (),
            "thresholds": (2, 2),
        }
        self.parts = {
            name: self.add_weight(shape, "zeros", trainable=name not in SET_BY_RULE, name=name)
            for name, shape in shapes.items()
        }
        self.built = True

    @classmethod
    def on(cls, model: keras.Model, weights: Mapping[str, np.ndarray]) -> "UnitSplitter":
        """Returns a splitter that reads the model's word vectors, with any `weights` given."""
        layers = {layer.name: layer for layer in model.layers}
        shared = (layers["tokenizer"], layers["words"]) if "words" in layers else ()
        splitter = cls(*shared, name="splitter")
        for name, values in weights.items():
            splitter.parts[name].assign(values.astype(np.float32))
        return splitter

    @classmethod
    def at_sentence_ends(cls) -> "UnitSplitter":
        """Returns a splitter that has learned nothing, and cuts where a sentence ends."""
        splitter = cls(buckets=1, size=1, filters=1, name="splitter")
        splitter.parts["stop"].assign(1.0)
        return splitter

    def call(self, text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        return self.cut(*pieces_of(text))

    def cut(self, pieces: tf.Tensor, turn: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        """Does what `call` does, for the result of `pieces_of`."""
        spellings, spelling = tf.unique(pieces)
        vectors, rows, shapes = self.read(spellings)
        values = tf.gather(self.embed(vectors, rows), spelling)
        logits, punctuated = self.score(values, tf.gather(shapes, spelling), turn)
        first, further = tf.unstack(tf.gather(self.parts["thresholds"].value, punctuated), axis=1)
        last = turn != tf.concat([turn, [-1]], 0)[1:]
        best = tf.gather(tf.math.segment_max(tf.where(last, first, logits), turn), turn)
        cut = tf.cast(((best > first) & (logits > further)) | last, tf.int32)
        unit = tf.cumsum(cut, exclusive=True)
        units = tf.strings.unsorted_segment_join(pieces, unit, tf.reduce_sum(cut))
        units = tf.strings.regex_replace(units, f"^[{_GAP}]+|[{_GAP}]+$", "")
        return units, tf.math.segment_sum(cut, turn)

    def read(self, pieces: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        """Returns each piece's word vector, its row of `own`, and its shape `[pieces, SHAPES]`."""
        pieces = decomposed(pieces)
        count = tf.size(pieces)
        words, owners = split_words(tf.strings.regex_replace(pieces, r"\pP", " "), False)
        letters = tf.strings.unsorted_segment_join(words, owners, count)
        vectors = tf.zeros([count, 1])
        if self.tokenizer and self.words:
            first, after = (tf.searchsorted(owners, tf.range(count), x) for x in ("left", "right"))
            words = tf.gather(tf.concat([[""], words], 0), tf.where(after > first, first + 1, 0))
            vectors = tf.gather(self.words.table.value, self.tokenizer.ids(words))
            vectors = VECTOR_LENGTH * tf.math.l2_normalize(vectors, axis=1)

        def like(pattern: str) -> tf.Tensor:
            return tf.strings.regex_full_match(pieces, f"(?s){pattern}")

        shapes = [like(f".*{mark}{_ENDING}") for mark in PUNCTUATION]
        shapes[0] &= ~like(_TITLE)
        shapes.append(like(r"\PL*\p{Lu}.*"))
        rows = tf.strings.to_hash_bucket_fast(letters, self.buckets)
        return vectors, rows, tf.cast(tf.stack(shapes, 1), "float32")

    def embed(self, vectors: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        return vectors @ self.parts["shared"].value + tf.gather(self.parts["own"].value, rows)

    def score(
        self, values: tf.Tensor, shapes: tf.Tensor, turn: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """Returns the logit of a cut after each piece, and 1 where its turn has punctuation."""
        weights = {name: x.value for name, x in self.parts.items()}
        biases = tf.split(weights["biases"], [self.filters, self.filters, 1])
        # Each piece also learns if its turn has any punctuation or capital, and how long it is.
        signs = [tf.reduce_max(shapes[:, :-1], axis=1), shapes[:, -1], tf.ones_like(shapes[:, 0])]
        counts = tf.gather(tf.math.segment_sum(tf.stack(signs, 1), turn), turn)
        style = tf.minimum(counts, 1)
        length = tf.math.log(tf.minimum(counts[:, 2:], MANY_PIECES) / USUAL_PIECES)
        values += tf.concat([shapes, style, length], axis=1) @ weights["marks"]
        near = tf.nn.relu(_neighbours(values, turn, NEAR) @ weights["near"] + biases[0])
        far = tf.nn.relu(_neighbours(near, turn, FAR) @ weights["far"] + biases[1])
        logits = ((near + far) @ weights["last"] + biases[2])[:, 0]
        return logits + weights["stop"] * shapes[:, 0], tf.cast(style[:, 0], tf.int32)


def fits(weights: Mapping[str, np.ndarray], model: keras.Model) -> bool:
    """Returns whether a splitter's weights are for word vectors as wide as the model's."""
    size = next((layer.size for layer in model.layers if layer.name == "words"), 1)
    return len(weights.get("shared", ())) == size


def pieces_of(text: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the strings' pieces end to end, and which string each is from. Even "" has one."""
    marked = tf.raw_ops.RegexReplace(input=text, pattern=PIECE, rewrite=b"\\0" + _MARK)
    places, pieces, _ = tf.raw_ops.StringSplitV2(input=marked, sep=_MARK)
    kept = tf.where((pieces != "") | (places[:, 1] == 0))
    return tf.gather_nd(pieces, kept), tf.cast(tf.gather_nd(places[:, 0], kept), tf.int32)


def _neighbours(values: tf.Tensor, turn: tf.Tensor, offsets: tuple[int, ...]) -> tf.Tensor:
    """Returns each piece's neighbours side by side, with zeros for those outside its turn."""
    count = tf.size(turn)
    places = tf.range(count)[:, None] + offsets
    reach = max(FAR)
    inside = tf.gather(tf.pad(turn + 1, [[reach, reach]]), places + reach) == turn[:, None] + 1
    found = tf.gather(tf.pad(values, [[0, 1], [0, 0]]), tf.where(inside, places, count))
    return tf.reshape(found, [-1, len(offsets) * values.shape[-1]])
