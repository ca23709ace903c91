"""Teaches the splitter where units end, from the rows that one speaker says in a run."""

from collections.abc import Iterator
from dataclasses import dataclass

import keras
import numpy as np
import tensorflow as tf

from role_slu.layers.unit_splitter import SHAPES, UnitSplitter, fits, pieces_of
from role_slu.transcripts import Corpus

FEWEST_JOINS = 10  # rows that follow one of the same speaker
MOST_CHARACTERS = 10_000_000
BATCH = 2048  # pieces
PIECES_PER_ROW, FEWEST_STEPS, MOST_STEPS = 20, 60, 1000  # so it is a small share of training
LEARNING_RATE = 0.006
WORD_NOISE = 0.05  # the share of words that a pass replaces, as a recogniser's mistakes would
STRETCH, HELD_OUT, MOST_HELD_OUT = 5, 6, 40_000  # of every 6 runs of 5 turns, one; in pieces
MOST_SHREDDED = 0.1  # the share of held-out units that may be cut again
RECALL = 2.0  # the beta of an F-score: a missed cut hides a label, and a spare one only repeats it
STOP, SURE_STOP = 3.0, 30.0  # the logits that a sentence's end adds


@dataclass(frozen=True)
class Pieces:
    kind: np.ndarray  # which spelling each is
    shapes: np.ndarray
    ends_unit: np.ndarray
    ends_turn: np.ndarray

    def take(self, chosen: np.ndarray) -> "Pieces":
        return Pieces(*(values[chosen] for values in vars(self).values()))


