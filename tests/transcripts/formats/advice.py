"""Follows the advice of a stop, as a user would."""

import re
import shlex

import pytest

from role_slu import InputError, read_transcripts


def advised(path):
    """The options that the stop at this file proposes first."""
    with pytest.raises(InputError) as stop:
        read_transcripts(path)
    words = shlex.split(re.search(r"[Gg]ive (--.*?)(, if that|\. Or|\.$)", str(stop.value))[1])
    options = {}
    for name, value in zip(words[::2], words[1::2], strict=True):
        options.setdefault(name[2:], []).append(value)
    return {k: x if k == "records" or len(x) > 1 else x[0] for k, x in options.items()}
