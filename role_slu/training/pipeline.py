"""The tf.data pipeline: runs of consecutive utterances, each with the lead-in that it reads."""

import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.model.dialogues import Dialogues
from role_slu.training.loss import UNKNOWN
from role_slu.training.plan import Plan
from role_slu.training.trainer import Trainer
from role_slu.transcripts import Schema

# A `both` model sees some runs with no known labels, and some with only a share of them.
NO_LABELS, SOME_LABELS = 0.15, 0.15


def targets_of(dialogues: Dialogues, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Each utterance's targets for understanding, which needs its text, and for its forecast,
    which needs an utterance before it. A target is 1, 0, or `UNKNOWN` to leave that logit out."""
    labels, gates = [], []
    for index, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        cells, known = dialogues.labels[:, span], dialogues.known[:, index, None]
        filled = cells.any(axis=1, keepdims=True)
        if group.optional:
            gates.append(np.where(known, filled, UNKNOWN))
        teaches = known & filled if group.optional or group.kind != "any" else known
        labels.append(np.where(teaches, cells, UNKNOWN))
    targets = np.hstack(labels + gates).astype(np.int8)
    return (
        np.where((dialogues.text != "")[:, None], targets, UNKNOWN),
        np.where((dialogues.turn > 0)[:, None], targets, UNKNOWN),
    )


def make_dataset(
    dialogues: Dialogues,
    tokens: tf.RaggedTensor,
    schema: Schema,
    config: Config,
    plan: Plan,
    trainer: Trainer,
    first_epoch: int,
) -> tf.data.Dataset:
    """The plan's batches from `first_epoch` on, with the inputs and targets that `trainer` has."""
    size, roles, run_length = len(dialogues), len(schema.roles), plan.run_length
    understood, forecast = targets_of(dialogues, schema)
    spoken, upcoming = tf.constant(understood), tf.constant(np.roll(forecast, -1, 0))
    next_role = tf.constant(np.roll(dialogues.role, -1))
    speaker, turn = tf.constant(dialogues.speaker), tf.constant(dialogues.turn)
    labels = tf.constant(dialogues.labels.astype(np.int8))
    sizes = tf.cast(tokens.row_lengths(), tf.int32)
    offsets = tf.cumsum(sizes, exclusive=True)

    def batch(step: tf.Tensor, firsts: tf.Tensor) -> tuple[dict, dict]:
        leads = tf.minimum(tf.gather(turn, firsts), config.reach)
        runs = tf.ragged.range(firsts - leads, firsts + run_length, row_splits_dtype=tf.int32)
        utterances = runs.values % size
        rows = tf.reshape(runs.row_splits[1:, None] + tf.range(-run_length, 0), [-1])
        tagged = tf.gather(utterances, rows)
        begins, lengths = tf.gather(offsets, utterances), tf.gather(sizes, utterances)
        inputs = {
            "ids": tf.gather(tokens.values, tf.ragged.range(begins, begins + lengths).values),
            "lengths": lengths,
            "speaker": tf.gather(speaker, utterances),
            "turn": tf.gather(turn, utterances),
            "rows": rows,
            "labels": tf.cast(tf.gather(labels, utterances), tf.float32),
        }
        if config.history == "both":
            inputs["labels"] *= _kept_labels(runs, schema, [config.seed, step])
        own = tf.cast(tf.gather(spoken, utterances), tf.float32)
        speaks_next = tf.gather(next_role, tagged)[:, None, None] == tf.range(roles)[:, None]
        following = tf.cast(tf.gather(upcoming, tagged), tf.float32)[:, None]
        outputs = {
            "guidance": own,
            "understanding": tf.gather(own, rows),
            "linear_path": tf.gather(own, rows),
            "next_action": tf.where(speaks_next, following, float(UNKNOWN)),
        }
        return {x: inputs[x] for x in trainer.takes}, {y: outputs[y] for y in trainer.gives}

    steps = np.arange(first_epoch * plan.steps * plan.replicas, len(plan.starts), dtype=np.int32)
    dataset = tf.data.Dataset.from_tensor_slices((steps, plan.starts[steps]))
    # There is nothing to tune, and the tuner's thread can hang when the iterator is freed.
    options = tf.data.Options()
    options.autotune.enabled = False
    batches = dataset.map(tf.autograph.experimental.do_not_convert(batch))
    return batches.prefetch(2).with_options(options)


def _kept_labels(runs: tf.RaggedTensor, schema: Schema, seed: list) -> tf.Tensor:
    """1 for each label cell that the model may read, 0 for each that is hidden."""
    run_seed, cell_seed = tf.unstack(tf.random.split(seed, 2))
    draws = tf.random.stateless_uniform([runs.nrows()], run_seed)
    share = tf.clip_by_value((draws - NO_LABELS) / SOME_LABELS, 0.0, 1.0)
    cells = tf.random.stateless_uniform([tf.size(runs.values), len(schema.groups)], cell_seed)
    kept = tf.cast(cells < tf.gather(share, runs.value_rowids())[:, None], tf.float32)
    group_of_label = [i for i, group in enumerate(schema.groups) for _ in group.labels]
    return tf.gather(kept, group_of_label, axis=1)
