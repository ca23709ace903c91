"""How a user's table is laid out. A model remembers its layout."""

from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Layout:
    dialogue: str = "dialogue_id"
    speaker: str = "speaker"
    text: str = "text"
    labels: tuple[str, ...] = ("labels",)
    label_separator: str = ";"
    label_map: dict[str, str] = field(default_factory=dict)
    role_map: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        names = (self.labels,) if isinstance(self.labels, str) else tuple(self.labels)
        object.__setattr__(self, "labels", names)
