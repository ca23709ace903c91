"""What `Tagger.fit` adds to `model.fit`: a falling rate, the choice of an epoch, and progress."""

import math
from collections.abc import Callable, Mapping, Sequence

import keras
import numpy as np

from role_slu.plumbing.console import note, progress_bar

WARM_UP = 0.05


class Anneal(keras.callbacks.Callback):
    """A warm-up and a cosine decay. An optimiser with a schedule would refuse other callbacks."""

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
    """The last epoch, counted from 1, whose score is within `margin` of the highest.

    Understanding counts twice as much as next action. Without scores, it is the last epoch.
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
        self.weights: list[np.ndarray] = []

    @property
    def epoch(self) -> int:
        """The best so far, counted from 1."""
        return best_epoch(self.history, self.margin)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        logs.update(self.scores(epoch))
        for name, value in logs.items():
            self.history.setdefault(name, []).append(float(value))
        if self.epoch == epoch + 1:
            self.weights = self.model.get_weights()


class ShowProgress(keras.callbacks.Callback):
    """A bar while an epoch runs, and a line when it ends, both on standard error."""

    def __init__(self, uses_labels: bool) -> None:
        super().__init__()
        self.mark = " (with true history labels)" if uses_labels else ""

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self.title = f"Epoch {epoch + 1}/{self.params['epochs']}"
        self.bar = progress_bar()
        self.task = self.bar.add_task(self.title, total=self.params["steps"])
        self.bar.start()

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.bar.update(self.task, completed=batch + 1)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.close()
        line = f"{self.title}: loss {logs['loss']:.3f}"
        if "val_f1" in logs:
            line += f", validation F1 {100 * logs['val_f1']:.1f}{self.mark}"
        note(line)

    def close(self) -> None:
        """Gives the terminal its cursor back."""
        if hasattr(self, "bar"):
            self.bar.stop()
