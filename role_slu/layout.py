"""The options that say how to read a table, and the one rule by which they are merged.

Options that a caller gives override those that the table was read with, which in turn override
those that a model remembers from its training.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import InitVar, dataclass, field, fields
from difflib import get_close_matches
from functools import cached_property, wraps
from typing import Any, Self, TypeVar

from role_slu.errors import InputError
from role_slu.plumbing.console import plural
from role_slu.transcripts.names import caseless, header_key, name_key

INDICATOR_GROUP = "labels"  # the label group that True/False columns make up
ANYONE = "*"  # In a role map, this stands for every name that the map doesn't list.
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
OPENING = ("columns", "delimiter", "encoding", "line", "records")  # needed only to open a file
COLUMNS = (
    *("dialogue", "speaker", "text", "labels", "indicators", "features"),
    *("utterance_id", "coder", "order"),
)
# The options in which a later table may differ from the one that a model was trained on.
ADJUSTABLE = (
    *(name for name in COLUMNS if name != "indicators"),
    *("keep_order", "merge_rows", "speakers", "blank_speakers", "allow_single_rows"),
    *("allow_repeats", "label_separator", "empty_labels", "dialogue_break", "rare_words"),
    *MAPS,
    *OPENING,
)
_TEXTS = ("order", "coder", "dialogue_break", "label_separator", "delimiter", "encoding", "line")

Options = Mapping[str, Any]
AnyLayout = TypeVar("AnyLayout", bound="Layout")


def merged(layout: AnyLayout, *options: Options) -> AnyLayout:
    """Returns the layout with each set of options applied in turn.

    A later option wins even if it equals its default. Maps are combined pair by pair, and `order`
    and `keep_order` cancel each other.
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
    """Makes a dataclass remember which settings were given, also through `dataclasses.replace`."""
    assign = cls.__init__
    names = [field.name for field in fields(cls)]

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
    """Replaces each name in a role map with its hash, which `Layout.role_of` also looks up.

    If the speakers are `people`, the map's values are names too, so they are hashed as well.
    """
    if people:
        hidden = {name: _hashed(person) for name, person in role_map.items()}
        role_map = {person: person for person in hidden.values()} | hidden
    return {name if name == ANYONE else _hashed(name): role for name, role in role_map.items()}


