"""Shows one progress bar for a whole training, or plain lines where there is no terminal."""

import time
from typing import Self

import keras
from rich.progress import TimeRemainingColumn

from role_slu.plumbing.console import note, progress_bar

SILENCE = 15  # seconds, after which a plain line says that the work goes on


class Progress:
    """The progress of a training, with the time left.

    Work is counted in rows that are trained on, once for each epoch. With `quiet`, nothing is
    shown.
    """

    def __init__(self, quiet: bool) -> None:
        self.quiet, self.last_line = quiet, time.monotonic()
        self.bar = progress_bar(not quiet, TimeRemainingColumn())
        self.bar.add_task("Training", total=None)
        (self.task,) = self.bar.tasks

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self.bar.disable:
            self.bar.stop()

    def begin(self, stage: str) -> None:
        self.bar.update(self.task.id, description=stage)

    def advance(self, work: float) -> None:
        self.bar.advance(self.task.id, work)
        left = self.task.time_remaining
        if self.bar.disable and left and time.monotonic() - self.last_line > SILENCE:
            done = f"The whole training is {self.task.percentage:.0f}% done"
            self.say(f"{self.task.description}. {done}, with about {left:.0f} s left.")

    def expect(self, work: float) -> None:
        """Says how much work is left. It may be said again, where a part proves needless."""
        self.bar.update(self.task.id, total=self.task.completed + work)

    def say(self, line: str) -> None:
        self.last_line = time.monotonic()
        if not self.quiet:
            note(line)


class CountSteps(keras.callbacks.Callback):
    """Advances the progress by `work` over one call of `model.fit`."""

    def __init__(self, progress: Progress, work: float) -> None:
        super().__init__()
        self.progress, self.work = progress, work

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.progress.advance(self.work / (self.params["epochs"] * self.params["steps"]))


class ShowEpochs(keras.callbacks.Callback):
    """Prints a line when each epoch ends."""

    def __init__(self, progress: Progress, uses_labels: bool) -> None:
        super().__init__()
        self.progress = progress
        self.mark = " (with true history labels)" if uses_labels else ""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        line = f"Epoch {epoch + 1}/{self.params['epochs']}: loss {logs['loss']:.3f}"
        if "val_f1" in logs:
            line += f", validation F1 {100 * logs['val_f1']:.1f}{self.mark}"
        self.progress.say(line)
