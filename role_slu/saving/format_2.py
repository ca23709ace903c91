"""Opens a model of release 0.2, by giving its manifest the form of the next format.

Its other files need no change. Two readers allow for what it stored: `Tokenizer` looks a rare word
up by its hash, and `overlap.recognise` also hashes text with the numbers left in.
"""

from typing import Any

from role_slu.saving import format_1


def upgraded(saved: dict[str, Any]) -> dict[str, Any]:
    """The content of its `role_slu.json`."""
    return format_1.completed(saved)
