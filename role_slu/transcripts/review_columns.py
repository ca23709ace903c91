"""Names the columns and cells of an annotator's workbook, for its writer and its reader."""

import hashlib

from role_slu.transcripts.names import caseless

SHEET_NAME = "review"

RUN = "review_run"
TASK = "review_task"
# These are hidden from the annotator.
FILE = "review_file"  # the transcript's file, if the workbook was made from several
PLACE = "review_place"  # the utterance's number in its whole dialogue, from 1
HASH = "review_hash"  # of its original text, since the annotator may correct the text
STATUS = "review_status"
SPLIT = "review_split"  # filled by release 0.3.0 where the places count the pieces of `--split`
DRAW = "review_draw"  # names a random draw
NUMBER = "review_number"  # counts the rows that the draw asked for
CHANCE = "review_chance"  # the probability with which the run was drawn
DRAWN_FROM = "review_drawn_from"  # how many unlabelled rows the table had
LABELLED_BEFORE = "review_coded"  # which rows were labelled already; only on the first drawn row
HIDDEN = (FILE, PLACE, HASH, STATUS, SPLIT, DRAW, NUMBER, CHANCE, DRAWN_FROM, LABELLED_BEFORE)
COLUMNS = (RUN, TASK, *HIDDEN)
# The columns of numbers, and their limits.
NUMBERS = {PLACE: 2**31, RUN: 2**31, NUMBER: 2**31, DRAWN_FROM: 2**31, CHANCE: 1}

# These go before a label group's name. Such columns are for people, and are never read back.
CURRENT, SUGGESTED = "current_", "suggested_"

# The statuses, which say why a row is in the workbook.
SHEET = "sheet"  # its whole dialogue is to be labelled
RANDOM = "random"  # drawn at random
PICKED = "picked"  # unlabelled, and chosen because the model is unsure of it
CHECK = "check"  # labelled, and chosen as a likely mistake
SEEN = "seen"  # shown only as context
STATUSES = (SHEET, RANDOM, PICKED, CHECK, SEEN)

CODE = "code"  # the task of a row that is to be labelled, as opposed to checked
NO_LABEL = "(none)"  # what an annotator enters to say that no label applies


def hash_of(text: str) -> str:
    """Returns a short hash. It starts with a letter, so no spreadsheet takes it for a number."""
    return "h" + hashlib.blake2b(caseless(text).encode(errors="replace"), digest_size=5).hexdigest()
