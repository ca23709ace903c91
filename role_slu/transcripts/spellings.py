"""Merge spellings of one label or speaker, and find those that may be the same."""

import re
from collections import Counter
from difflib import get_close_matches

from role_slu.transcripts.layout import name_key as name_key

COMPARED = 200  # a misspelling is of one of the commonest names


def commonest_spellings(counts: Counter[str]) -> dict[str, str]:
    """For each spelling, the one that is used most for the same name."""
    commonest: dict[str, str] = {}
    return {
        spelling: commonest.setdefault(name_key(spelling), spelling)
        for spelling, _ in counts.most_common()
    }


def near_duplicates(names: list[str]) -> list[list[str]]:
    """Pairs that differ by punctuation or a slip of the keyboard. Put common names first."""
    seen: dict[str, str] = {}
    pairs = []
    for name in names:
        letters = "".join(filter(str.isalnum, name_key(name)))
        if len(letters) < 3:  # short codes differ by one character on purpose
            continue
        for close in get_close_matches(letters, list(seen)[:COMPARED], n=1, cutoff=0.82):
            if close == letters or _stem(seen[close]) != _stem(name):
                pairs.append([seen[close], name])
        seen.setdefault(letters, name)
    return pairs


def _stem(name: str) -> str:
    """`reply_y` and `reply_n`, or `level2` and `level3`, are members of a series, not slips."""
    return re.sub(r"\d+|[\W_].$", "", name_key(name))
