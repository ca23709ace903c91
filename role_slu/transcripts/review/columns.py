"""The columns and cells of a review workbook, for the code that writes it and that reads it."""

RUN = "review_run"
PLACE = "review_place"  # the utterance's number in its whole dialogue, from 1
TASK = "review_task"
STATUS = "review_status"
COLUMNS = (RUN, PLACE, TASK, STATUS)

# Before a label group's name. These columns are for people, and are never read.
CURRENT, SUGGESTED = "current_", "suggested_"

PICKED = "picked"  # uncoded, and chosen for the model's doubt
CHECK = "check"  # coded, and chosen as a likely mistake
SEEN = "seen"  # context, or drawn at random

NO_LABEL = "(none)"  # the coder's answer that no label applies