def fit_splitter(
    train: Corpus, model: keras.Model, start: dict[str, np.ndarray], seed: int
) -> dict[str, np.ndarray]:
    """The weights of a `UnitSplitter.on` the model. None, if the table has too few runs."""
    units, ends_turn = _runs(train)
    if (~ends_turn).sum() < max(FEWEST_JOINS, len(units) / 100):
        return {}
    rng = np.random.default_rng(seed)
    units, ends_turn = _sample(units, ends_turn, rng)
    start = start if fits(start, model) else {}
    splitter = UnitSplitter.on(model, start)
    if not start:
        _initialise(splitter, rng)
    splitter.parts["stop"].assign(STOP)

    text, unit = pieces_of(tf.constant(units, tf.string))
    spellings, kind = tf.unique(text)
    vectors, rows, shapes = splitter.read(spellings)
    kind, unit = kind.numpy(), unit.numpy()
    ends_unit = np.append(np.diff(unit) > 0, True)
    pieces = Pieces(kind, shapes.numpy()[kind], ends_unit, ends_unit & ends_turn[unit])
    every = max(HELD_OUT, len(kind) // MOST_HELD_OUT)
    held_out = _numbered(ends_turn)[unit] // STRETCH % every == 1
    steps = int(np.clip(len(units) * PIECES_PER_ROW // BATCH, FEWEST_STEPS, MOST_STEPS))
    _train(splitter, vectors, rows, pieces.take(~held_out), steps, rng)

    values, held = splitter.embed(vectors, rows).numpy(), pieces.take(held_out)
    splitter.parts["thresholds"].assign([_thresholds(splitter, values, held, x) for x in (0, 1)])
    if pieces.shapes[ends_unit, 0].mean() < 0.05:  # it can't have learned what a full stop means
        splitter.parts["stop"].assign(SURE_STOP)
    return {name: weight.numpy().astype(np.float16) for name, weight in splitter.parts.items()}


def _runs(train: Corpus) -> tuple[np.ndarray, np.ndarray]:
    """The units, and whether each is the last that its speaker says in a run.

    Dialogues without labels are left out, since nobody may have cut them into units yet.
    """
    coded = np.isin(train.dialogue, train.dialogue[train.labelled]) & (train.text != "")
    rows = np.flatnonzero(coded)[np.argsort(train.dialogue[coded], kind="stable")]
    dialogue, name = train.dialogue[rows], train.name[rows]
    goes_on = (dialogue[1:] == dialogue[:-1]) & (name[1:] == name[:-1]) & (name[1:] != "")
    return train.text[rows], np.append(~goes_on, True)


def _sample(
    units: np.ndarray, ends_turn: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """No more turns than training will get to."""
    turn, share = _numbered(ends_turn), MOST_CHARACTERS / sum(map(len, units))
    kept = ((rng.random(turn[-1] + 1) < share)[turn]) | (turn == 0)
    return units[kept], ends_turn[kept]


def _numbered(ends: np.ndarray) -> np.ndarray:
    """Numbers the runs that these marks end, from 0."""
    return (np.cumsum(ends) - ends).astype(np.int32)


def _initialise(splitter: UnitSplitter, rng: np.random.Generator) -> None:
    for name in ("shared", "marks", "near", "far", "last"):
        weight = splitter.parts[name]
        weight.assign(rng.normal(0, weight.shape[0] ** -0.5, weight.shape))
    splitter.parts["biases"].assign(np.append(np.zeros(2 * splitter.filters), -2.5))  # cuts are few


def _train(
    splitter: UnitSplitter,
    vectors: tf.Tensor,
    rows: tf.Tensor,
    pieces: Pieces,
    steps: int,
    rng: np.random.Generator,
) -> None:
    weights = [x.value for x in splitter.parts.values() if x.trainable]
    moments = [[tf.Variable(tf.zeros_like(x)) for _ in range(2)] for x in weights]
    specs = [([None], "int32"), ([None, SHAPES], "float32"), ([None], "int32")]
    specs += [([None], "bool"), ([None], "bool"), ([], "float32")]

    @tf.function(input_signature=[tf.TensorSpec(*spec) for spec in specs], autograph=False)
    def step(*batch: tf.Tensor) -> None:
        kind, shapes, turn, cut, given, number = batch
        with tf.GradientTape() as tape:
            values = splitter.embed(tf.gather(vectors, kind), tf.gather(rows, kind))
            logits, _ = splitter.score(values, shapes, turn)
            losses = tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(cut, "float32"), logits)
            loss = tf.reduce_mean(tf.where(given, 0.0, losses))
        slopes = tape.gradient(loss, weights)
        settings = {"lr": LEARNING_RATE * tf.minimum(1.0, 2 * (1 - number / steps))}
        settings |= {"beta1": 0.9, "beta1_power": 0.9 ** (number + 1), "epsilon": 1e-4}
        settings |= {"beta2": 0.99, "beta2_power": 0.99 ** (number + 1)}
        # The fused op, since Keras's optimiser takes longer to trace than a small table to learn.
        for weight, (mean, square), slope in zip(weights, moments, slopes, strict=True):
            tf.raw_ops.ResourceApplyAdam(
                var=weight.handle, m=mean.handle, v=square.handle, grad=slope, **settings
            )

    for number, batch in zip(range(steps), _batches(pieces, len(rows), rng), strict=False):
        step(*batch, np.float32(number))


def _batches(
    pieces: Pieces, kinds: int, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, ...]]:
    """Endless passes over the turns, most of which lose their punctuation, capitals or both."""
    turn = _numbered(pieces.ends_turn)
    while True:
        order = np.argsort(rng.random(turn[-1] + 1)[turn], kind="stable")
        for chosen in np.array_split(order, -(-len(order) // BATCH)):
            batch = pieces.take(chosen)
            own = _numbered(batch.ends_turn)
            style = rng.random(own[-1] + 1)[own]
            kept = np.stack([style > 0.6] * (SHAPES - 1) + [(style > 0.63) | (style < 0.07)], 1)
            noise = rng.random(len(own)) < WORD_NOISE
            batch.kind[noise] = rng.integers(kinds, size=noise.sum())
            yield batch.kind, batch.shapes * kept, own, batch.ends_unit, batch.ends_turn


def _thresholds(
    splitter: UnitSplitter, values: np.ndarray, pieces: Pieces, punctuated: int
) -> tuple[float, float]:
    """For a first cut, the best that leaves most units whole. For further ones, the best."""
    joins = pieces.ends_unit & ~pieces.ends_turn
    if joins.sum() < 10:
        return 0.0, 0.0

    def logits(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each gap, and of the best gap in each run."""
        found, _ = splitter.score(values[pieces.kind], pieces.shapes * punctuated, _numbered(ends))
        gaps = np.where(ends, -np.inf, found)
        return gaps, np.maximum.reduceat(gaps, np.flatnonzero(np.append(True, ends[:-1])))

    def best(gaps: np.ndarray, beta: float, candidates: np.ndarray) -> float:
        cuts = gaps > candidates[:, None]
        score = (cuts & joins).sum(axis=1) / (cuts.sum(axis=1) + beta**2 * joins.sum())
        return float(min(candidates[score == score.max()], key=abs))

    gaps, in_turns = logits(pieces.ends_turn)
    in_units = np.maximum(logits(pieces.ends_unit)[1], -2)
    first = best(gaps, 1, np.quantile(in_units, 1 - MOST_SHREDDED) + np.linspace(0, 2, 21))
    gaps[in_turns[_numbered(pieces.ends_turn)] <= first] = -np.inf
    return first, best(gaps, RECALL, first - np.linspace(0, 1.5, 16))
