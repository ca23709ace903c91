"""The one public object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import pandas as pd
import tensorflow as tf

from role_slu.bundle import Bundle
from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.conversation import Conversation
from role_slu.inference.tables import config_for, parse_for_tagging, tag_chunks
from role_slu.plumbing.console import note
from role_slu.plumbing.paths import user_path
from role_slu.scoring import Evaluation
from role_slu.transcripts import MAX_WORDS, count_cut, layout_of, parse, prepare

ADJUSTABLE = ("dialogue", "speaker", "text", "role_map", "columns", "delimiter", "encoding")


class Tagger:
    """Labels each utterance of a conversation, and predicts the next action.

    >>> tagger = Tagger(Config()).fit(read_transcripts("train.csv"))
    >>> tagger.predict(frame)
    """

    def __init__(self, config: Config | None = None) -> None:
        if not isinstance(config, Config | None):
            raise InputError(f"Expected a Config, not {config!r}. Open a model with Tagger.load.")
        self.config = self._given = config or Config()
        self._bundle: Bundle | None = None

    def fit(
        self,
        frame: pd.DataFrame,
        valid: pd.DataFrame | None = None,
        *,
        init_from: "Tagger | str | Path | None" = None,
        callbacks: Sequence[keras.callbacks.Callback] = (),
        backup: str | Path | None = None,
        resume: bool = False,
        strategy: tf.distribute.Strategy | None = None,
        quiet: bool = False,
    ) -> "Tagger":
        """Trains a new model. Without `valid`, whole dialogues are held out.

        Args:
            init_from: A model whose weights are kept wherever they still apply.
            callbacks: For `model.fit`. Their logs include `val_f1` and `val_next_f1`.
            backup: A file that is written after each epoch. It is left for you to remove.
            resume: Whether to go on from `backup`.
            strategy: By default, `MirroredStrategy` if there are several GPUs.
            quiet: Whether to hide the progress.
        """
        if resume and backup is None:
            raise InputError("There is nothing to resume from. Give `backup` too.")
        # What an earlier `fit` took from its own table's options doesn't apply to this one.
        if self._bundle is None or self.config is not self._bundle.manifest.config:
            self._given = self.config
        config = layout_of(frame, self._given)
        corpus, held_out, schema = prepare(frame, valid, config, config.seed)
        earlier = Tagger.load(init_from) if isinstance(init_from, str | Path) else init_from
        self._bundle = Bundle.train(
            config,
            schema,
            corpus,
            held_out,
            callbacks=callbacks,
            source=earlier.bundle.as_source() if earlier else None,
            backup=user_path(backup) if backup else None,
            resume=resume,
            strategy=strategy,
            quiet=quiet,
        )
        self.config = config
        return self

    @property
    def bundle(self) -> Bundle:
        if self._bundle is None:
            raise InputError("This tagger has no model yet. Call `fit`, or use `Tagger.load`.")
        return self._bundle

    @property
    def model(self) -> keras.Model:
        """The Keras functional model, from raw text to chosen labels."""
        return self.bundle.model

    @property
    def history(self) -> dict[str, list[float]]:
        """Each epoch's losses and validation scores."""
        return self.bundle.manifest.training["history"]

    @property
    def decay(self) -> dict[str, list[float]]:
        """Each role's weight at distances 1 to `window`."""
        return self.bundle.manifest.decay

    def predict(
        self, frame: pd.DataFrame, *, scores: bool = False, review_below: float | None = None
    ) -> pd.DataFrame:
        """The same table, plus `predicted_X`, `confidence_X` and `forecast_X` for each group X.

        `scores` adds each label's probability. `review_below` adds `needs_review`, which is true
        where any confidence is lower.
        """
        (tagged,) = self.predict_chunks([frame], scores=scores, review_below=review_below)
        return tagged

    def predict_chunks(
        self,
        chunks: Iterable[pd.DataFrame],
        *,
        scores: bool = False,
        review_below: float | None = None,
    ) -> Iterator[pd.DataFrame]:
        """`predict` for a table that comes in consecutive pieces, such as from `read_chunks`."""
        bundle = self.bundle
        return tag_chunks(
            chunks, bundle.predict, self.config, bundle.manifest, scores, review_below
        )

    def attention(self, frame: pd.DataFrame) -> pd.DataFrame:
        """For each row, the weight on the utterance 1, 2, ... `window` before it."""
        corpus = parse_for_tagging(frame, self._config_for(frame))
        weights = self.bundle.predict(corpus).attention[corpus.utterance_of_row]
        return pd.DataFrame(weights, frame.index, range(1, weights.shape[1] + 1))

    def evaluate(self, frame: pd.DataFrame) -> Evaluation:
        """Both tasks' scores, overall and for each role, beside the baselines'."""
        corpus = parse(frame, self._config_for(frame), need_labels=True)
        if cut := count_cut(corpus):
            note(f"{cut:,} utterance(s) are cut to their first {MAX_WORDS} words.")
        return self.bundle.evaluate(corpus, self.bundle.predict(corpus))

    def _config_for(self, frame: pd.DataFrame) -> Config:
        return config_for(frame, self.config, self.bundle.manifest.config)

    def conversation(self) -> Conversation:
        """A new live conversation: call its `hear` with each utterance."""
        manifest = self.bundle.manifest
        added = dict(self.config.role_map.items() - manifest.config.role_map.items())
        return Conversation(manifest.for_callers(), self.bundle.new_call(), added)

    def save(self, folder: str | Path) -> Path:
        """Writes the model folder, whole or not at all."""
        return self.bundle.save(user_path(folder))

    def export(self, base: str | Path) -> Path:
        """Writes the next numbered SavedModel under `base`, and returns its folder."""
        return self.bundle.export(user_path(base))

    @classmethod
    def load(cls, folder: str | Path, **layout: Any) -> "Tagger":
        """Opens a model folder, an export, or the latest export under a base folder.

        `layout` changes how tables are read, such as `speaker="who"` or `role_map={...}`.
        """
        bundle = Bundle.load(Path(folder))
        config = bundle.manifest.config
        if fixed := sorted(layout.keys() - set(ADJUSTABLE)):
            raise InputError(f"{fixed[0]} is fixed by training. Change: {', '.join(ADJUSTABLE)}.")
        if "role_map" in layout:
            layout["role_map"] = config.role_map | replace(config, **layout).role_map
        tagger = cls(replace(config, **layout))
        tagger._bundle = bundle
        return tagger
