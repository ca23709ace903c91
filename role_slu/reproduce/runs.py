"""Trains each row and seed once, and keeps its answers on the test table."""

from dataclasses import dataclass, replace
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from role_slu.config import Config
from role_slu.plumbing.atomic import replacing_file
from role_slu.training.identity import run_id
from role_slu.transcripts import Corpus, Schema

Chosen = dict[str, np.ndarray]  # for each task, bool [N, C]


@dataclass(frozen=True)
class Splits:
    train: Corpus
    valid: Corpus
    test: Corpus
    schema: Schema


class Runs:
    """A folder of finished runs. One is used again only for the same settings and data."""

    def __init__(self, folder: Path, splits: Splits) -> None:
        self.folder, self.splits = folder, splits

    def finished(self, name: str, config: Config) -> Chosen | None:
        try:
            with np.load(self._path(name, config), allow_pickle=False) as saved:
                return dict(saved)
        except (OSError, ValueError, EOFError, BadZipFile):
            return None

    def train(self, name: str, config: Config) -> Chosen:
        # Imported here, so that bad data is refused before TensorFlow starts.
        import keras

        from role_slu.tagger import Tagger

        # The papers trained on every word, and no model is saved here.
        as_said = replace(config, rare_words="keep") if config.rare_words == "auto" else config
        splits, tagger = self.splits, Tagger(as_said)
        tagger.fit_corpus(as_said, splits.train, splits.valid, splits.schema, quiet=True)
        predictions = tagger.predict_corpus(splits.test)
        keras.utils.clear_session()
        chosen = {
            "understanding": predictions.understanding.chosen,
            "next_action": predictions.forecast.chosen,
        }
        with replacing_file(self._path(name, config)) as temporary:
            np.savez_compressed(temporary, allow_pickle=False, **chosen)
        return chosen

    def _path(self, name: str, config: Config) -> Path:
        digest = run_id(config, self.splits.train, self.splits.valid, self.splits.test)
        return self.folder / f"{name}-seed{config.seed}-{digest}.npz"
