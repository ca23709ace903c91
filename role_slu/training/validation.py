"""Runs a model on its validation rows, to score each epoch and to calibrate the decoders."""

from dataclasses import replace

import numpy as np

from role_slu.config import Config
from role_slu.inference.keras_network import KerasNetwork
from role_slu.inference.running import Outputs, predictions_of, run
from role_slu.model.dialogues import Dialogues
from role_slu.model.network import PATHS, VOTES
from role_slu.scoring import AnswerKey, Predictions
from role_slu.training.calibration import calibrate
from role_slu.training.dataset import Examples, targets_of
from role_slu.training.loss import losses
from role_slu.training.variation import varied
from role_slu.transcripts import Corpus, Schema


class Validator:
    """Runs the whole model, as `predict` does, on labelled rows that it was not trained on.

    Unlabelled rows are only read as history, and their outputs are zeros.
    """

    def __init__(
        self, network: KerasNetwork, valid: Corpus, config: Config, schema: Schema
    ) -> None:
        self.network, self.config, self.schema = network, config, schema
        self.dialogues, self.key = Dialogues.of(valid, schema), AnswerKey(valid, schema)
        self.tagged = self.dialogues.with_previous(np.flatnonzero(self.dialogues.known.any(axis=1)))
        # Rows that `review` picked as doubtful are not typical, so they count only if all were.
        typical = self.key.with_picked | ~valid.picked[self.dialogues.order, None]
        self.dialogues = replace(self.dialogues, known=self.dialogues.known & typical)

    def outputs(self, **changed: np.ndarray) -> Outputs:
        """Returns the model's outputs. Give `text` or `features` to read those instead."""
        dialogues = replace(self.dialogues, **changed)
        outputs = run(self.network.tag_rows, dialogues, self.config.reach, rows=self.tagged)
        for name, values in outputs.items():
            outputs[name] = np.zeros((len(dialogues), *values.shape[1:]), values.dtype)
            outputs[name][self.tagged] = values
        return outputs

    def scores(self, outputs: Outputs) -> dict[str, float]:
        model = self.network.model
        predictions = predictions_of(outputs, self.dialogues, self.schema)
        heads = losses(model, self.config, self.schema)
        examples = Examples(model, heads, self.dialogues, self.config, self.schema)
        targets = examples.targets_for(np.arange(len(self.dialogues)))
        # Calling a loss whole would divide it by the number of replicas.
        by_row = [loss.call(targets[name], outputs[name]) for name, loss in heads.items()]
        return {
            "val_loss": float(np.mean(sum(by_row))),
            "val_f1": self.key.f1(predictions.understanding.chosen),
            "val_next_f1": self.key.f1(predictions.forecast.chosen, "next_action"),
        }

    def logits(self) -> list[Outputs]:
        """Returns the outputs for the rows as they are, with recognition errors, and without
        features.
        """
        found = [self.outputs()]
        if self.config.recogniser_share:
            random = np.random.default_rng(self.config.seed)
            text = varied(self.dialogues.text, 1.0, random, self.dialogues.speaker)
            found.append(self.outputs(text=text))
        if self.schema.features:
            found.append(self.outputs(features=np.full_like(self.dialogues.features, "")))
        return found

    def calibrate(self, logits: list[Outputs]) -> Predictions:
        """Fits both decoders to the `logits`, and returns the calibrated predictions."""
        dialogues, model, copies = self.dialogues, self.network.model, len(logits)
        role = model.get_layer("role")(dialogues.speaker).numpy()
        next_role = np.eye(2, dtype=np.float32)[dialogues.role] if self.schema.people else role
        spoken, started = targets_of(dialogues, self.schema)
        decoder, next_decoder = map(model.get_layer, ("decoder", "next_decoder"))
        names = [name for name in PATHS if name in logits[0]]
        paths = [np.concatenate([outputs[name] for outputs in logits]) for name in names]
        forecasts = np.concatenate([dialogues.next_actions(x["next_action"]) for x in logits])
        tidy = np.arange(copies * len(dialogues)) < len(dialogues)

        def each(values: np.ndarray) -> np.ndarray:
            return np.tile(values, (copies, 1))

        votes = np.concatenate([x[VOTES] for x in logits]) if VOTES in logits[0] else None
        favour_rare_labels = self.config.favour_rare_labels
        calibrate(decoder, paths, each(role), each(spoken), tidy, favour_rare_labels, votes)
        calibrate(next_decoder, [forecasts], each(next_role), each(started), tidy)

        outputs = logits[0]
        paths = [outputs[name] for name in names]
        decoded = decoder(paths, role, outputs.get("known"), outputs.get(VOTES))
        decoded |= {f"next_{x}": y for x, y in next_decoder([outputs["next_action"]]).items()}
        outputs = outputs | {name: values.numpy() for name, values in decoded.items()}
        return predictions_of(outputs, dialogues, self.schema)
