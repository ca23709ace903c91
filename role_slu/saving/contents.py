"""A model's network and everything that goes with it, and their way to and from the folder."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

import keras

from role_slu.errors import InputError
from role_slu.layers import StretchModel
from role_slu.plumbing.atomic import replacing_folder
from role_slu.saving import folder as files
from role_slu.saving import format_1, side_models
from role_slu.saving.card import model_card
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Baselines
from role_slu.scoring.report.notes import without_dialogue_names
from role_slu.transcripts import Corpus
from role_slu.turns.roles.model import RoleModel
from role_slu.turns.units.cutting import Call
from role_slu.turns.units.splitter import Splitter


@dataclass(frozen=True)
class Contents:
    """Everything of a model but its network."""

    manifest: Manifest
    baselines: Baselines
    roles: RoleModel | None  # none where speakers are people, and in format 1
    splitter: Splitter
    train: Corpus | None = None  # for `calibrate`; never saved

    def manifest_to_write(self) -> Manifest:
        """The manifest, without the dialogues' ids that its validation scores may name."""
        training = self.manifest.training
        scores = training["validation"] and without_dialogue_names(training["validation"])
        return replace(self.manifest, training=training | {"validation": scores})


def load_folder(folder: Path) -> tuple[keras.Model, Contents]:
    manifest = Manifest.read(folder)
    baselines = side_models.read_baselines(folder, manifest.schema)
    roles, splitter = side_models.read_turns(folder, manifest.schema)
    model = load_model(folder, manifest)
    return model, Contents(manifest, baselines, roles, Splitter(splitter, model))


def load_extras(export: Path, split: Call) -> Contents:
    """What an export holds beside its graph. `split` calls the graph's signature of that name."""
    folder = export / files.EXTRAS
    manifest = Manifest.read(folder)
    with files.reading(folder / files.LABELS_FILE):
        commonest = files.read_settings(folder / files.LABELS_FILE)["commonest"]
        baselines = Baselines(manifest.schema, commonest)
    roles, splitter = side_models.read_turns(folder, manifest.schema)
    return Contents(manifest, baselines, roles, Splitter(splitter, split))


def load_model(folder: Path, manifest: Manifest) -> keras.Model:
    with files.reading(folder / files.MODEL_FILE):
        # An absolute path, because Keras takes some relative ones for addresses to download.
        try:
            model = keras.saving.load_model((folder / files.MODEL_FILE).resolve(), compile=False)
        except TypeError as error:
            if missing := re.search(r"Could not locate (?:class|function) '([\w>.]+)'", str(error)):
                raise InputError(
                    f"The model in {folder} uses {missing[1]}, which is not part of role-slu. In "
                    "Python, import the code that registers it before you load the model. Or use "
                    "the model's export, which needs none of that code."
                ) from error
            raise
        found = tuple(model.output["next_scores"].shape[1:])
        if found != (len(manifest.schema.roles), manifest.schema.n_labels):
            raise ValueError(f"its roles and labels are not those of {files.SETTINGS_FILE}")
        if isinstance(model, StretchModel):
            return model
        return format_1.trainable(model)


def save_folder(model: keras.Model, contents: Contents, folder: Path) -> Path:
    files.check_destination(folder)
    manifest = contents.manifest_to_write()
    with replacing_folder(folder) as staging:
        # Without its optimiser, which would triple the size and need more than the layers to open.
        StretchModel(model.input, model.output, name=model.name).save(staging / files.MODEL_FILE)
        side_models.write_baselines(contents.baselines, staging)
        side_models.write_turns(contents.roles, contents.splitter.weights, staging)
        files.write_json(staging / files.SETTINGS_FILE, manifest.to_dict())
        (staging / files.CARD_FILE).write_text(model_card(manifest), "utf-8")
    return folder
