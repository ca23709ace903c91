"""Merge spellings of one label or speaker, and find those that may be the same."""

import re
from collections import Counter

from role_slu.transcripts.names import name_key

LONGEST = 100  # letters of a name that are compared


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """For each spelling, the one that is used most for the same name. `1` wins over `1.0`."""
    commonest: dict[str, str] = {}
    ranked = sorted(counts, key=lambda spelling: (spelling.endswith(".0"), -counts[spelling]))
    return {spelling: commonest.setdefault(name_key(spelling), spelling) for spelling in ranked}


def near_duplicates(names: list[str]) -> list[list[str]]:
    """Pairs that differ by punctuation, a plural, or one slip inside. Put common names first.

    Two names are one slip apart if dropping an inner letter from either or both makes them equal.
    The ends must agree, since `atypical`, `persuadee` and `change-` differ there on purpose.
    """
    seen: dict[str, str] = {}
    pairs = []
    for name in names:
        word = re.sub(r"(?<=[^\W\d])[\W_]+(?=\w)|(?<=\w{4})s$", "", name_key(name)[:LONGEST])
        inner = range(1, len(word) - 1) if len(word) >= 5 else ()
        forms = [word, *(word[:at] + word[at + 1 :] for at in inner if word[at].isalpha())]
        if other := next((seen[form] for form in forms if form in seen), None):
            pairs.append([other, name])
        for form in forms:
            seen.setdefault(form, name)
    return pairs
