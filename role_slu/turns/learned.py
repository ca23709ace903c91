"""What a model learns about turns and speakers beside its network, and how a table gains by it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np

from role_slu.errors import InputError
from role_slu.layers.unit_splitter import UnitSplitter, fits
from role_slu.model.guards import Tensors
from role_slu.plumbing.console import note
from role_slu.saving.folder import TURNS_FILE, reading
from role_slu.saving.manifest import Manifest
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.parsing.parsed import Parsed
from role_slu.turns.cutting import Call, by_sentences, by_signature
from role_slu.turns.guessing import with_guessed_roles
from role_slu.turns.long_rows import ROW_LENGTH, noting_long_rows
from role_slu.turns.role_model import RoleModel
from role_slu.turns.signature import signature_of, traced
from role_slu.turns.swapped_names import check_names
from role_slu.turns.unit_rows import in_units

ROLES, SPLITTER = "roles.", "splitter."  # how the names of their arrays begin
UNSURE = 0.9  # below this share of right roles in training, guessing says so

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Turns:
    """Its two parts are functions, so that a new model fits them only if they are used.

    Neither holds a word of the training text. By default it has learned nothing, like a model of
    format 1: it cuts at sentence ends, and can't guess roles.
    """

    roles: Callable[[], RoleModel | None] = lambda: None
    splitter: Callable[[], Arrays] = dict  # its own weights; none, to cut at sentence ends
    network: keras.Model | Call | None = None  # whose words it reads, or an export's signature
    start: Callable[[], Arrays] = dict  # the splitter that it was trained from

    @classmethod
    def fit(
        cls,
        train: Corpus,
        schema: Schema,
        model: keras.Model,
        start: Callable[[], Arrays] = dict,
        seed: int = 0,
    ) -> Self:
        """`start` is the splitter of the model whose words `model` has inherited."""
        from role_slu.turns.unit_training import fit_splitter

        return cls(
            cache(lambda: None if schema.people else RoleModel.fit(train, schema)),
            cache(lambda: fit_splitter(train, model, start(), seed)),
            model,
            start,
        )

    def save(self, folder: Path) -> None:
        arrays: dict[str, Any] = {SPLITTER + name: x for name, x in self.splitter().items()}
        if roles := self.roles():
            arrays |= {ROLES + name: values for name, values in roles.to_arrays().items()}
        np.savez_compressed(folder / TURNS_FILE, **arrays)

    @classmethod
    def load(cls, folder: Path, manifest: Manifest) -> Self:
        """It cuts nothing until it is put `on` its network."""
        if ROW_LENGTH not in manifest.training:  # format 1
            return cls()
        with reading(folder / TURNS_FILE), np.load(folder / TURNS_FILE) as saved:
            arrays, splitter = (
                {name.removeprefix(part): saved[name] for name in saved if name.startswith(part)}
                for part in (ROLES, SPLITTER)
            )
            roles, schema = RoleModel.from_arrays(arrays) if arrays else None, manifest.schema
            if (roles.weights.shape[1] if roles else 0) != len(schema.roles) * (not schema.people):
                raise ValueError("its roles are another model's")
        return cls(lambda: roles, lambda: splitter)

    def on(self, network: keras.Model | Call) -> Self:
        return replace(self, network=network)

    def export(self) -> tuple[UnitSplitter, Callable[[Tensors], Tensors]]:
        """The layer to track, and the `split` signature. No sentence library runs in a graph, so
        there a model that has learned no units cuts at sentence-ending punctuation."""
        return self._layer, signature_of(self._layer)

    @cached_property
    def _layer(self) -> UnitSplitter:
        if weights := self.splitter():
            if not fits(weights, self.network):
                raise InputError(f"{TURNS_FILE} is another model's. Copy the whole folder again.")
            return UnitSplitter.on(self.network, weights)
        return UnitSplitter.at_sentence_ends()

    @cached_property
    def _call(self) -> Call:
        assert self.network is not None
        return traced(self._layer) if isinstance(self.network, keras.Model) else self.network

    def cut(self, texts: Sequence[str]) -> list[list[str]]:
        """Each text's units."""
        return by_signature(self._call, texts) if self.splitter() else by_sentences(texts)

    def prepare(
        self, chunks: Iterable[Parsed], manifest: Manifest, split: bool = False, **roles: bool
    ) -> Iterator[Parsed]:
        """A table's chunks as the network needs them: `with_roles`, and in its units."""
        chunks = self.with_roles(chunks, manifest, **roles)
        return in_units(chunks, self.cut) if split else noting_long_rows(chunks, manifest.training)

    def with_roles(
        self,
        chunks: Iterable[Parsed],
        manifest: Manifest,
        guess_roles: bool = False,
        trust_roles: bool = False,
    ) -> Iterator[Parsed]:
        """Guesses the roles, or else stops where their names look swapped."""
        schema = manifest.schema
        if guess_roles:
            model = self._guesser(schema)
            yield from with_guessed_roles(chunks, model, schema, manifest.config, not trust_roles)
            return
        for chunk in chunks:
            if not trust_roles and (roles := self.roles()):
                check_names(chunk.corpus, schema, roles)
            yield chunk

    def _guesser(self, schema: Schema) -> RoleModel:
        if schema.people:
            raise InputError(
                "This model has no roles to guess: it takes speakers for people, whatever their "
                "names. Leave out --guess-roles."
            )
        if (roles := self.roles()) is None:
            raise InputError(
                "This model was trained by an earlier release, which didn't learn to guess roles. "
                "Train it again, or give each name its role with --role-map NAME=ROLE."
            )
        if roles.accuracy < UNSURE:
            note(
                f"This model's roles are hard to tell apart: in training, {roles.accuracy:.0%} of "
                "the rows were given the right one. See role_confidence, or use --role-map."
            )
        return roles
