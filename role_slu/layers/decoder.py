"""Logits to calibrated scores and chosen labels."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from role_slu.layers.groups import Span, spans
from role_slu.layers.label_votes import FIRST_BOOST, FIRST_TRUST, with_votes
from role_slu.layers.operations import softmax

Tensors = dict[str, tf.Tensor]
KINDS = ("one", "some", "up_to_one", "any")  # how many labels a row has
IMPOSSIBLE = -1e9  # a logit whose probability is exactly 0


@keras.saving.register_keras_serializable(package="role_slu")
class Decoder(keras.layers.Layer):
    """Chooses each group's labels, keeping to which and how many the speaker's role may have.

        z = sum over paths of (scale * logits)      scores = softmax(z) or sigmoid(z)

    A label is chosen where `z + offset` is positive, or is the best of a group that needs one. The
    confidence is the scores' probability of exactly that choice, through a fitted logistic curve.
    These weights are fitted on validation data after training, not by gradient descent. No such
    data shows how the model does on text that it can't read, so `familiarity` puts a cap on
    confidence.

    Args:
        groups: For each label group, a dict of `size`, `kind`, `optional` and `used_by`. It may
            also have, for each role, its own `kinds` and the label numbers that are `ruled_out`.
        by_role: Whether each role has offsets of its own.

    Inputs: a list of logits, one for each path through the network. They are `[n, logits]` with a
    one-hot `role` `[n, roles]`, or `[n, roles, logits]` without. `familiarity` `[n]` is optional,
    and comes from `Familiarity`. So are `votes`, from `LabelVotes`, which change z by `with_votes`.
    Outputs: `scores` and `chosen` for each label, and `confidence` for each group. A group that
    the role never uses has scores of 0, nothing chosen, and a confidence of 1.
    """

    def __init__(
        self, groups: Sequence[dict[str, Any]], by_role: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.groups, self.by_role = list(groups), by_role

    def build(self, paths_shape: list[tuple], votes_shape: tuple | None = None) -> None:
        width, groups = paths_shape[0][-1], len(self.groups)
        share = keras.initializers.Constant(first_shares(len(paths_shape))[:, None].tolist())
        self.scale = self.add_weight(
            (len(paths_shape), width), share, trainable=False, name="scale"
        )
        shape = (len(self.groups[0]["used_by"]), width) if self.by_role else (width,)
        self.offset = self.add_weight(shape, "zeros", trainable=False, name="offset")
        self.slope = self.add_weight((groups,), "ones", trainable=False, name="slope")
        self.intercept = self.add_weight((groups,), "zeros", trainable=False, name="intercept")
        if votes_shape:
            shape = len(self.groups[0]["used_by"]), groups
            boost, trust = map(keras.initializers.Constant, (FIRST_BOOST, FIRST_TRUST))
            self.boost = self.add_weight(shape, boost, trainable=False, name="boost")
            self.trust = self.add_weight(shape, trust, trainable=False, name="trust")

    def call(
        self,
        paths: list[tf.Tensor],
        role: tf.Tensor | None = None,
        familiarity: tf.Tensor | None = None,
        votes: tf.Tensor | None = None,
    ) -> Tensors:
        layout = spans(self.groups)
        logits = tf.reduce_sum(tf.stack(paths, axis=-2) * self.scale, axis=-2)
        own = self.by_role and role is not None
        offset = tf.matmul(role, self.offset) if own else self.offset.value
        decoded = []
        for index, span in enumerate(layout):
            part = logits[..., span.labels]
            if votes is not None:
                boost, trust = (role @ x[:, index, None] for x in (self.boost, self.trust))
                part = with_votes(part, votes[..., span.labels], span.kind == "one", boost, trust)
            scores, chosen, sure = _decode(span, part, part + offset[..., span.labels], role)
            if span.gate is not None:
                gate = logits[..., span.gate, None]
                applies = gate > 0
                if all(other.gate is not None for other in layout):  # then one of them must apply
                    gates = logits[..., layout[-1].labels.stop :]
                    applies |= gate >= tf.reduce_max(gates, axis=-1, keepdims=True)
                chance = tf.sigmoid(gate)
                scores, chosen = scores * chance, chosen & applies
                sure = tf.where(applies, sure * chance, 1 - chance)
            sure = tf.clip_by_value(sure, 1e-6, 1 - 1e-6)
            odds = tf.math.log(sure / (1 - sure))
            sure = tf.sigmoid(self.slope[index] * odds + self.intercept[index])
            if familiarity is not None:
                sure = tf.minimum(sure, _cap(familiarity)[:, None])
            if not all(span.used_by):
                uses = _of_speaker(span.used_by, role)
                scores, chosen = tf.where(uses, scores, 0.0), tf.logical_and(chosen, uses)
                sure = tf.where(uses, sure, 1.0)
            decoded.append((scores, chosen, sure))
        joined = [tf.concat(parts, axis=-1) for parts in zip(*decoded, strict=True)]
        return dict(zip(("scores", "chosen", "confidence"), joined, strict=True))

    def compute_output_spec(
        self, paths: list, role: Any = None, familiarity: Any = None, votes: Any = None
    ) -> dict[str, keras.KerasTensor]:
        leading, labels = paths[0].shape[:-1], sum(group["size"] for group in self.groups)
        return {
            "scores": keras.KerasTensor((*leading, labels)),
            "chosen": keras.KerasTensor((*leading, labels), "bool"),
            "confidence": keras.KerasTensor((*leading, len(self.groups))),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"groups": self.groups, "by_role": self.by_role}


def first_shares(paths: int) -> np.ndarray:
    """The blend of the paths until it is fitted. The first leads."""
    shares = 3.0 ** -np.arange(paths)
    return shares / shares.sum()


def _cap(familiarity: tf.Tensor) -> tf.Tensor:
    """0.2 for a wholly new text, 0.5 for half, and no cap from three quarters on."""
    return tf.maximum(0.2 + 0.6 * familiarity, 2 * familiarity - 0.5)


def _of_speaker(by_role: ArrayLike, role: tf.Tensor | None) -> Any:
    """What is true of each row's role. Of an unnamed speaker, it is what is true of any role."""
    table = np.array(by_role, "float32").reshape(len(np.asarray(by_role)), -1)
    return (table if role is None else tf.matmul(role, table)) > 0


