"""The BiLSTM that sums up one role's history."""

from typing import Any

import keras
import tensorflow as tf

from role_slu.layers.operations import lstm_step


@keras.saving.register_keras_serializable(package="role_slu")
class BidirectionalLSTM(keras.layers.Bidirectional):
    """A faster `Bidirectional(LSTM(units))` for short sequences, with the same weights and results.

    Over a short window, most of the time goes to starting operations rather than to arithmetic. So
    this layer projects all the slots at once, and steps both directions together. It never uses
    cuDNN, which refuses a row that is all padding and would tie an export to a GPU.

    Args:
        units: The width of each direction.

    Inputs:
        - `sequences`: `[n, slots, features]`, with a fixed number of slots.
        - `mask`: optional, `[n, slots]`, false where a slot is padding.

    Output:
        The last states of both directions, `[n, 2 * units]`. A row that is all padding gives zeros.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import BidirectionalLSTM
        >>> history, distance = tf.ones([2, 3, 8]), tf.constant([[0, 2, 1], [0, 0, 0]])
        >>> BidirectionalLSTM(32)(history, mask=distance > 0).shape
        TensorShape([2, 64])
    """

    def __init__(self, units: int, **kwargs: Any) -> None:
        forward = keras.layers.LSTM(units, unroll=True, name="lstm")
        backward = keras.layers.LSTM(units, unroll=True, go_backwards=True, name="backward_lstm")
        super().__init__(forward, backward_layer=backward, **kwargs)
        # Keras copies `forward`, and `load_model` remembers the original by its `id`. If it were
        # freed, a later branch could reuse that id, and be given this branch's parts. A closure
        # keeps it alive without Keras saving or tracking it.
        self._keep_alive = lambda: forward
        self.units = units
        self.supports_masking = True

    def build(self, sequences_shape: tuple) -> None:
        super().build(sequences_shape)

    def call(self, sequences: tf.Tensor, mask: tf.Tensor | None = None) -> tf.Tensor:
        slots, features = sequences.shape[1:]
        cells = self.forward_layer.cell, self.backward_layer.cell
        flat = tf.reshape(tf.transpose(sequences, [1, 0, 2]), [-1, features])
        forward, backward = (
            tf.split(tf.nn.bias_add(tf.matmul(flat, cell.kernel), cell.bias), slots)
            for cell in cells
        )
        recurrent_kernels = tf.stack([cell.recurrent_kernel.value for cell in cells])
        mask = tf.ones_like(sequences[..., 0], tf.bool) if mask is None else mask
        real = tf.unstack(tf.concat([mask, tf.reverse(mask, [1])], axis=0), slots, axis=1)

        # A state holds the forward direction's n rows, and then the backward direction's.
        h = c = tf.zeros([tf.size(real[0]), self.units])
        for step in range(slots):
            gates = tf.concat([forward[step], backward[-1 - step]], axis=0)
            if step or slots == 1:  # the first state is zero, but every weight needs a gradient
                # `tf.matmul` goes through oneDNN, whose set-up costs more than so small a product.
                states = tf.reshape(h, [2, -1, self.units])
                recurrent = tf.raw_ops.BatchMatMulV3(x=states, y=recurrent_kernels, Tout=h.dtype)
                gates += tf.reshape(recurrent, [-1, 4 * self.units])
            next_h, next_c = lstm_step(gates, c if step else None)
            # `Select` picks whole rows; `tf.where` would broadcast, which is slower.
            h = tf.raw_ops.Select(condition=real[step], x=next_h, y=h)
            c = tf.raw_ops.Select(condition=real[step], x=next_c, y=c)
        return tf.concat(tf.split(h, 2), axis=1)

    def compute_output_shape(self, sequences_shape: tuple) -> tuple:
        return (sequences_shape[0], 2 * self.units)

    def get_config(self) -> dict[str, Any]:
        return keras.layers.Layer.get_config(self) | {"units": self.units}

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> "BidirectionalLSTM":
        return cls(**config)
