"""A table's options, and the one rule that merges them.

What a model remembers gives way to what a table was read with, and that to what a caller gives.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import InitVar, dataclass, field, fields
from difflib import get_close_matches
from functools import cached_property, wraps
from typing import Any, Self, TypeVar

from role_slu.errors import InputError
from role_slu.transcripts.names import caseless, header_key, name_key

INDICATOR_GROUP = "labels"
ANYONE = "*"  # in a role map, every name that it lacks
HASHED = "sha256:"
KINDS = {
    "one": "exactly one a row",
    "some": "one or more a row",
    "up_to_one": "at most one a row",
    "any": "any number a row",
}
CHOICES = {
    "speakers": ("auto", "roles", "people", "alternate", "one"),
    "blank_speakers": ("auto", "same", "unknown"),
    "empty_labels": ("auto", "unlabelled", "none"),
    "merge_rows": ("vote", "union"),
    "rare_words": ("auto", "replace", "keep"),
}
MAPS = ("role_map", "label_map")
OPENING = ("columns", "delimiter", "encoding", "line", "records")  # spent once a file is read
COLUMNS = (
    *("dialogue", "speaker", "text", "labels", "indicators", "features"),
    *("utterance_id", "coder", "order"),
)
# What a later table may have otherwise than the one that a model was trained on.
ADJUSTABLE = (
    *(name for name in COLUMNS if name != "indicators"),
    *("keep_order", "merge_rows", "speakers", "blank_speakers", "allow_single_rows"),
    *("allow_repeats", "label_separator", "empty_labels", "dialogue_break", "rare_words"),
    *MAPS,
    *OPENING,
)

Options = Mapping[str, Any]
AnyLayout = TypeVar("AnyLayout", bound="Layout")


def merged(layout: AnyLayout, *options: Options) -> AnyLayout:
    """The layout, under each of the options in turn. An option wins even if it equals its default.

    Maps add up, pair by pair. `order` and `keep_order` each cancel an earlier one of the other.
    """
    settings = layout.given
    for later in map(dict, options):
        if later.get("order") or later.get("keep_order"):
            settings = {k: x for k, x in settings.items() if k not in ("order", "keep_order")}
        for name in later.keys() & settings.keys() & set(MAPS):
            later[name] = settings[name] | _flat_map(name, later[name])
        settings = settings | later
    return type(layout)(**settings)


def noting_given(cls: type[AnyLayout]) -> type[AnyLayout]:
    """Makes a dataclass of settings remember which were given, also through `replace`."""
    assign, names = cls.__init__, [field.name for field in fields(cls)]

    @wraps(assign)
    def initialise(self: AnyLayout, *, _given: Options | None = None, **settings: Any) -> None:
        for name in settings.keys() - names:
            close = get_close_matches(name, names, n=1)
            advice = f"Did you mean {close[0]!r}?" if close else f"Use: {', '.join(names)}."
            raise InputError(f"There is no setting {name!r}. {advice}")
        if _given is not None:  # `replace` passes every setting, and the original's `_given`
            original = vars(cls(**_given))
            settings = {**_given, **{k: x for k, x in settings.items() if x != original[k]}}
        assign(self, **cls.defaults(settings) | settings)
        vars(self)["_given"] = {name: getattr(self, name) for name in settings}

    cls.__init__ = initialise  # type: ignore[method-assign, assignment]
    return cls


def hide_names(role_map: Mapping[str, str], people: bool = False) -> dict[str, str]:
    """The same map for `Layout.role_of`, with each name replaced by its hash.

    With `people`, what the names are mapped to are names too, and are hidden as well.
    """
    if people:
        hidden = {name: _hashed(person) for name, person in role_map.items()}
        role_map = {person: person for person in hidden.values()} | hidden
    return {name if name == ANYONE else _hashed(name): role for name, role in role_map.items()}


@noting_given
@dataclass(frozen=True, kw_only=True)
class Layout:
    """Column names, what the cells mean, and how to open the file.

    Two layouts are equal if their values are. `given` has the settings that were named, which win
    over a table's or a model's even if they equal their defaults.
    """

    dialogue: str | tuple[str, ...] = "dialogue_id"  # several columns make an id together
    speaker: str = "speaker"
    text: str | tuple[str, ...] = "text"  # several columns are one for each speaker
    labels: tuple[str, ...] = ("labels",)  # one label group a column
    labels_from: tuple[str, ...] = ()  # a later table's names for those columns
    indicators: tuple[str, ...] = ()  # True/False columns, which make up the group "labels"
    features: tuple[str, ...] = ()  # columns that the model reads beside the text
    dialogue_break: str | None = None  # without ids: "blank" rows, or a counter that starts again
    utterance_id: str | None = None  # rows of a dialogue that share it are merged
    merge_rows: str = "vote"  # those rows are coders, who "vote", or codes, which form a "union"
    coder: str | None = None  # the column that says who coded each row
    order: str | None = None  # the column that orders a dialogue's rows
    keep_order: bool = False  # rows are in spoken order, whatever a column suggests

    label_separator: str = ";"
    label_map: dict[str, str] = field(default_factory=dict)  # "spelling" or "column:spelling"
    role_map: dict[str, str] = field(default_factory=dict)  # caseless name -> role
    speakers: str = "auto"  # "roles" or "people"; without a speaker column, "alternate" or "one"
    blank_speakers: str = "auto"  # a blank is the "same" speaker as above, or an "unknown" one
    empty_labels: str = "auto"  # an empty cell is "unlabelled", or says that "none" applies
    rare_words: str = "auto"  # training may "replace" them with stand-ins, or "keep" them

    allow_joined_labels: bool = False
    allow_repeats: bool = False
    allow_overlap: bool = False
    allow_single_rows: bool = False

    columns: tuple[str, ...] = ()  # the column names of files that have no header
    delimiter: str | None = None
    encoding: str | None = None
    line: str | None = None  # how a line opens a turn, such as "{time} - {speaker}: {text}"
    records: tuple[str, ...] = ()  # where the utterances are in a JSON file, such as "a.b"

    _given: InitVar[Options | None] = None

    def __post_init__(self, _given: Options | None) -> None:
        for name in ("labels", "labels_from", "indicators", "features", "columns", "records"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        for name in ("dialogue", "text"):
            if isinstance(value := getattr(self, name), list | tuple):
                if not (columns := tuple(dict.fromkeys(_names(name, value)))):
                    raise InputError(f"{name} is empty. Name at least one column.")
                object.__setattr__(self, name, columns if len(columns) > 1 else columns[0])
        if self.order is not None and self.keep_order:
            raise InputError("--order sorts the rows and --keep-order doesn't. Give one of them.")
        texts = ("order", "coder", "dialogue_break", "label_separator", "delimiter", "encoding")
        for name in (*texts, "line"):
            if not isinstance(value := getattr(self, name), str | None):
                raise InputError(f"{name} is {value!r}. Give it as text.")
        labels = (*self.labels, INDICATOR_GROUP) if self.indicators else self.labels
        object.__setattr__(self, "labels", tuple(dict.fromkeys(labels)))
        for name in MAPS:
            object.__setattr__(self, name, _flat_map(name, getattr(self, name)))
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

    @classmethod
    def defaults(cls, given: Options) -> dict[str, Any]:
        """The defaults that depend on other settings."""
        return {}

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were given, by name."""
        return dict(vars(self)["_given"])

    @property
    def table_options(self) -> dict[str, Any]:
        """Those of the given settings that are about a table."""
        names = [field.name for field in fields(Layout)]
        return {name: value for name, value in self.given.items() if name in names}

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

    @property
    def label_columns(self) -> list[str]:
        """The columns that hold labels."""
        groups = [name for name in self.labels if not self.indicators or name != INDICATOR_GROUP]
        return [*map(self.column_of, groups), *self.indicators]

    def columns_named_by(self, option: str) -> tuple[str, ...]:
        """The columns that one of `COLUMNS` names."""
        if option in ("labels", "indicators"):
            return tuple(self.label_columns)
        value = getattr(self, option)
        return value if isinstance(value, tuple) else () if value is None else (value,)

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

    def adjusted(self, table: Options | None = None, /, **given: Any) -> Self:
        """A model's layout for a later table, which was read with the options `table`.

        The label groups and the features stay the model's: `labels` and `features` only say which
        columns hold them.
        """
        if fixed := sorted(given.keys() - set(ADJUSTABLE)):
            raise InputError(f"{fixed[0]} is fixed by training. Change: {', '.join(ADJUSTABLE)}.")
        indicators = ("indicators",) if INDICATOR_GROUP in self.labels else ()
        own = {k: x for k, x in (table or {}).items() if k in (*ADJUSTABLE, *indicators)}
        for option, setting in {"labels": "labels_from", "features": "features"}.items():
            if len(own.get(option, ())) != len(getattr(self, option)):  # they aren't this model's
                own.pop(option, None)
            for options in (own, given):
                if option in options:
                    options[setting] = self._matched(option, _names(option, options.pop(option)))
        return merged(self, own, given)

    def passed_on(self, has_column: Callable[[str], bool], later: Options) -> dict[str, Any]:
        """The table options that training inherits from a model with this layout.

        They are the columns that the new table has too, the features, the label separator, and
        the maps, unless the `later` options replace them. What settled an ambiguity in the earlier
        files is left.
        """
        names = [x for x in COLUMNS if all(map(has_column, self.columns_named_by(x)))]
        names += ["features", "label_separator", "merge_rows", *MAPS]
        if self.speakers in ("alternate", "one") and not has_column(self.speaker):
            names.append("speakers")
        replaced = set(later)
        if replaced & {"labels", "indicators"}:
            replaced |= {"labels", "indicators"}
        return {k: x for k, x in self.given.items() if k in names and k not in replaced}

    def _matched(self, option: str, columns: tuple[str, ...]) -> tuple[str, ...]:
        """For each of the model's `labels` or `features`: the column of the same name, or else the
        next of the others."""
        names, what = getattr(self, option), option.removesuffix("s")
        if columns and not names:
            raise InputError(f"The model was trained without --{option}, so leave that out.")
        if len(set(map(header_key, columns))) != len(names):
            raise InputError(
                f"The model has {len(names)} {what} column(s), {', '.join(names)}. "
                f"Give --{option} once for each, in that order."
            )
        same = set(map(header_key, columns)) & set(map(header_key, names))
        others = (column for column in columns if header_key(column) not in same)
        return tuple(name if header_key(name) in same else next(others) for name in names)


def _hashed(name: str) -> str:
    if name.startswith(HASHED):
        return name
    return HASHED + hashlib.sha256(name_key(name).encode(errors="replace")).hexdigest()[:32]


def _names(name: str, value: Iterable[str]) -> tuple[str, ...]:
    if not isinstance(value, Iterable):
        raise InputError(f"{name} is {value!r}. Give a column's name, or a list of them.")
    return (value,) if isinstance(value, str) else tuple(map(str, value))


def _flat_map(name: str, pairs: dict[str, Any]) -> dict[str, str]:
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
