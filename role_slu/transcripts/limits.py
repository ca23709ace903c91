"""Limits on the size of input. They are far above real use, so that a wrong file fails quickly."""

from role_slu.errors import InputError

MAX_CHARACTERS = 100_000  # of one cell
MAX_LINE = 50_000_000  # characters, which in JSON may be a whole dialogue
MAX_DOCUMENT = 500_000_000  # characters of a .json file, which is read whole
MAX_COLUMNS = 2_000  # distinct fields of JSON records
MAX_LABELS = 2_000  # distinct, in one label group
MAX_ROLES = 8  # More speakers than this are taken to be people.
MAX_FORCED_ROLES = 64  # with --speakers roles


def too_long(place: str) -> InputError:
    """Returns the error for a cell that is longer than the limit."""
    return InputError(
        f"{place}: a cell has more than {MAX_CHARACTERS:,} characters, which is the limit. "
        "Look for a quotation mark that is never closed, or split the cell into utterances."
    )
