"""How a user's table is laid out. A model remembers its layout."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from role_slu.errors import InputError

INDICATOR_GROUP = "labels"
KINDS = {"one": "exactly one a row", "some": "one or more a row", "any": "any number a row"}
CHOICES = {"speakers": ("auto", "roles", "people"), "empty_labels": ("auto", "unlabelled", "none")}


def fold(text: str) -> str:
    """The form in which speakers and labels are compared: case and spacing don't matter."""
    return " ".join(text.split()).lower()


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Column names, what the cells mean, and how to open the file."""

    dialogue: str = "dialogue_id"
    speaker: str = "speaker"
    text: str = "text"
    labels: tuple[str, ...] = ("labels",)  # one label group a column
    indicators: tuple[str, ...] = ()  # True/False columns, which make up the group "labels"
    utterance_id: str | None = None  # rows of a dialogue that share it are merged by vote

    label_separator: str = ";"
    label_map: dict[str, str] = field(default_factory=dict)  # folded spelling -> label
    role_map: dict[str, str] = field(default_factory=dict)  # folded name -> role
    speakers: str = "auto"  # or "roles", or "people"
    empty_labels: str = "auto"  # an empty cell is "unlabelled", or says that "none" applies

    allow_joined_labels: bool = False
    allow_repeats: bool = False
    allow_overlap: bool = False

    columns: tuple[str, ...] = ()  # the column names of files that have no header
    delimiter: str | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        for name in ("labels", "indicators", "columns"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name in ("label_separator", "delimiter", "encoding"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} is {value!r}. Give it as text.")
        labels = (*self.labels, INDICATOR_GROUP) if self.indicators else self.labels
        object.__setattr__(self, "labels", tuple(dict.fromkeys(labels)))
        for name in ("label_map", "role_map"):
            object.__setattr__(self, name, _folded_map(name, getattr(self, name)))
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in choices:
                raise InputError(f"{name} is {value!r}. Choose one of {', '.join(choices)}.")
        if not self.labels:
            raise InputError("labels is empty. Name at least one label column.")
        if not self.label_separator:
            raise InputError("The label separator is empty. Give a character such as ';'.")
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f"The delimiter is {self.delimiter!r}. Give one character, like ','.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(
                f"The encoding {self.encoding!r} is unknown. Give a name like utf-8 or cp1252."
            ) from None


def _names(name: str, value: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(value, Iterable):
        raise InputError(f"{name} is {value!r}. Give a column's name, or a list of them.")
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _folded_map(name: str, pairs: dict[str, str]) -> dict[str, str]:
    if not isinstance(pairs, dict):
        raise InputError(f"{name} is {pairs!r}. Give a dictionary, such as {{'old': 'new'}}.")
    folded = {fold(str(old)): " ".join(str(new).split()) for old, new in pairs.items()}
    for old, new in folded.items():
        if not old or not new:
            raise InputError(f"{name} maps {old!r} to {new!r}. Fill in both, or remove the pair.")
    return folded
