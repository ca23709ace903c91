"""The files of the small models that go with a network: baselines, roles and the splitter."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from role_slu.saving import format_1
from role_slu.saving.folder import COMMONEST_FILE, LINEAR_FILE, TURNS_FILE, reading, write_json
from role_slu.scoring import Baselines, Linear
from role_slu.transcripts import Schema
from role_slu.turns.roles.model import RoleModel

ROLES, SPLITTER = "roles.", "splitter."  # how the names of their arrays begin

Arrays = dict[str, Any]


def write_baselines(baselines: Baselines, folder: Path) -> None:
    write_json(folder / COMMONEST_FILE, baselines.commonest)
    if baselines.linear:
        np.savez_compressed(folder / LINEAR_FILE, **baselines.linear.to_arrays())


def read_baselines(folder: Path, schema: Schema) -> Baselines:
    with reading(folder / LINEAR_FILE):
        arrays = format_1.with_sparse_weights(_read_arrays(folder / LINEAR_FILE))
        linear = Linear.from_arrays(arrays, schema)
    with reading(folder / COMMONEST_FILE):
        return Baselines(schema, json.loads((folder / COMMONEST_FILE).read_bytes()), linear)


def write_turns(roles: RoleModel | None, splitter: Arrays, folder: Path) -> None:
    arrays = {SPLITTER + name: values for name, values in splitter.items()}
    if roles:
        arrays |= {ROLES + name: values for name, values in roles.to_arrays().items()}
    np.savez_compressed(folder / TURNS_FILE, **arrays)


def read_turns(folder: Path, schema: Schema) -> tuple[RoleModel | None, Arrays]:
    """The model of roles, if there is one, and the splitter's weights."""
    if format_1.lacks_turns(folder):
        return None, {}
    with reading(folder / TURNS_FILE):
        saved = _read_arrays(folder / TURNS_FILE)
        of_roles, splitter = (
            {name.removeprefix(part): saved[name] for name in saved if name.startswith(part)}
            for part in (ROLES, SPLITTER)
        )
        roles = RoleModel.from_arrays(of_roles) if of_roles else None
        if roles and (schema.people or roles.weights.shape[1] != len(schema.roles)):
            raise ValueError("its roles are another model's")
    return roles, splitter


def _read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as saved:
        return dict(saved)
