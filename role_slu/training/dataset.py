"""Turns a corpus into `tf.data` batches of utterances, their history and their targets."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import ArrayLike

from role_slu.config import Config
from role_slu.layers.groups import NO_TARGET
from role_slu.model.dialogues import Batch, Dialogues
from role_slu.training.features import partly_hidden
from role_slu.training.variation import varied
from role_slu.transcripts import Schema

TYPICAL_ROWS = 16_000  # a table of this size is trained for `passes` epochs
SMALL_TABLE_POWER, LARGE_TABLE_POWER = 0.1, 0.25  # how the epochs change with a table's size
BOOST_POWER, MOST_BOOST = 0.15, 1.5  # how the learning rate rises for a small table
TAUGHT_PASSES, TAUGHT_FOLD_PASSES = 0.75, 0.35  # as shares of the usual number of epochs
SMALL_BATCH = 64
FEWEST_EPOCHS, MOST_EPOCHS = 2, 60
FEWEST_RUNS = 4  # in a batch
# A transformer needs fewer epochs. It has longer runs, since each run's history is encoded too.
TRANSFORMER_PASSES, TRANSFORMER_RUNS = 0.35, 2
MOST_TAUGHT = 4000  # in one pass
# A `both` model sees some runs with no known labels, and some with only a share of them.
NO_LABELS, SOME_LABELS = 0.15, 0.15


@dataclass(frozen=True)
class Schedule:
    """How long to train, and in what batches.

    Attributes:
        epochs: The number of passes over the rows.
        runs: How many runs of successive labelled utterances a batch has.
        run_length: How many labelled utterances a run has.
        boost: A factor on the learning rate.
    """

    epochs: int
    runs: int
    run_length: int
    boost: float

    @classmethod
    def of(
        cls,
        config: Config,
        labelled: int,
        taught: int = 0,
        replicas: int = 1,
        is_fold: bool = False,
    ) -> "Schedule":
        """Chooses a schedule for this many labelled rows, and rows with a teacher's targets.

        A small table gives few steps, so it gets smaller batches, more epochs and a higher rate.
        Taught rows make each epoch longer, so fewer epochs are then enough. A fold's model
        is only used to score and calibrate, so with taught rows it gets fewer still.
        """
        labelled = max(labelled, 1)
        rows = labelled + min(taught, MOST_TAUGHT)
        power = SMALL_TABLE_POWER if rows < TYPICAL_ROWS else LARGE_TABLE_POWER
        passes = config.passes * (TYPICAL_ROWS / rows) ** power
        if taught:
            passes *= TAUGHT_FOLD_PASSES if is_fold else TAUGHT_PASSES
        boost = min(max(TYPICAL_ROWS / labelled, 1) ** BOOST_POWER, MOST_BOOST)
        batch_size = max(SMALL_BATCH, 2 ** round(math.log2(10 * rows ** (1 / 3))))
        fewest_runs = FEWEST_RUNS
        if config.pretrained_encoder:
            passes *= TRANSFORMER_PASSES
            batch_size = SMALL_BATCH
            fewest_runs = TRANSFORMER_RUNS
        if config.epochs or config.pretrained_encoder:
            boost = 1.0
        batch_size = min(batch_size, config.batch_size)
        runs = max(batch_size // config.run_length, min(fewest_runs, batch_size))
        epochs = config.epochs or int(np.clip(round(passes), FEWEST_EPOCHS, MOST_EPOCHS))
        return cls(epochs, math.ceil(runs / replicas), max(batch_size // runs, 1), boost)


def targets_of(dialogues: Dialogues, schema: Schema) -> tuple[np.ndarray, np.ndarray]:
    """Returns each utterance's targets for its own labels, and for predicting it as the next
    action.

    The first needs the utterance's text, and the second needs an utterance before it. A target is
    1, 0, or `NO_TARGET` to leave that logit out of the loss.
    """
    labels, gates = [], []
    for index, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        cells, known = dialogues.labels[:, span].astype(np.int8), dialogues.known[:, index, None]
        filled = cells.any(axis=1, keepdims=True)
        if group.optional:
            gates.append(np.where(known, filled.astype(np.int8), NO_TARGET))
        teaches = known & filled if group.optional or group.kind != "any" else known
        labels.append(np.where(teaches, cells, NO_TARGET))
    targets = np.hstack(labels + gates)
    has_previous = (dialogues.turn > 0) & (dialogues.role >= 0)
    return (
        np.where((dialogues.text != "")[:, None], targets, NO_TARGET),
        np.where(has_previous[:, None], targets, NO_TARGET),
    )


@dataclass(frozen=True)
class Taught:
    """A teacher's targets for some utterances. They are `NO_TARGET` where a real label exists."""

    rows: np.ndarray
    targets: np.ndarray

    def without(self, hidden: ArrayLike, dialogues: Dialogues) -> "Taught":
        """Leaves out the `hidden` utterances of the corpus, which will validate the student."""
        shown = ~np.isin(dialogues.order[self.rows], hidden)
        return Taught(self.rows[shown], self.targets[shown])


