"""A BiLSTM over an utterance's words."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import lstm_step


@keras.saving.register_keras_serializable(package="role_slu")
class BlstmEncoder(keras.layers.Layer):
    """Reads each utterance's words in both directions, and joins the two final states.

    With a `condition`, which is joined to every word vector, this is equation 2 of Chi et al.
    (2017). Each step runs only the utterances that have not ended yet, so one long utterance
    doesn't slow the rest. The cells never use cuDNN, so an export runs on a CPU.

    Args:
        units: The width of each direction.
        condition_size: The width of the condition. A call without one treats it as zeros.

    Inputs:
        - `words`, `lengths` and the optional `kinds`: as for `CnnEncoder`.
        - `rows`: optional, `[n]`, the utterances to read. By default, all are read.
        - `condition`: optional, `[n, condition_size]`.

    Output:
        `[n, 2 * units]`.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import BlstmEncoder
        >>> words, lengths = tf.ones([5, 8]), tf.constant([3, 2])
        >>> BlstmEncoder(16)(words, lengths).shape
        TensorShape([2, 32])
    """

    def __init__(self, units: int, condition_size: int = 0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.units, self.condition_size = units, condition_size
        self.forward_cell = keras.layers.LSTMCell(units, name="forward")
        self.backward_cell = keras.layers.LSTMCell(units, name="backward")

    def build(self, words_shape: tuple) -> None:
        self.forward_cell.build((None, words_shape[-1] + self.condition_size))
        self.backward_cell.build((None, words_shape[-1] + self.condition_size))

    def call(
        self,
        words: tf.Tensor,
        lengths: tf.Tensor,
        rows: tf.Tensor | None = None,
        condition: tf.Tensor | None = None,
        kinds: tf.Tensor | None = None,
    ) -> tf.Tensor:
        starts = tf.cumsum(lengths, exclusive=True)
        if rows is not None:
            starts, lengths = tf.gather(starts, rows), tf.gather(lengths, rows)
        # With the longest first, the utterances that are still going are always a prefix.
        lengths, order = tf.math.top_k(lengths, tf.size(lengths))
        steps = tf.range(tf.maximum(tf.reduce_max(lengths), 1))
        going = tf.searchsorted(-lengths, -steps)
        ranks = tf.ragged.range(going)
        step, rank = tf.cast(ranks.value_rowids(), tf.int32), ranks.values
        first = tf.gather(tf.gather(starts, order), rank)
        last = first + tf.gather(lengths, rank) - 1

        size = words.shape[-1]
        finals = []
        for cell, tokens in ((self.forward_cell, first + step), (self.backward_cell, last - step)):
            read, places = tf.unique(tokens if kinds is None else tf.gather(kinds, tokens))
            projected = tf.matmul(tf.gather(words, read), cell.kernel[:size]) + cell.bias
            driven = tf.gather(projected, places)
            if condition is not None:
                joined = tf.matmul(condition, cell.kernel[size:])
                driven += tf.gather(joined, tf.gather(order, rank))
            outputs = self._run(cell, driven, going)
            ends = tf.gather(tf.cumsum(going, exclusive=True), lengths - 1)
            finals.append(tf.gather(outputs, ends + tf.range(tf.size(lengths))))
        return tf.gather(tf.concat(finals, -1), tf.math.invert_permutation(order))

    def _run(self, cell: keras.layers.LSTMCell, driven: tf.Tensor, going: tf.Tensor) -> tf.Tensor:
        """Returns the cell's output for every token.

        `driven` is each token's input to the gates. The tokens are sorted by step, and `going` says
        how many each step has.
        """
        steps = tf.size(going)
        drives = tf.TensorArray(driven.dtype, steps, infer_shape=False).split(driven, going)
        recurrent_kernel = tf.convert_to_tensor(cell.recurrent_kernel)

        def advance(step: tf.Tensor, h: tf.Tensor, c: tf.Tensor, outputs: tf.TensorArray) -> tuple:
            drive = tf.ensure_shape(drives.read(step), [None, 4 * self.units])
            h, c = h[: tf.shape(drive)[0]], c[: tf.shape(drive)[0]]
            h, c = lstm_step(drive + tf.matmul(h, recurrent_kernel), c)
            return step + 1, h, c, outputs.write(step, h)

        zeros = tf.zeros([going[0], self.units])
        state = tf.TensorShape([None, self.units])
        outputs = tf.TensorArray(driven.dtype, steps, infer_shape=False, element_shape=state)
        return tf.while_loop(
            lambda step, *_: step < steps,
            advance,
            (0, zeros, zeros, outputs),
            shape_invariants=(tf.TensorShape([]), state, state, tf.TensorShape(None)),
        )[-1].concat()

    def compute_output_spec(self, *args: Any, **kwargs: Any) -> keras.KerasTensor:
        return keras.KerasTensor((None, 2 * self.units))

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"units": self.units, "condition_size": self.condition_size}
