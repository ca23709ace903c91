"""Merge spellings of one label or speaker, and find those that may be the same."""

import re
from collections import Counter
from itertools import islice, zip_longest

from role_slu.transcripts.names import name_key

COMPARED = 200  # a misspelling is of one of the commonest names


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """For each spelling, the one that is used most for the same name. `1` wins over `1.0`."""
    commonest: dict[str, str] = {}
    ranked = sorted(counts, key=lambda spelling: (spelling.endswith(".0"), -counts[spelling]))
    return {spelling: commonest.setdefault(name_key(spelling), spelling) for spelling in ranked}


def near_duplicates(names: list[str]) -> list[list[str]]:
    """Pairs that differ by punctuation or one slip of the keyboard. Put common names first."""
    seen: dict[str, str] = {}
    pairs = []
    for name in names:
        key = name_key(name)
        letters = "".join(filter(str.isalnum, key))
        if len(letters) < 3:  # short codes differ by one character on purpose
            continue
        # A sign at either end has a meaning, as in `change+` and `change-`, and so has `1.2`.
        letters = "".join(re.findall(r"^[-+!~]|[-+?]$|(?<=\d)\.(?=\d)|[^\W_]", key))
        slips = (
            other
            for other in islice(seen, COMPARED)
            if _is_slip(letters, other) and _stem(seen[other]) != _stem(name)
        )
        if close := letters if letters in seen else next(slips, None):
            pairs.append([seen[close], name])
        seen.setdefault(letters, name)
    return pairs


def _is_slip(one: str, other: str) -> bool:
    """Whether one letter is wrong, missing, or swapped with the next, without making a new word.

    A prefix makes one, as in `typical` and `atypical`, and so does `-er` beside `-ee`.
    """
    if abs(len(one) - len(other)) > 1 or one[0] != other[0] or max(len(one), len(other)) < 5:
        return False
    if {one[-2:], other[-2:]} in ({"er", "ee"}, {"or", "ee"}):
        return False
    same = next(i for i, (a, b) in enumerate(zip_longest(one, other)) if a != b)
    one, other = one[same:], other[same:]
    if not (one[:1] + other[:1]).isalpha():
        return False
    swapped = one[:2] == other[1::-1] and one[2:] == other[2:]
    return swapped or one[1:] in (other, other[1:]) or one == other[1:]


def _stem(name: str) -> str:
    """`reply_y` and `reply_n`, or `level2` and `level3`, are members of a series, not slips."""
    return re.sub(r"\d+|[\W_].$", "", name_key(name))
