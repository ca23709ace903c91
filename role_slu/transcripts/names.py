"""Decides when two spellings are the same name of a speaker, a label, an id or a column."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

WHOLE_NUMBER = r"^(-?\d+)\.0+$"  # as pandas writes a column of numbers that has a gap
# Marks of direction and of line breaking, which come along with pasted text.
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")

# What other programs call each column, as `header_key` gives them, the likeliest first.
SPEAKER_NAMES = (
    *("speaker", "role", "from", "author", "speakername", "speakerlabel", "speakerid"),
    *("participantrole", "participant", "participantid", "sender", "sendername"),
)
TEXT_NAMES = ("text", "content", "value", "utterance", "transcript", "message", "sentence", "parts")
DIALOGUE_NAMES = tuple(
    name + ending
    for ending in ("id", "uuid", "no", "nr", "num", "number", "idx", "index", "")
    for name in (
        *("dialogue", "dialog", "conversation", "conv", "convo", "call", "chat", "thread"),
        *("interview", "meeting", "session"),
    )
)

LONGEST = 100  # Only this many letters of a name are searched for typing slips.
SHORTEST = 5  # Shorter names that differ by one letter are seldom the same name.


def caseless(text: str) -> str:
    """Returns the text in lower case with single spaces, which is how names are sorted."""
    return " ".join(text.split()).lower()


def name_key(name: str) -> str:
    """Returns the key by which speakers, labels and ids are compared.

    Case, spacing and Unicode forms don't matter, and `1.0` and `[1]` are `1`.
    """
    key = caseless(_INVISIBLE.sub("", unicodedata.normalize("NFKC", name)))
    if len(key) > 2 and key[0] + key[-1] == "[]":
        key = key[1:-1]
    return re.sub(WHOLE_NUMBER, r"\1", key) if key.endswith("0") else key


@lru_cache(maxsize=4096, typed=True)
def header_key(name: object) -> str:
    """Returns the key by which headers are compared, so that `Dialogue ID` is `dialogue_id`."""
    return re.sub(r"[\s_\-\ufeff]+", "", caseless(unicodedata.normalize("NFKC", str(name))))


def find_name(headers: Iterable[str], name: str, usual: Iterable[str] = ()) -> str | None:
    """Returns the header that matches `name`, or else the first to match one of the `usual` names.

    A dotted name, such as `meta.acts`, may mean a field inside the column `meta`.
    """
    by_key = {header_key(header): header for header in reversed(list(headers))}
    wanted = map(header_key, (*dotted_heads(name), *usual))
    return next((by_key[key] for key in wanted if key in by_key), None)


def dotted_heads(name: str) -> list[str]:
    """Returns the columns that may hold `a.b.c`, the most exact first: `a.b.c`, `a.b` and `a`."""
    parts = str(name).split(".")
    return [".".join(parts[:end]) for end in range(len(parts), 0, -1)]


def bare_name(header: str) -> str:
    """Returns a header's letters and digits in lower case, so that `Line #` is `line`."""
    return re.sub(r"[\W_]+", "", header.lower())


def is_id_name(header: str) -> bool:
    """Returns whether a header is blank, or names an id as `ticket_id` and `Index` do."""
    return bool(re.search(r"(\b|_)(?i:id|key|ref|index|row)$|[a-z]I[dD]$|^$|^Unnamed: ", header))


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """Maps each spelling to the commonest spelling of the same name. `1` wins over `1.0`."""
    commonest: dict[str, str] = {}
    ranked = sorted(counts, key=lambda spelling: (spelling.endswith(".0"), -counts[spelling]))
    return {spelling: commonest.setdefault(name_key(spelling), spelling) for spelling in ranked}


def near_duplicates(names: list[str]) -> list[list[str]]:
    """Returns the pairs of names that differ only by punctuation, a plural, or one typing slip.

    Each pair has its names in the order of `names`, so give the commonest first.

    Two names are one slip apart if dropping an inner letter from either or both makes them equal.
    The ends must agree, since `atypical`, `persuadee` and `change-` differ there on purpose.
    """
    seen: dict[str, str] = {}
    pairs = []
    for name in names:
        word = re.sub(r"(?<=[^\W\d])[\W_]+(?=\w)|(?<=\w{4})s$", "", name_key(name)[:LONGEST])
        inner = range(1, len(word) - 1) if len(word) >= SHORTEST else ()
        forms = [word, *(word[:at] + word[at + 1 :] for at in inner if word[at].isalpha())]
        if other := next((seen[form] for form in forms if form in seen), None):
            pairs.append([other, name])
        for form in forms:
            seen.setdefault(form, name)
    return pairs
