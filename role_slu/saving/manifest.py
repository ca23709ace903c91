"""What is known about a trained model besides its weights."""

from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from role_slu.config import Config
from role_slu.layout import hide_names
from role_slu.model.inputs import describe
from role_slu.saving import old_formats
from role_slu.saving.folder import BASE, FORMAT_VERSION, SETTINGS_FILE, read_settings, reading
from role_slu.transcripts import Schema

# These describe the training files alone. Later files are examined afresh.
FORGOTTEN = ("encoding", "delimiter", "keep_order")


@dataclass(frozen=True)
class Manifest:
    config: Config
    schema: Schema
    decay: dict[str, list[float]]  # each role's weight at distances 1, 2, ...; empty without decay
    training: dict[str, Any] = field(default_factory=dict)  # sizes, history, validation scores
    trained_on: tuple[str, ...] = ()  # hashes, by which training text is recognised
    agreement: list[dict[str, Any]] = field(default_factory=list)  # with the validation's coders

    def __post_init__(self) -> None:
        config = replace(self.config, **{x: getattr(Config, x) for x in FORGOTTEN})
        object.__setattr__(self, "config", config.remembered())

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "role_slu_version": version("role-slu"),
            "config": asdict(self.config),
            "schema": self.schema.to_dict(),
            "decay": self.decay,
            "training": self.training,
            "trained_on": list(self.trained_on),
            "agreement": self.agreement,
        }

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        with reading(folder / SETTINGS_FILE):
            saved = read_settings(folder / SETTINGS_FILE)
            if saved["format_version"] == 1:
                saved = old_formats.upgraded(saved)
            elif saved["format_version"] == 2:
                saved = old_formats.completed(saved)
            settings = saved["config"]
            if folder == BASE:  # its vectors are the ones that `auto` stands for
                settings["embeddings"] = "auto"
            config, schema = Config(**settings), Schema.from_dict(saved["schema"])
            trained_on, agreement = tuple(saved["trained_on"]), saved["agreement"]
            return cls(config, schema, saved["decay"], saved["training"], trained_on, agreement)

    def without_names(self) -> "Manifest":
        """The manifest for an export, which goes to other machines. Its role map is hashed."""
        hidden = hide_names(self.config.role_map, self.schema.people)
        return replace(self, config=replace(self.config, role_map=hidden))

    def for_callers(self) -> dict[str, Any]:
        """What a program needs to build a request and read its answer."""
        return {"format_version": FORMAT_VERSION, **describe(self.config, self.schema)}
