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

# These settings describe only the training files, so a model doesn't apply them to later ones.
FORGOTTEN = ("encoding", "delimiter", "keep_order")


@dataclass(frozen=True)
class Manifest:
    """What is known about a trained model besides its weights. It is saved as `role_slu.json`.

    Attributes:
        config: The settings that the model was trained with.
        schema: Its roles, label groups and features.
        decay: Each role's weight at distances 1, 2 and so on. It is empty without time decay.
        training: The sizes of the training data, each epoch's figures, and the validation scores.
        trained_on: Hashes by which `evaluate` recognises text that the model was trained on.
        agreement: For each label, how well the model agreed with the validation set's annotators.

    Examples:
        >>> sorted(tagger.manifest.schema.roles)
        ['guide', 'tourist']
    """

    config: Config
    schema: Schema
    decay: dict[str, list[float]]
    training: dict[str, Any] = field(default_factory=dict)
    trained_on: tuple[str, ...] = ()
    agreement: list[dict[str, Any]] = field(default_factory=list)

    def __post_init__(self) -> None:
        config = replace(self.config, **{x: getattr(Config, x) for x in FORGOTTEN})
        object.__setattr__(self, "config", config.remembered())

    def to_dict(self) -> dict[str, Any]:
        """Returns the content of `role_slu.json`."""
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
        """Reads a folder's `role_slu.json`, in any format that a release has written."""
        with reading(folder / SETTINGS_FILE):
            saved = old_formats.upgraded(read_settings(folder / SETTINGS_FILE))
            if folder == BASE:  # its vectors are the ones that `auto` stands for
                saved["config"]["embeddings"] = "auto"
            config, schema = Config(**saved["config"]), Schema.from_dict(saved["schema"])
            trained_on, agreement = tuple(saved["trained_on"]), saved["agreement"]
            return cls(config, schema, saved["decay"], saved["training"], trained_on, agreement)

    def without_names(self) -> "Manifest":
        """Returns the manifest for an export, in which the role map's names are hashed."""
        hidden = hide_names(self.config.role_map, self.schema.people)
        return replace(self, config=replace(self.config, role_map=hidden))

    def for_callers(self) -> dict[str, Any]:
        """Returns what a program needs to know to build a request and read the response."""
        return {"format_version": FORMAT_VERSION, **describe(self.config, self.schema)}
