"""The callbacks that `Tagger.fit` adds: a learning-rate schedule, and the choice of an epoch."""

import math
from collections.abc import Callable, Mapping, Sequence

import keras
import numpy as np
from numpy.typing import ArrayLike

WARM_UP = 0.05


class Anneal(keras.callbacks.Callback):
    """Warms the learning rate up, and then lowers it along a cosine curve.

    It is a callback because an optimiser with a built-in schedule refuses callbacks that set the
    rate.
    """

    def __init__(self, peak: float) -> None:
        super().__init__()
        self.peak = peak

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self.epoch = epoch

    def on_train_batch_begin(self, batch: int, logs: dict | None = None) -> None:
        done = (self.epoch + batch / self.params["steps"]) / self.params["epochs"]
        falling = (1 + math.cos(math.pi * (done - WARM_UP) / (1 - WARM_UP))) / 2
        share = 0.1 + 0.9 * done / WARM_UP if done < WARM_UP else falling
        self.model.optimizer.learning_rate.assign(self.peak * share)


def best_epoch(history: Mapping[str, Sequence[float] | np.ndarray], margin: float) -> int:
    """Returns the last epoch, counted from 1, whose score is within `margin` of the highest.

    The utterance's own labels count twice as much as the next action. If there are no validation
    scores, it returns the last epoch.
    """
    if "val_f1" not in history:
        return len(history["loss"])
    merit = (2 * np.array(history["val_f1"]) + np.array(history["val_next_f1"])) / 3
    return 1 + int(np.flatnonzero(merit >= merit.max() - margin)[-1])


class KeepBest(keras.callbacks.Callback):
    """Adds each epoch's validation `scores` to its logs, and remembers the best epoch's weights."""

    def __init__(self, scores: Callable[[int], dict[str, float]], margin: float) -> None:
        super().__init__()
        self.scores, self.margin = scores, margin
        self.history: dict[str, list[float]] = {}
        self.weights: list[ArrayLike] = []

    @property
    def epoch(self) -> int:
        """The best so far, counted from 1."""
        return best_epoch(self.history, self.margin)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        logs.update(self.scores(epoch))
        for name, value in logs.items():
            self.history.setdefault(name, []).append(float(value))
        if self.epoch == epoch + 1:
            self.weights = [weight.value.read_value() for weight in self.model.weights]
