"""Turns logits into calibrated scores and chosen labels."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from role_slu.layers.groups import Span, spans
from role_slu.layers.label_votes import FIRST_BOOST, FIRST_TRUST, with_votes
from role_slu.layers.operations import IMPOSSIBLE, softmax

STRICTEST_FIRST = ("one", "some", "up_to_one", "any")  # how many labels a row can have
LEAST_DOUBT = 1e-6  # keeps a probability's log odds finite


@keras.saving.register_keras_serializable(package="role_slu")
class Decoder(keras.layers.Layer):
    """Chooses each group's labels, keeping to which and how many the speaker's role may have.

        z = sum over paths of (scale * logits)      scores = softmax(z) or sigmoid(z)

    A label is chosen where `z + offset` is positive, or where it is the best of a group that needs
    one. The confidence is the probability that the scores give to exactly that choice, passed
    through a logistic curve. The scale, offset and curve are fitted on the validation set after
    training, not by gradient descent. That set can't show how the model does on text that it
    can't read, so `familiarity` puts a cap on the confidence.

    Args:
        groups: For each label group, a dict with these keys:

            - `size`: the number of its labels.
            - `kind`: how many labels a row has: "one", "some" (one or more), "up_to_one" or "any".
            - `optional`: whether the group has one more logit, which says if it applies to a row.
            - `used_by`: for each role, whether it uses the group.
            - `kinds`: optional; for each role, its own `kind`.
            - `ruled_out`: optional; for each role, the numbers of the labels that it never gets.
        by_role: Whether each role has offsets of its own.

    Inputs:
        - `paths`: a list with the logits of each path through the network. They are `[n, logits]`
          if `role` is given, and `[n, roles, logits]` if it is not.
        - `role`: optional, one-hot, `[n, roles]`.
        - `familiarity`: optional, `[n]`, from `Familiarity`.
        - `votes`: optional, from `LabelVotes`.

    Output:
        A dict with `scores` and `chosen` for each label, and `confidence` for each group. A group
        that the role never uses has scores of 0, nothing chosen, and a confidence of 1.

    Examples:
        >>> import tensorflow as tf
        >>> from role_slu.layers import Decoder
        >>> groups = [{"size": 3, "kind": "one", "optional": False, "used_by": [True, True]}]
        >>> logits, role = tf.constant([[0.0, 2.0, 1.0]]), tf.constant([[1.0, 0.0]])
        >>> Decoder(groups)([logits], role)["chosen"].numpy().tolist()
        [[False, True, False]]
    """

    def __init__(
        self, groups: Sequence[dict[str, Any]], by_role: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.groups, self.by_role = list(groups), by_role

    def build(self, paths_shape: list[tuple], votes_shape: tuple | None = None) -> None:
        def fitted(name: str, shape: tuple, start: Any) -> keras.Variable:
            initializer = keras.initializers.Constant(start)
            return self.add_weight(shape, initializer, trainable=False, name=name)

        paths, logits = len(paths_shape), paths_shape[0][-1]
        roles, groups = len(self.groups[0]["used_by"]), len(self.groups)
        self.scale = fitted("scale", (paths, logits), first_shares(paths)[:, None].tolist())
        self.offset = fitted("offset", (roles, logits) if self.by_role else (logits,), 0.0)
        self.slope = fitted("slope", (groups,), 1.0)
        self.intercept = fitted("intercept", (groups,), 0.0)
        if votes_shape:
            self.boost = fitted("boost", (roles, groups), FIRST_BOOST)
            self.trust = fitted("trust", (roles, groups), FIRST_TRUST)

    def call(
        self,
        paths: list[tf.Tensor],
        role: tf.Tensor | None = None,
        familiarity: tf.Tensor | None = None,
        votes: tf.Tensor | None = None,
    ) -> dict[str, tf.Tensor]:
        layout = spans(self.groups)
        logits = tf.reduce_sum(tf.stack(paths, axis=-2) * self.scale, axis=-2)
        has_own_offset = self.by_role and role is not None
        offset = tf.matmul(role, self.offset) if has_own_offset else self.offset.value
        decoded = []
        for index, span in enumerate(layout):
            part = logits[..., span.labels]
            if votes is not None:
                boost, trust = (role @ x[:, index, None] for x in (self.boost, self.trust))
                part = with_votes(part, votes[..., span.labels], span.kind == "one", boost, trust)
            scores, chosen, sure = _decode(span, part, part + offset[..., span.labels], role)

            # An optional group has a gate: the logit that says whether it applies to this row.
            if span.gate is not None:
                gate = logits[..., span.gate, None]
                applies = gate > 0
                if all(other.gate is not None for other in layout):  # then one of them must apply
                    gates = logits[..., layout[-1].labels.stop :]
                    applies |= gate >= tf.reduce_max(gates, axis=-1, keepdims=True)
                chance = tf.sigmoid(gate)
                scores, chosen = scores * chance, chosen & applies
                sure = tf.where(applies, sure * chance, 1 - chance)

            # Calibrate the confidence.
            sure = tf.clip_by_value(sure, LEAST_DOUBT, 1 - LEAST_DOUBT)
            log_odds = tf.math.log(sure / (1 - sure))
            sure = tf.sigmoid(self.slope[index] * log_odds + self.intercept[index])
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
        leading = paths[0].shape[:-1]
        labels = sum(group["size"] for group in self.groups)
        return {
            "scores": keras.KerasTensor((*leading, labels)),
            "chosen": keras.KerasTensor((*leading, labels), "bool"),
            "confidence": keras.KerasTensor((*leading, len(self.groups))),
        }

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"groups": self.groups, "by_role": self.by_role}


def first_shares(paths: int) -> np.ndarray:
    """Returns each path's share of the blend before it is fitted: a third of the one before."""
    shares = 3.0 ** -np.arange(paths)
    return shares / shares.sum()


def _cap(familiarity: tf.Tensor) -> tf.Tensor:
    """Returns the highest confidence: 0.2 for wholly new text, 0.5 for half, 1 from 3/4 on."""
    return tf.maximum(0.2 + 0.6 * familiarity, 2 * familiarity - 0.5)


def _of_speaker(by_role: ArrayLike, role: tf.Tensor | None) -> Any:
    """Looks up each row's role in a table of truth values, which has an entry for each role.

    An unnamed speaker has a share of every role, and so gets true where any role has it.
    """
    table = np.array(by_role, "float32").reshape(len(np.asarray(by_role)), -1)
    return (table if role is None else tf.matmul(role, table)) > 0


def _decode(
    span: Span, logits: tf.Tensor, margins: tf.Tensor, role: tf.Tensor | None
) -> list[tf.Tensor]:
    """Returns one group's scores, its chosen labels, and the probability of exactly that choice.

    `margins` are the logits with their offsets added. They decide what is chosen.
    """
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
        if kind == "some":
            chosen |= best
        elif kind == "up_to_one":
            chosen &= best
        sure = tf.reduce_prod(tf.where(chosen, scores, 1 - scores), -1, keepdims=True)
        return [scores, chosen, sure]

    strictest, *looser = (kind for kind in STRICTEST_FIRST if kind in span.kinds)
    decoded = as_kind(strictest)
    for kind in looser:
        applies = _of_speaker([own == kind for own in span.kinds], role)
        decoded = [tf.where(applies, *pair) for pair in zip(as_kind(kind), decoded, strict=True)]
    return decoded
