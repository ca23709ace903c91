"""A trained network with its manifest and baselines, and their life on disk."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from role_slu.config import Config
from role_slu.errors import InputError
from role_slu.inference.conversation import Answer
from role_slu.inference.running import Network, predictions_of, run
from role_slu.live import LiveModel, refusals_as_input_errors
from role_slu.model.decay import decay_curves
from role_slu.model.dialogues import Dialogues
from role_slu.plumbing.atomic import replacing_folder
from role_slu.saving import folder as storage
from role_slu.saving.card import model_card
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Baselines, Evaluation, Predictions, evaluate
from role_slu.serving.exported import Exported
from role_slu.tracing import traced
from role_slu.training import train
from role_slu.training.start import note_cut_pieces
from role_slu.training.transfer import Source
from role_slu.transcripts import Corpus, Schema, fingerprints


@dataclass
class Bundle:
    weights: keras.Model | Exported
    manifest: Manifest
    baselines: Baselines

    @classmethod
    def train(
        cls,
        config: Config,
        schema: Schema,
        corpus: Corpus,
        valid: Corpus,
        source: Source | None = None,
        **options: Any,
    ) -> "Bundle":
        trained = train(config, schema, corpus, valid, source=source, **options)
        prints = fingerprints(corpus)
        seen = {*prints.values(), *_split_dialogues(corpus, valid)}
        seen |= set(source.trained_on if source else ())
        decay = decay_curves(trained.model, config, schema)
        manifest = Manifest(config, schema, decay, trained_on=tuple(sorted(seen)))
        bundle = cls(trained.model, manifest, Baselines.fit(corpus, schema))
        training = {
            "utterances": len(corpus),
            "dialogues": len(prints),
            "valid_utterances": len(valid),
            "best_epoch": trained.best_epoch,
            "history": trained.history,
            "validation": bundle.evaluate(valid, trained.valid_predictions).to_dict(),
        }
        bundle.manifest = replace(manifest, training=training)
        return bundle

    @classmethod
    def load(cls, path: Path) -> "Bundle":
        folder, is_export = storage.locate_model(path)
        extras = folder / storage.EXTRAS if is_export else folder
        with storage.reading(extras / storage.SETTINGS_FILE):
            manifest = Manifest.from_dict(storage.read_settings(extras / storage.SETTINGS_FILE))
        if is_export:
            with storage.reading(extras / storage.LABELS_FILE):
                commonest = storage.read_settings(extras / storage.LABELS_FILE)["commonest"]
            return cls(Exported(folder), manifest, Baselines(manifest.schema, commonest))
        with storage.reading(folder / storage.MODEL_FILE):
            # An absolute path, because Keras takes some relative ones for addresses to download.
            model = keras.saving.load_model((folder / storage.MODEL_FILE).resolve(), compile=False)
            found = tuple(model.output["next_scores"].shape[1:])
            if found != (len(manifest.schema.roles), manifest.schema.n_labels):
                raise ValueError(f"its roles and labels are not those of {storage.SETTINGS_FILE}")
        return cls(model, manifest, Baselines.load(folder, manifest.schema))

    @property
    def model(self) -> keras.Model:
        if isinstance(self.weights, Exported):
            raise InputError(
                "This is an export, which predicts and is evaluated but holds no Keras model. "
                "Give the folder that `train -o` or `save` wrote."
            )
        return self.weights

    def as_source(self) -> Source:
        manifest = self.manifest
        return Source(self.model, manifest.config, manifest.schema, manifest.trained_on)

    @cached_property
    def _network(self) -> Network:
        if isinstance(self.weights, Exported):
            return self.weights.tag_rows
        return traced(self.weights)

    @cached_property
    def _live(self) -> LiveModel:
        return LiveModel(self.model, self.manifest)

    def predict(self, corpus: Corpus) -> Predictions:
        config, schema = self.manifest.config, self.manifest.schema
        if isinstance(self.weights, keras.Model):
            note_cut_pieces(self.weights, corpus.text)
        dialogues = Dialogues.of(corpus, schema, with_labels=config.reads_labels)
        return predictions_of(run(self._network, dialogues, config.reach), dialogues, schema)

    def evaluate(self, corpus: Corpus, predictions: Predictions) -> Evaluation:
        manifest = self.manifest
        return evaluate(
            corpus,
            manifest.schema,
            predictions,
            self.baselines,
            uses_labels=manifest.config.reads_labels,
            trained_on=manifest.trained_on,
            decay={role: np.array(curve) for role, curve in manifest.decay.items()} or None,
        )

    def new_call(self) -> Answer:
        if isinstance(self.weights, Exported):
            return refusals_as_input_errors()(partial(self.weights.call, "serving_default"))
        return self._live.new_call()

    def save(self, folder: Path) -> Path:
        model = self.model
        storage.check_destination(folder)
        with replacing_folder(folder) as staging:
            model.save(staging / storage.MODEL_FILE)
            self.baselines.save(staging)
            storage.write_json(staging / storage.SETTINGS_FILE, self.manifest.to_dict())
            (staging / storage.CARD_FILE).write_text(model_card(self.manifest), "utf-8")
        return folder

    def export(self, base: Path) -> Path:
        from role_slu.serving.export import export  # its warm-up protos are slow to import

        return export(self.model, self.manifest, self.baselines.commonest, base)


def _split_dialogues(corpus: Corpus, valid: Corpus) -> list[str]:
    """Fingerprints of whole dialogues whose start was trained on, and whose end was held out."""
    if corpus.locate is not valid.locate:  # then they come from different tables
        return []
    dialogue = np.concatenate([corpus.dialogue, valid.dialogue])
    text = np.concatenate([corpus.text, valid.text])
    prints = fingerprints(Corpus(dialogue, text, text, {}))
    return [prints[number] for number in np.intersect1d(corpus.dialogue, valid.dialogue)]