class Examples:
    """Dialogues with a target for each of the model's `heads`, from which datasets are made.

    Attributes:
        targets: For each head, a row for each utterance. Those of `next_action` are stored with the
            utterance that is predicted, not with the one before it.
        labelled: The utterances that have real labels.
        taught: The utterances that have a teacher's targets.
        passes: How many epochs have begun. With the seed, it decides the order of the next one.
    """

    def __init__(
        self,
        model: keras.Model,
        heads: Iterable[str],
        dialogues: Dialogues,
        config: Config,
        schema: Schema,
        taught: Taught | None = None,
    ) -> None:
        self.dialogues, self.config, self.schema = dialogues, config, schema
        self.specs = {name: tf.TensorSpec(x.shape, x.dtype) for name, x in model.input.items()}
        self.labelled, self.taught = (
            np.flatnonzero(dialogues.known.any(axis=1)),
            np.zeros(0, np.int64),
        )
        own, next_action = targets_of(dialogues, schema)
        if taught:
            self.taught, given = taught.rows, taught.targets != NO_TARGET
            own, next_action = own.astype(np.float32), next_action.astype(np.float32)
            own[taught.rows] = np.where(given, taught.targets, own[taught.rows])
            given &= (dialogues.turn > 0)[taught.rows, None]
            next_action[taught.rows] = np.where(given, taught.targets, next_action[taught.rows])
        self.targets = {head: next_action if head == "next_action" else own for head in heads}
        self.passes = 0

    def in_order(self, utterances: np.ndarray) -> tf.data.Dataset:
        """Returns a dataset with one row for each of these utterances of the corpus."""
        dialogues = self.dialogues
        parts = list(dialogues.in_batches(np.argsort(dialogues.order)[utterances]))

        def batches() -> Iterator[tuple[Batch, Batch]]:
            for tagged in parts:
                yield self._inputs(dialogues, tagged), self.targets_for(tagged)

        return self._dataset(batches, len(parts))

    def shuffled(self, schedule: Schedule, replicas: int = 1) -> tf.data.Dataset:
        """Returns a training dataset, which is cut, varied and shuffled afresh at each epoch.

        A batch is a few runs of successive labelled utterances. Runs skip the unlabelled ones, so
        every batch has as many labels. An epoch has every labelled utterance, and a new sample of
        the taught ones.
        """
        length = schedule.run_length
        drawn = math.ceil(min(len(self.taught), MOST_TAUGHT) / length)
        count = math.ceil(len(self.labelled) / length) + drawn
        steps = replicas * math.ceil(count / schedule.runs / replicas)

        def batches() -> Iterator[tuple[Batch, Batch]]:
            random = np.random.default_rng([self.config.seed, self.passes])
            self.passes += 1
            dialogues = self.varied(random, length)
            runs = [
                _runs(self.labelled, length, random),
                _runs(self.taught, length, random)[:drawn],
            ]
            order = random.permutation(np.concatenate(runs))
            for labelled in np.resize(order, (steps, schedule.runs * length)):
                yield self._training_batch(dialogues, labelled, schedule)

        return self._dataset(batches, steps)

    def _training_batch(
        self, dialogues: Dialogues, labelled: np.ndarray, schedule: Schedule
    ) -> tuple[Batch, Batch]:
        """Makes a batch, padded to the usual size, since Keras traces its step again for a new
        shape.
        """
        tagged = dialogues.with_previous(labelled)
        rows = schedule.runs * (schedule.run_length + 1)
        room = rows + schedule.runs * self.config.reach
        inputs = self._inputs(dialogues, tagged)
        fillers = {"text": (room, ""), "features": (room, ""), "rows": (rows, inputs["rows"][0])}
        inputs = {name: _padded(x, *fillers.get(name, (room, 0))) for name, x in inputs.items()}
        targets = self.targets_for(tagged, only=labelled)
        return inputs, {head: _padded(x, rows, NO_TARGET) for head, x in targets.items()}

    def targets_for(self, tagged: np.ndarray, only: np.ndarray | None = None) -> Batch:
        """Returns the targets of each head for these rows. Labels outside `only` are hidden."""
        targets = {}
        for head, values in self.targets.items():
            source = (tagged + 1) % len(values) if head == "next_action" else tagged
            own = values[source].astype(np.float32)
            if only is not None:
                own[~np.isin(source, only)] = NO_TARGET
            if head == "next_action":  # only the role that did speak next has one
                roles = np.arange(len(self.schema.roles))[:, None]
                speaks = self.dialogues.role[source, None, None] == roles
                own = np.where(speaks, own[:, None], NO_TARGET)
            targets[head] = own
        return targets

    def _inputs(self, dialogues: Dialogues, tagged: np.ndarray) -> Batch:
        stretch = dialogues.stretch(tagged, self.config.reach)
        return {name: stretch[name] for name in self.specs}

    def varied(self, random: np.random.Generator, run_length: int) -> Dialogues:
        """Returns the dialogues with recognition errors, and some features and history labels
        hidden.
        """
        dialogues, size = self.dialogues, len(self.dialogues)
        if share := self.config.recogniser_share:
            text = varied(dialogues.text, share, random, dialogues.speaker)
            dialogues = replace(dialogues, text=text)
        if self.schema.features:
            dialogues = replace(dialogues, features=partly_hidden(dialogues.features, random))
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


def _runs(rows: np.ndarray, length: int, random: np.random.Generator) -> np.ndarray:
    """Cuts the rows into shuffled runs, from a random place. The last run wraps around."""
    shape = math.ceil(len(rows) / length), length
    return random.permutation(np.resize(np.roll(rows, random.integers(length)), shape))


def _padded(values: np.ndarray, size: int, blank: object) -> np.ndarray:
    blanks = np.full((max(size - len(values), 0), *values.shape[1:]), blank, values.dtype)
    return np.concatenate([values, blanks])
