"""The columns and cells of a coder's workbook, for the code that writes it and that reads it."""

import hashlib

from role_slu.transcripts.names import caseless

SHEET_NAME = "review"

RUN = "review_run"
TASK = "review_task"
# These are hidden from the coder.
FILE = "review_file"  # the transcript's, if the workbook was made from several
PLACE = "review_place"  # the utterance's number in its whole dialogue, from 1
HASH = "review_hash"  # of its text, which the coder may correct
STATUS = "review_status"
SPLIT = "review_split"  # filled by release 0.3.0 where the places count the pieces of `--split`
DRAW = "review_draw"  # names a random draw
NUMBER = "review_number"  # counts the rows that the draw asked for
CHANCE = "review_chance"  # with which the draw took the run
DRAWN_FROM = "review_drawn_from"  # how many uncoded rows the table had
CODED_BEFORE = "review_coded"  # which rows were coded already; only on the first that is drawn
HIDDEN = (FILE, PLACE, HASH, STATUS, SPLIT, DRAW, NUMBER, CHANCE, DRAWN_FROM, CODED_BEFORE)
COLUMNS = (RUN, TASK, *HIDDEN)
# The columns of numbers, and their limits.
NUMBERS = {PLACE: 2**31, RUN: 2**31, NUMBER: 2**31, DRAWN_FROM: 2**31, CHANCE: 1}

# Before a label group's name. These columns are for people, and are never read.
CURRENT, SUGGESTED = "current_", "suggested_"

# Why a row is there.
SHEET = "sheet"  # its whole dialogue is to be coded
RANDOM = "random"  # drawn at random
PICKED = "picked"  # uncoded, and chosen for the model's doubt
CHECK = "check"  # coded, and chosen as a likely mistake
SEEN = "seen"  # context
STATUSES = (SHEET, RANDOM, PICKED, CHECK, SEEN)

CODE = "code"  # the task of every row that is to be filled in, but for those to check
NO_LABEL = "(none)"  # the coder's answer that no label applies


def hash_of(text: str) -> str:
    """It starts with a letter, so that no spreadsheet takes it for a number."""
    return "h" + hashlib.blake2b(caseless(text).encode(errors="replace"), digest_size=5).hexdigest()
