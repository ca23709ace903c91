"""Finds the reasons to stop at a table whose cells can be read, but may be misunderstood.

Most checks return a message that says why to stop, or None. The first option that a message names
is the likeliest cure. `to_corpus.py` runs the checks that every command needs, and `preparing.py`
runs those that only training needs.

Three checks are elsewhere. Blank rows between dialogues are noticed while a file is read. Swapped
speaker names need a model, and are found in `turns/`. A workbook that no longer matches its
transcript is found in `review_answers.py`.
"""
