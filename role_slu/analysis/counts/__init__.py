"""What `analyse` gives: counts, comparisons, ratios and transitions.

`tally.py` reads the table once, `sample.py` finds the random sample in it, and `estimator.py` turns
the two into estimates with confidence intervals. `labels.py`, `ratios.py` and `transitions.py` make
the tables of `findings.py`. The other files show them, and their prose is in `templates/`.
"""
