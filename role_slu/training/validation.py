"""Choosing the epoch, and then the calibration, on validation data."""

import keras
import numpy as np

from role_slu.config import Config
from role_slu.inference.running import predictions_of, run
from role_slu.model.dialogues import Dialogues
from role_slu.scoring.answers import AnswerKey
from role_slu.scoring.predictions import Predictions
from role_slu.tracing import traced
from role_slu.training.calibration import calibrate
from role_slu.training.pipeline import targets_of
from role_slu.transcripts import Corpus, Schema


class Validator:
    """Runs the whole model, as `predict` does, on the validation corpus."""

    def __init__(self, model: keras.Model, valid: Corpus, schema: Schema, config: Config) -> None:
        self.model, self.schema, self.window = model, schema, config.reach
        self.favour_rare_labels = config.favour_rare_labels
        # About one standard error of F1 on a small validation set, and 0 from 2,500 rows on.
        self.noise = max(0.5 / np.sqrt(valid.labelled.sum()) - 0.01, 0.0)
        self.dialogues, self.key = Dialogues.of(valid, schema), AnswerKey(valid, schema)
        paths = ("understanding", "linear_path", "next_action")
        logits = {layer.name: layer.output for layer in model.layers if layer.name in paths}
        self.network = traced(keras.Model(model.input, model.output | logits))

    def scores(self) -> dict[str, float]:
        predictions = predictions_of(self._outputs(), self.dialogues, self.schema)
        return {
            "val_f1": self.key.f1(predictions.understanding.chosen),
            "val_next_f1": self.key.f1(predictions.forecast.chosen, "next_action"),
        }

    def calibrate(self) -> Predictions:
        """Fits both decoders, and gives the finished model's predictions."""
        outputs, dialogues = self._outputs(), self.dialogues
        spoken, started = targets_of(dialogues, self.schema)
        paths = [outputs[name] for name in ("understanding", "linear_path") if name in outputs]
        forecasts = [dialogues.forecasts(outputs["next_action"])]
        role = np.eye(len(self.schema.roles), dtype=np.float32)[dialogues.role]
        decoder, next_decoder = map(self.model.get_layer, ("decoder", "next_decoder"))
        calibrate(decoder, paths, role, spoken, self.noise, self.favour_rare_labels)
        calibrate(next_decoder, forecasts, role, started, self.noise)
        return predictions_of(self._outputs(), dialogues, self.schema)

    def _outputs(self) -> dict[str, np.ndarray]:
        return run(self.network, self.dialogues, self.window)


class KeepBest(keras.callbacks.Callback):
    """Adds the validation scores to each epoch's logs, and remembers the best epoch's weights.

    An epoch within `margin` of the highest score counts as equal to it, and the later one is kept.
    """

    def __init__(self, validator: Validator, margin: float) -> None:
        super().__init__()
        self.validator, self.margin = validator, margin
        self.history: dict[str, list[float]] = {}
        self.weights: list[np.ndarray] = []

    @property
    def epoch(self) -> int:
        """The best so far, counted from 1. Understanding counts twice as much as next action."""
        merit = (2 * np.array(self.history["val_f1"]) + np.array(self.history["val_next_f1"])) / 3
        return 1 + int(np.flatnonzero(merit >= merit.max() - self.margin)[-1])

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        logs.update(self.validator.scores())
        for name, value in logs.items():
            self.history.setdefault(name, []).append(float(value))
        if self.epoch == epoch + 1:
            self.weights = self.model.get_weights()