@noting_given
@dataclass(frozen=True, kw_only=True)
class Layout:
    """The table options: which columns to read, what their cells mean, and how to open the file.

    Each is a keyword argument of `read_transcripts` and `Tagger`, and an option of the commands,
    where `role_map` is written `--role-map`. A column's name matches whatever its case and spacing,
    and `a.b` names the field `b` of the JSON object in the column `a`.

    Attributes:
        dialogue: The column of dialogue ids, or several columns that make up an id together. The
            default is `"dialogue_id"`, or else a usual name such as `conversation_id`. Without
            such a column, each file is one dialogue.
        speaker: The column that says who speaks. The default is `"speaker"`, or else a usual name
            such as `role`.
        text: The column of what was said, or one column for each speaker. The default is `"text"`,
            or else a usual name such as `utterance`.
        labels: The label columns. Each is one label group. The default is `"labels"`.
        labels_from: The names that a later table has for those columns. It is filled in when a
            trained model is given `labels`.
        indicators: True/False columns, one for each label. Together they make up the label group
            `"labels"`. There are none by default.
        features: Columns of numbers or categories that the model reads beside the text. There are
            none by default.
        dialogue_break: For a table without ids, what starts a new dialogue: `"blank"` for a blank
            row, or the name of a counter column that starts again. By default nothing does.
        utterance_id: A column of utterance ids. The rows of a dialogue that share an id are merged
            into one utterance. By default no rows are merged.
        merge_rows: How those rows are merged. With `"vote"`, the default, each row is one
            annotator's and the majority wins. With `"union"`, the labels of all rows are kept.
        coder: The column that says which annotator labelled each row. There is none by default.
        order: A column of numbers, clock times or dates by which each dialogue's rows are sorted.
            By default the rows are taken to be in spoken order.
        keep_order: Whether to keep the rows' order even if a column suggests another. The default
            is `False`, which stops and asks.
        label_separator: What joins several labels in one cell. The default is `";"`.
        label_map: Labels to rename, as `{"old": "new"}`. Write `"column:old"` to rename a label in
            one column only. It is empty by default.
        role_map: Each speaker's role, as `{"name": "role"}`. The name `"*"` stands for everyone
            else. It is empty by default.
        speakers: Whether the speakers are `"roles"` or `"people"`. The default, `"auto"`, takes
            them for people if there are more than eight. For a table that names no speakers, use
            `"alternate"` if two take turns, or `"one"`.
        blank_speakers: Whether a blank speaker is the `"same"` as on the row above, or `"unknown"`.
            The default, `"auto"`, stops and asks unless blanks are rare.
        empty_labels: Whether an empty label cell means that the row is `"unlabelled"`, or that
            `"none"` of the labels applies. The default, `"auto"`, reads it as unlabelled, but
            training stops and asks if empty cells are scattered among labelled rows.
        rare_words: Whether training should `"replace"` the words and numbers that few dialogues
            have with placeholders, or `"keep"` them. The default, `"auto"`, replaces them, but
            stops and asks if the labels depend on them, and keeps the words if over a tenth of the
            text is rare.
        allow_joined_labels: Whether to accept a label such as `a,b` beside the labels `a` and `b`.
            The default is `False`.
        allow_repeats: Whether to accept many rows that repeat the row before. The default is
            `False`.
        allow_overlap: Whether to go on if some validation dialogues are also in the training data.
            The default is `False`.
        allow_single_rows: Whether to accept a table in which nearly every row is a dialogue of its
            own. The default is `False`.
        columns: The column names of files that have no header. By default files have one.
        delimiter: The character between cells. By default it is found from the header.
        encoding: The files' encoding, such as `"cp1250"`. By default it is found from the content.
        line: How a line opens a turn in a typed transcript, such as `"{time} - {speaker}: {text}"`.
            By default the usual forms are recognised.
        records: Where the utterances are in a JSON file, such as `"call.turns"`. By default they
            are searched for.

    Raises:
        InputError: If an option is unknown, or has a value that it can't take.

    Examples:
        >>> from role_slu.transcripts import Layout
        >>> layout = Layout(speaker="who", labels="act", role_map={"Ann": "agent", "*": "caller"})
        >>> layout.labels
        ('act',)
        >>> layout.role_of("ANN"), layout.role_of("Bob")
        ('agent', 'caller')
    """

    dialogue: str | tuple[str, ...] = "dialogue_id"
    speaker: str = "speaker"
    text: str | tuple[str, ...] = "text"
    labels: tuple[str, ...] = ("labels",)
    labels_from: tuple[str, ...] = ()
    indicators: tuple[str, ...] = ()
    features: tuple[str, ...] = ()
    dialogue_break: str | None = None
    utterance_id: str | None = None
    merge_rows: str = "vote"
    coder: str | None = None
    order: str | None = None
    keep_order: bool = False

    label_separator: str = ";"
    label_map: dict[str, str] = field(default_factory=dict)
    role_map: dict[str, str] = field(default_factory=dict)
    speakers: str = "auto"
    blank_speakers: str = "auto"
    empty_labels: str = "auto"
    rare_words: str = "auto"

    allow_joined_labels: bool = False
    allow_repeats: bool = False
    allow_overlap: bool = False
    allow_single_rows: bool = False

    columns: tuple[str, ...] = ()
    delimiter: str | None = None
    encoding: str | None = None
    line: str | None = None
    records: tuple[str, ...] = ()

    _given: InitVar[Options | None] = None

    def __post_init__(self, _given: Options | None) -> None:
        values = vars(self)  # The class is frozen, so its values are tidied through this.
        for name in ("labels", "labels_from", "indicators", "features", "columns", "records"):
            values[name] = _names(name, values[name])
        for name in ("dialogue", "text"):
            if isinstance(values[name], list | tuple):
                if not (columns := tuple(dict.fromkeys(_names(name, values[name])))):
                    raise InputError(f"{name} is empty. Name at least one column.")
                values[name] = columns if len(columns) > 1 else columns[0]
        labels = (*self.labels, INDICATOR_GROUP) if self.indicators else self.labels
        values["labels"] = tuple(dict.fromkeys(labels))
        for name in MAPS:
            values[name] = _flat_map(name, values[name])

        if self.order is not None and self.keep_order:
            raise InputError("--order sorts the rows and --keep-order doesn't. Give one of them.")
        for name in _TEXTS:
            if not isinstance(values[name], str | None):
                raise InputError(f"{name} is {values[name]!r}. Give it as text.")
        for name, choices in CHOICES.items():
            if values[name] not in choices:
                raise InputError(f"{name} is {values[name]!r}. Choose one of {', '.join(choices)}.")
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
        """Returns the defaults that depend on the `given` settings. Only `Config` has any."""
        return {}

    @property
    def given(self) -> dict[str, Any]:
        """The settings that were named. They override a table's or a model's, even at default."""
        return dict(vars(self)["_given"])

    @property
    def table_options(self) -> dict[str, Any]:
        """The given settings that are about a table, and not about a model or its training."""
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
        """The columns that every file must have."""
        nameless = self.speakers in ("alternate", "one") or len(self.text_columns) > 1
        return self.text_columns if nameless else (self.speaker, self.text_column)

    @property
    def label_columns(self) -> list[str]:
        """The columns that hold labels, including True/False columns."""
        groups = [name for name in self.labels if not self.indicators or name != INDICATOR_GROUP]
        return [*map(self.column_of, groups), *self.indicators]

    @property
    def main_columns(self) -> tuple[str, ...]:
        """The columns of the id, the speaker, the text, the labels and the features."""
        talk = (*self.dialogue_columns, self.speaker, *self.text_columns)
        return (*talk, *self.label_columns, *self.features)

    def columns_named_by(self, option: str) -> tuple[str, ...]:
        """Returns the columns that an option names. The option is one of `COLUMNS`."""
        if option in ("labels", "indicators"):
            return tuple(self.label_columns)
        if (value := getattr(self, option)) is None:
            return ()
        return value if isinstance(value, tuple) else (value,)

    def column_of(self, group: str) -> str:
        """Returns the name of the column that holds a label group."""
        return dict(zip(self.labels, self.labels_from, strict=False)).get(group, group)

    def role_of(self, name: str) -> str:
        """Returns a speaker's role by the role map, or their name if the map gives them none.

        The map's `*` applies neither to a blank name nor to a name that is one of its roles.
        """
        key = name_key(name)
        if key and self.role_map:
            if role := self._roles.get(key) or self._roles.get(_hashed(name)):
                return role
            if ANYONE in self.role_map and key not in self._role_keys:
                return self.role_map[ANYONE]
        return " ".join(name.split())

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {name_key(name): role for name, role in self.role_map.items()}

    @cached_property
    def _role_keys(self) -> set[str]:
        return set(map(name_key, self.role_map.values()))

    def label_map_of(self, group: str) -> dict[str, str]:
        """Returns one group's label map. An entry for its column wins over one for every column."""
        own = {header_key(group), header_key(self.column_of(group))}
        label_map = dict(self.label_map)
        for entry, new in self.label_map.items():
            column, _, old = entry.partition(":")
            if old and header_key(column) in own:
                label_map[caseless(old)] = new
        return label_map

    def adjusted(self, table: Options | None = None, /, **given: Any) -> Self:
        """Returns a model's layout, adjusted to a table other than the one it was trained on.

        The label groups and the features stay the model's. The options `labels` and `features`
        only say which columns hold them.

        Args:
            table: The options that the table was read with.
            **given: The caller's options, which override the table's.

        Raises:
            InputError: If a given option is one that training has fixed.
        """
        if fixed := sorted(given.keys() - set(ADJUSTABLE)):
            raise InputError(
                f"{fixed[0]} is fixed by training. These can change: {', '.join(ADJUSTABLE)}."
            )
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
        """Returns the table options that training inherits from a model with this layout.

        They are the columns that the new table has too, the features, the label separator, and
        the maps. Options that settled an ambiguity in the earlier files are not inherited.

        Args:
            has_column: Says whether the new table has a column.
            later: The new training's own options, which replace inherited ones.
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
        """Matches columns to the model's `labels` or `features`: by name, and the rest in order."""
        names = getattr(self, option)
        if columns and not names:
            raise InputError(f"The model was trained without --{option}, so leave that out.")
        if len(set(map(header_key, columns))) != len(names):
            raise InputError(
                f"The model has {plural(len(names), option.removesuffix('s') + ' column')}: "
                f"{', '.join(names)}. Give --{option} once for each, in that order."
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
    """Returns a map with caseless keys. `{"move": {"q": "ask"}}` becomes `{"move:q": "ask"}`."""
    if not isinstance(pairs, dict):
        raise InputError(f"{name} is {pairs!r}. Give a dictionary, such as {{'old': 'new'}}.")
    flat: dict[str, object] = {}
    for old, new in pairs.items():
        flat |= {f"{old}:{k}": v for k, v in new.items()} if isinstance(new, dict) else {old: new}
    folded = {caseless(str(old)): " ".join(str(new).split()) for old, new in flat.items()}
    for old, new in folded.items():
        if not old or not new:
            raise InputError(f"{name} maps {old!r} to {new!r}. Fill in both, or remove the pair.")
    return folded
