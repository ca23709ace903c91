"""Saves a model to its folder, and loads it again.

Beside its network, a model has a manifest and three small models: the baselines that `evaluate`
compares it with, a model of speakers' roles, and the splitter that cuts turns into units.
"""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from role_slu.errors import InputError
from role_slu.layers import StretchModel
from role_slu.plumbing.atomic import replacing_folder
from role_slu.saving import folder as files
from role_slu.saving import old_formats
from role_slu.saving.card import model_card
from role_slu.saving.manifest import Manifest
from role_slu.scoring import Baselines, Linear
from role_slu.scoring.summary import without_dialogue_names
from role_slu.transcripts import Corpus, Schema
from role_slu.turns.cutting import Call
from role_slu.turns.role_model import RoleModel
from role_slu.turns.splitter import Splitter

ROLES, SPLITTER = "roles.", "splitter."  # how the names of their arrays in turns.npz begin

Arrays = dict[str, Any]


@dataclass(frozen=True)
class Contents:
    """Everything that a model holds besides its network."""

    manifest: Manifest
    baselines: Baselines
    roles: RoleModel | None  # None where speakers are people, and in format 1
    splitter: Splitter
    train: Corpus | None = None  # for `calibrate`; never saved

    def manifest_to_write(self) -> Manifest:
        """Returns the manifest without the dialogue ids that its validation scores may name."""
        training = self.manifest.training
        scores = training["validation"] and without_dialogue_names(training["validation"])
        return replace(self.manifest, training=training | {"validation": scores})


def load_folder(folder: Path) -> tuple[keras.Model, Contents]:
    """Returns the network in a model's folder, and everything else there."""
    manifest = Manifest.read(folder)
    baselines = read_baselines(folder, manifest.schema)
    roles, splitter = read_turns(folder, manifest.schema)
    model = load_model(folder, manifest)
    return model, Contents(manifest, baselines, roles, Splitter(splitter, model))


def load_extras(export: Path, split: Call) -> Contents:
    """Returns what an export holds beside its graph. `split` calls its signature of that name."""
    folder = export / files.EXTRAS
    manifest = Manifest.read(folder)
    with files.reading(folder / files.LABELS_FILE):
        commonest = files.read_settings(folder / files.LABELS_FILE)["commonest"]
        baselines = Baselines(manifest.schema, commonest)
    roles, splitter = read_turns(folder, manifest.schema)
    return Contents(manifest, baselines, roles, Splitter(splitter, split))


def load_model(folder: Path, manifest: Manifest) -> keras.Model:
    """Returns the network in a model's folder, after checking that it fits the manifest."""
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
        return model if isinstance(model, StretchModel) else old_formats.trainable(model)


def save_folder(model: keras.Model, contents: Contents, folder: Path) -> Path:
    """Writes a model's folder whole or not at all, and returns its path."""
    files.check_destination(folder)
    manifest = contents.manifest_to_write()
    with replacing_folder(folder) as staging:
        # A new model has no optimiser, which would triple the size and need `training/` to open.
        StretchModel(model.input, model.output, name=model.name).save(staging / files.MODEL_FILE)
        write_baselines(contents.baselines, staging)
        write_turns(contents.roles, contents.splitter.weights, staging)
        files.write_json(staging / files.SETTINGS_FILE, manifest.to_dict())
        (staging / files.CARD_FILE).write_text(model_card(manifest), "utf-8")
    return folder


def write_baselines(baselines: Baselines, folder: Path) -> None:
    files.write_json(folder / files.COMMONEST_FILE, baselines.commonest)
    if baselines.linear:
        np.savez_compressed(folder / files.LINEAR_FILE, **baselines.linear.to_arrays())


def read_baselines(folder: Path, schema: Schema) -> Baselines:
    with files.reading(folder / files.LINEAR_FILE):
        arrays = old_formats.with_sparse_weights(_read_arrays(folder / files.LINEAR_FILE))
        linear = Linear.from_arrays(arrays, schema)
    with files.reading(folder / files.COMMONEST_FILE):
        return Baselines(schema, json.loads((folder / files.COMMONEST_FILE).read_bytes()), linear)


def write_turns(roles: RoleModel | None, splitter: Arrays, folder: Path) -> None:
    arrays = {SPLITTER + name: values for name, values in splitter.items()}
    if roles:
        arrays |= {ROLES + name: values for name, values in roles.to_arrays().items()}
    np.savez_compressed(folder / files.TURNS_FILE, **arrays)


def read_turns(folder: Path, schema: Schema) -> tuple[RoleModel | None, Arrays]:
    """Returns the model of roles, if there is one, and the splitter's weights."""
    if old_formats.lacks_turns(folder):
        return None, {}
    with files.reading(folder / files.TURNS_FILE):
        saved = _read_arrays(folder / files.TURNS_FILE)
        of_roles = _starting_with(ROLES, saved)
        roles = RoleModel.from_arrays(of_roles) if of_roles else None
        if roles and (schema.people or roles.weights.shape[1] != len(schema.roles)):
            raise ValueError("its roles are not those of this model")
    return roles, _starting_with(SPLITTER, saved)


def _starting_with(prefix: str, arrays: Arrays) -> Arrays:
    return {name.removeprefix(prefix): x for name, x in arrays.items() if name.startswith(prefix)}


def _read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as saved:
        return dict(saved)
