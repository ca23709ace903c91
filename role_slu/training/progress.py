"""A bar while an epoch runs, and a line when it ends."""

import keras

from role_slu.plumbing.console import note, progress_bar


class ShowProgress(keras.callbacks.Callback):
    def __init__(self, uses_labels: bool) -> None:
        super().__init__()
        self.mark = " (with true history labels)" if uses_labels else ""

    def on_epoch_begin(self, epoch: int, logs: dict | None = None) -> None:
        self.title = f"Epoch {epoch + 1}/{self.params['epochs']}"
        self.bar = progress_bar()
        self.task = self.bar.add_task(self.title, total=self.params["steps"])
        self.bar.start()

    def on_train_batch_end(self, batch: int, logs: dict | None = None) -> None:
        self.bar.advance(self.task)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.close()
        note(
            f"{self.title}: loss {logs['loss']:.3f}, validation F1 {100 * logs['val_f1']:.1f}, "
            f"next action {100 * logs['val_next_f1']:.1f}{self.mark}"
        )

    def close(self) -> None:
        """Gives the terminal its cursor back."""
        if hasattr(self, "bar"):
            self.bar.stop()
