"""What is known about a trained model besides its weights."""

from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from typing import Any

from role_slu.config import Config
from role_slu.saving.folder import FORMAT_VERSION
from role_slu.transcripts import Schema


@dataclass(frozen=True)
class Manifest:
    config: Config
    schema: Schema
    decay: dict[str, list[float]]  # each role's weight at distances 1, 2, ...; empty without decay
    training: dict[str, Any] = field(default_factory=dict)  # sizes, history, validation scores
    trained_on: tuple[str, ...] = ()  # a fingerprint of each training dialogue

    def to_dict(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "role_slu_version": version("role-slu"),
            "config": asdict(self.config),
            "schema": self.schema.to_dict(),
            "decay": self.decay,
            "training": self.training,
            "trained_on": list(self.trained_on),
        }

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Manifest":
        config, schema = Config(**saved["config"]), Schema.from_dict(saved["schema"])
        return cls(config, schema, saved["decay"], saved["training"], tuple(saved["trained_on"]))

    def for_callers(self) -> dict[str, Any]:
        """What a program needs to build a request and read its answer."""
        config, schema = self.config, self.schema
        return {
            "format_version": FORMAT_VERSION,
            "groups": [group.name for group in schema.groups],
            "labels": {group.name: list(group.labels) for group in schema.groups},
            "roles": list(schema.roles),
            "people": schema.people,
            "columns": {
                "dialogue": config.dialogue,
                "speaker": config.speaker,
                "text": config.text,
                "labels": list(config.labels),
            },
            "label_separator": config.label_separator,
            "history": config.history,
            "window": config.reach,
        }
