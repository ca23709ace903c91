"""Every reason for which a table is stopped, although its cells can be read.

`to_corpus.py` calls those for every command, such as not_talk, wrong_ids and out_of_order.
`preparing.py` calls those for training, such as label_columns and empty_labels. The first option
that a message names is its likeliest cure.

Three stops are elsewhere: blank rows are seen in reading (`transcripts/parts/grid.py`),
swapped names need a model (`turns/roles/swapped_names.py`), and a stale workbook is found as its
rows are placed (`transcripts/review/placing.py`).
"""
