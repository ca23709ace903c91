"""Stop to ask what a blank speaker means."""

import numpy as np

from role_slu.errors import AmbiguityError
from role_slu.layout import Layout
from role_slu.transcripts.checks.missing_columns import NO_SPEAKERS
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.speakers import fill_blanks


def require_speakers(corpus: Corpus, layout: Layout, whole: bool) -> None:
    """`whole` is whether this is all of the table, or its first chunk."""
    blank = corpus.name == ""
    if layout.speakers == "alternate":  # it is for the dialogues that name nobody
        blank &= np.isin(corpus.dialogue, corpus.dialogue[~blank])
    if not blank.any() or layout.speakers == "one" or layout.blank_speakers != "auto":
        return
    if whole and blank.all():
        raise AmbiguityError(
            f"{corpus.where(0)}: no row has a speaker. {NO_SPEAKERS}", speakers="one"
        )
    cures = [
        "--blank-speakers same if a blank continues the speaker above",
        "--blank-speakers unknown if nobody knows who spoke",
    ]
    # Where a name is given only when it changes, none follows itself.
    follows = ~blank & (corpus.previous >= 0) & ~corpus.changes(fill_blanks(corpus, {}).name)
    if follows.sum() >= blank.sum() / 4:
        cures.reverse()
    raise AmbiguityError(
        f"{corpus.where(int(blank.argmax()))}: the speaker is blank, as on {blank.sum():,} row(s) "
        f"in all. Use {', or '.join(cures)}.",
        blank_speakers="unknown",
    )
