"""A corpus as `tf.data` batches. Each has the utterances that its rows read, and their targets."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf

from role_slu.config import Config
from role_slu.model.dialogues import Batch, Dialogues
from role_slu.saving.manifest import Manifest
from role_slu.training.loss import UNKNOWN, losses
from role_slu.training.variation import varied
from role_slu.transcripts import Corpus, Schema

TYPICAL_ROWS = 16_000
SMALL_BATCH = 64
FEWEST_RUNS = 4
# A `both` model sees some runs with no known labels, and some with only a share of them.
NO_LABELS, SOME_LABELS = 0.15, 0.15


@dataclass(frozen=True)
class Schedule:
    """How long to train, and in what batches."""

    epochs: int
    runs: int  # of consecutive utterances, in a batch
    run_length: int

    @classmethod
    def of(cls, config: Config, rows: int, replicas: int = 1) -> "Schedule":
        """A small corpus needs more steps, so it gets smaller batches and more passes."""
        fitting = (
            0 if config.pretrained_encoder else 2 ** round(math.log2(10 * max(rows, 1) ** (1 / 3)))
        )
        batch_size = min(config.batch_size, max(SMALL_BATCH, fitting))
        passes = config.passes * (TYPICAL_ROWS / max(rows, 1)) ** 0.25
        epochs = int(np.clip(round(passes / (3 if config.pretrained_encoder else 1)), 2, 60))
        runs = max(batch_size // config.run_length, min(FEWEST_RUNS, batch_size))
        return cls(config.epochs or epochs, math.ceil(runs / replicas), max(batch_size // runs, 1))


def targets_of(dialogues: Dialogues, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Each utterance's targets for understanding, which needs its text, and for its forecast,
    which needs an utterance before it. A target is 1, 0, or `UNKNOWN` to leave that logit out."""
    labels, gates = [], []
    for index, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        cells, known = dialogues.labels[:, span].astype(np.int8), dialogues.known[:, index, None]
        filled = cells.any(axis=1, keepdims=True)
        if group.optional:
            gates.append(np.where(known, filled.astype(np.int8), UNKNOWN))
        teaches = known & filled if group.optional or group.kind != "any" else known
        labels.append(np.where(teaches, cells, UNKNOWN))
    targets = np.hstack(labels + gates)
    forecast = (dialogues.turn > 0) & (dialogues.role >= 0)
    return (
        np.where((dialogues.text != "")[:, None], targets, UNKNOWN),
        np.where(forecast[:, None], targets, UNKNOWN),
    )


