"""How a user's table is laid out. A model remembers its layout."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from role_slu.errors import InputError
from role_slu.transcripts.names import caseless, header_key, name_key

INDICATOR_GROUP = "labels"
ANYONE = "*"  # in a role map, every name that it lacks
HASHED = "sha256:"
KINDS = {"one": "exactly one a row", "some": "one or more a row", "any": "any number a row"}
CHOICES = {
    "speakers": ("auto", "roles", "people", "alternate", "one"),
    "blank_speakers": ("auto", "same", "unknown"),
    "empty_labels": ("auto", "unlabelled", "none"),
    "merge_rows": ("vote", "union"),
}
# What a later table may have otherwise than the one that a model was trained on.
ADJUSTABLE = (
    *("dialogue", "speaker", "text", "labels", "order", "keep_order"),
    *("utterance_id", "merge_rows", "coder"),
    *("speakers", "blank_speakers", "role_map", "allow_single_rows"),
    *("label_separator", "label_map", "empty_labels"),
    *("columns", "delimiter", "encoding", "line", "records"),
)


def hide_names(role_map: Mapping[str, str], people: bool = False) -> dict[str, str]:
    """The same map for `Layout.role_of`, with each name replaced by its hash.

    With `people`, what the names are mapped to are names too, and are hidden as well.
    """
    if people:
        hidden = {name: _hashed(person) for name, person in role_map.items()}
        role_map = {person: person for person in hidden.values()} | hidden
    return {name if name == ANYONE else _hashed(name): role for name, role in role_map.items()}


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Column names, what the cells mean, and how to open the file."""

    dialogue: str | tuple[str, ...] = "dialogue_id"  # several columns make an id together
    speaker: str = "speaker"
    text: str | tuple[str, ...] = "text"  # several columns are one for each speaker
    labels: tuple[str, ...] = ("labels",)  # one label group a column
    labels_from: tuple[str, ...] = ()  # a later table's names for those columns
    indicators: tuple[str, ...] = ()  # True/False columns, which make up the group "labels"
    utterance_id: str | None = None  # rows of a dialogue that share it are merged
    merge_rows: str = "vote"  # those rows are coders, who "vote", or codes, which form a "union"
    coder: str | None = None  # the column that says who coded each row
    order: str | None = None  # the column that orders a dialogue's rows
    keep_order: bool = False  # rows are in spoken order, whatever a column suggests

    label_separator: str = ";"
    label_map: dict[str, str] = field(default_factory=dict)  # "spelling" or "column:spelling"
    role_map: dict[str, str] = field(default_factory=dict)  # folded name -> role
    speakers: str = "auto"  # "roles" or "people"; without a speaker column, "alternate" or "one"
    blank_speakers: str = "auto"  # a blank is the "same" speaker as above, or an "unknown" one
    empty_labels: str = "auto"  # an empty cell is "unlabelled", or says that "none" applies

    allow_joined_labels: bool = False
    allow_repeats: bool = False
    allow_overlap: bool = False
    allow_single_rows: bool = False

    columns: tuple[str, ...] = ()  # the column names of files that have no header
    delimiter: str | None = None
    encoding: str | None = None
    line: str | None = None  # how a line opens a turn, such as "{time} - {speaker}: {text}"
    records: tuple[str, ...] = ()  # where the utterances are in a JSON file, such as "a.b"

    def __post_init__(self) -> None:
        for name in ("labels", "labels_from", "indicators", "columns", "records"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name in ("dialogue", "text"):
            if isinstance(value := getattr(self, name), list | tuple):
                if not (columns := tuple(dict.fromkeys(_names(name, value)))):
                    raise InputError(f"{name} is empty. Name at least one column.")
                object.__setattr__(self, name, columns if len(columns) > 1 else columns[0])
        if self.order is not None and self.keep_order:
            raise InputError("--order sorts the rows and --keep-order doesn't. Give one of them.")
        for name in ("order", "coder", "label_separator", "delimiter", "encoding", "line"):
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

    @property
    def dialogue_columns(self) -> tuple[str, ...]:
        """The columns that make up a dialogue's id."""
        return self.dialogue if isinstance(self.dialogue, tuple) else (self.dialogue,)

    @property
    def text_columns(self) -> tuple[str, ...]:
        """The one column of text, or a column for each speaker."""
        return self.text if isinstance(self.text, tuple) else (self.text,)

    @property
    def text_column(self) -> str:
        """The column of text, or the first of several."""
        return self.text_columns[0]

    @property
    def needed_columns(self) -> tuple[str, ...]:
        """The columns that no file can do without."""
        nameless = self.speakers in ("alternate", "one") or len(self.text_columns) > 1
        return self.text_columns if nameless else (self.speaker, self.text_column)

    def column_of(self, group: str) -> str:
        """The column that holds a label group."""
        return dict(zip(self.labels, self.labels_from, strict=False)).get(group, group)

    def role_of(self, name: str) -> str:
        """The role that the map gives a name. `*` leaves blanks, and the map's own roles, alone."""
        key, roles = name_key(name), self._roles
        found = None
        if key and roles:
            found = roles.get(key) or roles.get(_hashed(name)) or self._anyone(key)
        return found or " ".join(name.split())

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {name_key(name): role for name, role in self.role_map.items()}

    @cached_property
    def _own_roles(self) -> set[str]:
        return set(map(name_key, self.role_map.values()))

    def _anyone(self, key: str) -> str | None:
        return None if key in self._own_roles else self.role_map.get(ANYONE)

    def label_map_of(self, group: str) -> dict[str, str]:
        """One group's label map. An entry for its column wins over one for every column."""
        own = {header_key(group), header_key(self.column_of(group))}
        entries = ((*old.partition(":")[::2], new) for old, new in self.label_map.items())
        return self.label_map | {
            caseless(old): new for column, old, new in entries if old and header_key(column) in own
        }

    def adjusted(self, **changes: Any) -> Self:
        """A trained model's layout for later tables, with the settings that differ in them.

        That training's rows were in spoken order says nothing of a later table's, so `keep_order`
        is not inherited. Maps are added to the remembered ones.
        """
        if fixed := sorted(changes.keys() - set(ADJUSTABLE)):
            raise InputError(f"{fixed[0]} is fixed by training. Change: {', '.join(ADJUSTABLE)}.")
        changes.setdefault("keep_order", False)
        if changes["keep_order"]:
            changes.setdefault("order", None)
        for name in changes.keys() & {"label_map", "role_map"}:
            changes[name] = getattr(self, name) | _folded_map(name, changes[name])
        if "labels" in changes:
            changes["labels_from"] = self._matched(_names("labels", changes.pop("labels")))
        return replace(self, **changes)

    def _matched(self, columns: tuple[str, ...]) -> tuple[str, ...]:
        """A column for each group: the one of the same name, or else the next of the others."""
        if len(set(map(header_key, columns))) != len(self.labels):
            raise InputError(
                f"The model has {len(self.labels)} label column(s), {', '.join(self.labels)}. "
                "Give --labels once for each, in that order."
            )
        groups = set(map(header_key, self.labels))
        same = set(map(header_key, columns)) & groups
        others = (column for column in columns if header_key(column) not in same)
        return tuple(name if header_key(name) in same else next(others) for name in self.labels)


def _hashed(name: str) -> str:
    if name.startswith(HASHED):
        return name
    return HASHED + hashlib.sha256(name_key(name).encode(errors="replace")).hexdigest()[:32]


def _names(name: str, value: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(value, Iterable):
        raise InputError(f"{name} is {value!r}. Give a column's name, or a list of them.")
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _folded_map(name: str, pairs: dict[str, Any]) -> dict[str, str]:
    if not isinstance(pairs, dict):
        raise InputError(f"{name} is {pairs!r}. Give a dictionary, such as {{'old': 'new'}}.")
    flat: dict[str, object] = {}
    for old, new in pairs.items():  # {"move": {"q": "ask"}} is a map for one column
        flat |= {f"{old}:{k}": v for k, v in new.items()} if isinstance(new, dict) else {old: new}
    folded = {caseless(str(old)): " ".join(str(new).split()) for old, new in flat.items()}
    for old, new in folded.items():
        if not old or not new:
            raise InputError(f"{name} maps {old!r} to {new!r}. Fill in both, or remove the pair.")
    return folded