def _decode(
    span: Span, logits: tf.Tensor, margins: tf.Tensor, role: tf.Tensor | None
) -> list[tf.Tensor]:
    """One group's scores, its chosen labels, and the probability of exactly that choice."""
    if not span.possible.all():
        possible = _of_speaker(span.possible, role)
        logits, margins = (tf.where(possible, x, IMPOSSIBLE) for x in (logits, margins))
    best = tf.one_hot(tf.argmax(margins, axis=-1), logits.shape[-1], True, False, dtype=tf.bool)

    def as_kind(kind: str) -> list[tf.Tensor]:
        if kind == "one":  # where each label has a sigmoid, those are scaled to a sum of 1
            scores = softmax(logits if span.kind == "one" else tf.math.log_sigmoid(logits))
            return [scores, best, tf.reduce_sum(tf.where(best, scores, 0.0), -1, keepdims=True)]
        scores = tf.sigmoid(logits)
        chosen = margins > 0
        if kind != "any":
            chosen = chosen | best if kind == "some" else chosen & best
        sure = tf.reduce_prod(tf.where(chosen, scores, 1 - scores), -1, keepdims=True)
        return [scores, chosen, sure]

    strictest, *looser = (kind for kind in KINDS if kind in span.kinds)
    decoded = as_kind(strictest)
    for kind in looser:
        applies = _of_speaker([own == kind for own in span.kinds], role)
        decoded = [tf.where(applies, *pair) for pair in zip(as_kind(kind), decoded, strict=True)]
    return decoded
