"""Every reason for which a table is stopped, although its cells can be read.

Every command: missing_columns, blank_speakers, not_talk, wrong_ids, out_of_order and unsortable,
which `to_corpus.py` calls. Training too: repeated_rows, joined_labels, minus_one, empty_labels and
overlap, which `preparing.py` calls, and unmapped_speakers. The first option that a message names
is its likeliest cure.

Two stops are elsewhere: swapped names need a model (`turns/roles/swapped_names.py`), and a stale
workbook is found as its rows are placed (`transcripts/review/placing.py`).
"""