class Examples:
    """Dialogues with a target for each of the model's `heads`.

    Attributes:
        targets: For each head, a row for each utterance.
        useful: Which utterances are worth training on.
        passes: How many training passes have begun. With the seed, it decides the next one.
    """

    def __init__(
        self,
        model: keras.Model,
        heads: Iterable[str],
        dialogues: Dialogues,
        config: Config,
        schema: Schema,
    ) -> None:
        self.dialogues, self.config, self.schema = dialogues, config, schema
        self.specs = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in model.input.items()}
        spoken, forecast = targets_of(dialogues, schema)
        upcoming = np.roll(forecast, -1, 0)
        self.targets = {head: upcoming if head == "next_action" else spoken for head in heads}
        self.useful, self.passes = np.asarray(dialogues.known.any(axis=1)), 0

    def in_order(self, utterances: np.ndarray) -> tf.data.Dataset:
        """A row for each of these utterances, by their places in the corpus."""
        dialogues = self.dialogues
        parts = list(dialogues.in_batches(np.argsort(dialogues.order)[utterances]))

        def batches() -> Iterator[tuple[Batch, Batch]]:
            for tagged in parts:
                yield self._inputs(dialogues, tagged), self.targets_for(tagged)

        return self._dataset(batches, len(parts))

    def shuffled(self, schedule: Schedule, replicas: int = 1) -> tf.data.Dataset:
        """Runs of consecutive utterances, cut, varied and ordered afresh at each pass."""
        length, size = schedule.run_length, len(self.dialogues)

        def runs_from(first: int) -> np.ndarray:
            runs = (np.arange(first, first + size, length)[:, None] + np.arange(length)) % size
            return runs[self.useful[runs].any(axis=1)]

        steps = replicas * math.ceil(len(runs_from(0)) / schedule.runs / replicas)
        # Keras traces its step again for each new shape, so blank utterances fill every batch up.
        room = schedule.runs * (length + self.config.reach)

        def batches() -> Iterator[tuple[Batch, Batch]]:
            random = np.random.default_rng([self.config.seed, self.passes])
            self.passes += 1
            dialogues = self.varied(random, length)
            runs = random.permutation(runs_from(int(random.integers(length))))
            for tagged in np.resize(runs, (steps, schedule.runs * length)):
                inputs = self._inputs(dialogues, tagged)
                padded = {name: _padded(x, room) for name, x in inputs.items() if name != "rows"}
                yield inputs | padded, self.targets_for(tagged)

        return self._dataset(batches, steps)

    def targets_for(self, tagged: np.ndarray) -> Batch:
        targets = {head: values[tagged].astype(np.float32) for head, values in self.targets.items()}
        if "next_action" in targets:  # only the role that did speak next has one
            next_role = self.dialogues.role[(tagged + 1) % len(self.dialogues)]
            speaks = next_role[:, None, None] == np.arange(len(self.schema.roles))[:, None]
            targets["next_action"] = np.where(speaks, targets["next_action"][:, None], UNKNOWN)
        return targets

    def _inputs(self, dialogues: Dialogues, tagged: np.ndarray) -> Batch:
        stretch = dialogues.stretch(tagged, self.config.reach)
        return {name: stretch[name] for name in self.specs}

    def varied(self, random: np.random.Generator, run_length: int) -> Dialogues:
        dialogues, size = self.dialogues, len(self.dialogues)
        if share := self.config.recogniser_share:
            text = varied(dialogues.text, share, random, dialogues.speaker)
            dialogues = replace(dialogues, text=text)
        if self.config.history == "both":
            block = np.arange(size) // (run_length + self.config.reach)
            shown = ((random.random(block[-1] + 1) - NO_LABELS) / SOME_LABELS)[block]
            kept = random.random((size, len(self.schema.groups))) < shown[:, None]
            sizes = [len(group.labels) for group in self.schema.groups]
            dialogues = replace(dialogues, labels=dialogues.labels * np.repeat(kept, sizes, axis=1))
        return dialogues

    def _dataset(self, batches: Callable[[], Iterator], count: int) -> tf.data.Dataset:
        shapes = {head: x.shape[1:] for head, x in self.targets_for(np.arange(1)).items()}
        targets = {head: tf.TensorSpec((None, *shape)) for head, shape in shapes.items()}
        dataset = tf.data.Dataset.from_generator(batches, output_signature=(self.specs, targets))
        # There is nothing to tune, and the tuner's thread can hang when the iterator is freed.
        options = tf.data.Options()
        options.autotune.enabled = False
        return dataset.apply(tf.data.experimental.assert_cardinality(count)).with_options(options)


def table_dataset(
    model: keras.Model, corpus: Corpus, manifest: Manifest, training: bool
) -> tf.data.Dataset:
    config, schema = manifest.config, manifest.schema
    heads = losses(model, config, schema)
    examples = Examples(model, heads, Dialogues.of(corpus, schema), config, schema)
    if training:
        return examples.shuffled(Schedule.of(config, int(corpus.labelled.sum())))
    return examples.in_order(corpus.utterance_of_row[corpus.utterance_of_row >= 0])


def _padded(values: np.ndarray, size: int) -> np.ndarray:
    padded = np.full((size, *values.shape[1:]), "" if values.dtype == object else 0, values.dtype)
    padded[: len(values)] = values
    return padded
