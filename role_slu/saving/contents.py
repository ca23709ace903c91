"""Everything that goes with a model's weights, and its way to and from the folder."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import keras

from role_slu.plumbing.atomic import replacing_folder
from role_slu.saving import folder as files
from role_slu.saving.card import model_card
from role_slu.saving.manifest import Manifest
from role_slu.saving.model_file import save_model
from role_slu.scoring import Baselines
from role_slu.scoring.report.notes import without_dialogue_names
from role_slu.transcripts import Corpus
from role_slu.turns.learned import Turns


@dataclass(frozen=True)
class Contents:
    """The slow parts are functions, so that a new model fits them only if they are used."""

    manifest: Manifest
    baselines: Callable[[], Baselines]
    validation: Callable[[], dict[str, Any] | None]
    train: Corpus | None = None  # never saved
    turns: Turns = field(default_factory=Turns)

    def whole_manifest(self) -> Manifest:
        """As it is written to files."""
        scores = self.validation()
        training = self.manifest.training | {
            "validation": scores and without_dialogue_names(scores)
        }
        return replace(self.manifest, training=training)


def load_contents(folder: Path, is_export: bool) -> Contents:
    folder = folder / files.EXTRAS if is_export else folder
    manifest = Manifest.read(folder)
    if is_export:
        with files.reading(folder / files.LABELS_FILE):
            commonest = files.read_settings(folder / files.LABELS_FILE)["commonest"]
        baselines = Baselines(manifest.schema, commonest)
    else:
        baselines = Baselines.load(folder, manifest.schema)
    turns = Turns.load(folder, manifest)
    return Contents(
        manifest, lambda: baselines, lambda: manifest.training["validation"], None, turns
    )


def save_contents(model: keras.Model, contents: Contents, folder: Path) -> Path:
    files.check_destination(folder)
    with replacing_folder(folder) as staging:
        manifest = contents.whole_manifest()
        save_model(model, staging)
        contents.baselines().save(staging)
        contents.turns.save(staging)
        files.write_json(staging / files.SETTINGS_FILE, manifest.to_dict())
        (staging / files.CARD_FILE).write_text(model_card(manifest), "utf-8")
    return folder
