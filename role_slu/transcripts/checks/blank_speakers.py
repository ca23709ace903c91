"""Stop to ask what a blank speaker means, unless blanks are rare or are only remarks."""

from dataclasses import replace

import numpy as np

from role_slu.errors import AmbiguityError
from role_slu.layout import Layout
from role_slu.transcripts.cells import matching, text_array
from role_slu.transcripts.checks.missing_columns import NO_SPEAKERS
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.parsing.speakers import fill_blanks

RARE = 0.02  # of the rows
_REMARK = r"^(\[[^\]]*\]|\([^)]*\)|<[^>]*>)\W*$"  # such as `[crosstalk]`


def with_blanks_noted(corpus: Corpus, layout: Layout, judged: bool) -> Corpus:
    """The corpus, with a note on unnamed rows. Only a table that is `judged` whole can stop."""
    blank = corpus.name == ""
    if layout.speakers == "alternate":  # it is for the dialogues that name nobody
        blank &= np.isin(corpus.dialogue, corpus.dialogue[~blank])
    if not blank.any() or layout.speakers == "one" or layout.blank_speakers != "auto":
        return corpus
    place = corpus.where(int(blank.argmax()))
    found = f"{place}: the speaker is blank, as on {blank.sum():,} row(s) in all."
    if judged and blank.all():
        raise AmbiguityError(f"{place}: no row has a speaker. {NO_SPEAKERS}", speakers="one")
    spoken = ~matching(text_array(corpus.text[blank]), _REMARK)
    # A row with no text either, such as one of totals, may be no utterance at all.
    if not judged or (spoken.sum() <= RARE * len(corpus) and corpus.has_text[blank].all()):
        return replace(corpus, notes=(*corpus.notes, f"{found} Those rows are unnamed."))
    cures = [
        "--blank-speakers same if a blank continues the speaker above",
        "--blank-speakers unknown if nobody knows who spoke",
    ]
    # Where a name is given only when it changes, none follows itself.
    follows = ~blank & (corpus.previous >= 0) & ~corpus.changes(fill_blanks(corpus, {}).name)
    if follows.sum() >= blank.sum() / 4:
        cures.reverse()
    raise AmbiguityError(f"{found} Use {', or '.join(cures)}.", blank_speakers="unknown")
