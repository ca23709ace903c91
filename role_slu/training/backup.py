"""Saves the state of training as epochs end, so that an interrupted run can be resumed."""

import hashlib
import json
import math
import time
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from zipfile import BadZipFile

import keras
import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.plumbing.atomic import replacing_file
from role_slu.plumbing.console import note
from role_slu.training.callbacks import KeepBest
from role_slu.transcripts import Corpus

SECONDS_APART = 10  # at least. On a small table, writing it takes as long as an epoch.


class Backup(keras.callbacks.Callback):
    """Writes the weights, the optimiser's state and the best epoch so far to one file.

    A resumed run then gives the same model as an uninterrupted one. Keras's `BackupAndRestore`
    would leave out the best epoch and the random state, and can't tell whether a backup is from
    another run.
    """

    def __init__(self, path: Path, run: str, model: keras.Model, best: KeepBest) -> None:
        super().__init__()
        self.path, self.run, self.best = path, run, best
        self.state = [*model.variables, *model.optimizer.variables]
        self.written = -math.inf

    def on_epoch_end(self, epoch: int, logs: dict | None = None) -> None:
        if time.monotonic() - self.written < SECONDS_APART:
            return
        self.written = time.monotonic()
        facts = json.dumps({"run": self.run, "history": self.best.history})
        arrays = [variable.numpy() for variable in self.state] + self.best.weights
        with replacing_file(self.path) as temporary, temporary.open("wb") as file:
            np.savez(file, *arrays, facts=np.array(facts), allow_pickle=False)

    def restore(self) -> int:
        """Loads the backup into the model, and returns the number of epochs that are done."""
        if not self.path.exists():
            note(f"There is no backup at {self.path}, so training starts from the beginning.")
            return 0
        advice = "Train without --resume to start again."
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as saved:
                facts = json.loads(saved["facts"].item())
                arrays = [saved[f"arr_{number}"] for number in range(len(saved.files) - 1)]
        except (OSError, ValueError, KeyError, EOFError, BadZipFile) as error:
            raise InputError(f"The backup {self.path} is damaged ({error}). {advice}") from error
        shapes = [array.shape for array in arrays[: len(self.state)]]
        if facts["run"] != self.run or shapes != [tuple(x.shape) for x in self.state]:
            raise InputError(
                f"The backup {self.path} is from a run with other data, settings or --init-from. "
                f"Repeat that command to resume it. {advice}"
            )
        for variable, array in zip(self.state, arrays, strict=False):
            variable.assign(array)
        self.best.history, self.best.weights = facts["history"], arrays[len(self.state) :]
        done = len(self.best.history["loss"])
        note(f"Resuming after epoch {done}.")
        return done


def run_id(config: Config, *corpora: Corpus, weights: Iterable[np.ndarray] = ()) -> str:
    """Returns a hash of the settings, data and starting weights, to identify a training run."""
    digest = hashlib.sha256(json.dumps(asdict(config), sort_keys=True).encode())
    for corpus in corpora:
        for column in (corpus.dialogue, corpus.speaker, corpus.text, *corpus.labels.values()):
            digest.update(json.dumps(column.tolist()).encode())
    for weight in weights:
        digest.update(weight.tobytes())
    return digest.hexdigest()[:12]
