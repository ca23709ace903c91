"""Find labels that are really several, joined by something other than the label separator."""

import re
from collections import Counter

from role_slu.transcripts.names import name_key

SEPARATORS = (",", ";", "|")  # these seldom belong to a name
IN_NAMES = ("_", "-", ".", ":", "^")  # these often do
# A run of signs, a word that joins, or a space, which is also what a line break has become.
_JOINER = re.compile(r"[^\w\s]+|_+| (?:and|or|und|et|y) | ", re.IGNORECASE)


def find_joined(labels: list[str]) -> tuple[str, str] | None:
    """A label that splits into other labels, and what joins them."""
    known = set(map(name_key, labels))
    found = dict.fromkeys(joiner for label in labels for joiner in _JOINER.findall(label))
    for joiner in sorted(dict.fromkeys([*SEPARATORS, *found]), key=lambda x: x == " "):
        split = {
            label: parts
            for label in labels
            if len(parts := [name_key(x) for x in label.split(joiner) if x.strip()]) > 1
        }
        enough = any if joiner in SEPARATORS else all
        suspects = [label for label, parts in split.items() if enough(x in known for x in parts)]
        if joiner in IN_NAMES and not _mostly_recombined(split, known):
            continue
        if joiner not in (*IN_NAMES, " ") and not suspects:
            suspects = _in_both_places(split)
        if suspects:
            return suspects[0], joiner
    return None


def _mostly_recombined(split: dict[str, list[str]], known: set[str]) -> bool:
    """`REQUEST_SUGGEST` among many such names is one label, although both halves are labels."""
    uses = Counter(part for parts in split.values() for part in set(parts))
    heads = {parts[0] for parts in split.values()}
    made = sum(all(x in known or uses[x] > 1 for x in parts) for parts in split.values())
    return 2 * made > len(split) and (len(heads) > 1 or made == len(split))


def _in_both_places(split: dict[str, list[str]]) -> list[str]:
    """Where no label ever stands alone, a part that leads one cell and follows in another."""
    heads = {parts[0] for parts in split.values()}
    suspects = [label for label, parts in split.items() if heads.intersection(parts[1:])]
    return suspects if len(suspects) >= 2 else []
