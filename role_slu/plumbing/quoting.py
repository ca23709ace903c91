"""Quotes the commands that messages suggest, so that they work in cmd, PowerShell and sh alike."""

import os
import re
import shlex
from collections.abc import Iterable

WINDOWS = os.name == "nt"
_PLAIN = re.compile(r"[\w./:=+-]+")
_ACTIVE_IN_SH = re.compile(r'["$`!]|\\\\|\\$')  # between double quotes
_ACTIVE_IN_POWERSHELL = re.compile('(["$`\u201c-\u201e])')


def quoted(word: object) -> str:
    """Returns a command's word as it is, or in double quotes, which all three shells remove.

    No form suits them all if the word holds a quotation mark, `$` or the like. It is then written
    for this system's shell: PowerShell on Windows, and sh elsewhere.
    """
    word = str(word)
    if _PLAIN.fullmatch(word):
        return word
    if WINDOWS:
        # A program takes backslashes before a quotation mark, the closing one too, as escapes.
        word = re.sub(r'(\\*)("|\Z)', r"\1\1\2", word).replace('"', r"\"")
        return '"' + _ACTIVE_IN_POWERSHELL.sub(r"`\1", word) + '"'
    return shlex.quote(word) if _ACTIVE_IN_SH.search(word) else f'"{word}"'


def command(words: Iterable[object]) -> str:
    """Joins and quotes the words of a command, or of some options with their values."""
    return " ".join(map(quoted, words))
