"""Notice two label columns that are the tiers of one coding scheme."""

from itertools import permutations

import pandas as pd

from role_slu.plumbing.quoting import command
from role_slu.transcripts.corpus import Corpus

SLIP_SHARE = 0.02
FEW_ROWS = 30


def tier_advice(corpus: Corpus) -> list[str]:
    """Advice for each pair of columns of which the first decides the second."""
    return [
        f"The label in {fine!r} decides the one in {broad!r}. Trained as two columns, their "
        f"predictions can contradict each other. Give only {command(['--labels', fine])}, and a "
        f"--codebook with a column `parent` that has each label's {broad!r}."
        for fine, broad in permutations(corpus.labels, 2)
        if _decides(corpus, fine, broad)
    ]


def _decides(corpus: Corpus, fine: str, broad: str) -> bool:
    """Whether nearly every row has the broad label that is usual for its fine one.

    That must hold outside the commonest broad label too, or any column would decide one that
    hardly varies. Only rows with one label in each column, and fine labels that recur, can tell.
    """
    cells = zip(corpus.labels[fine], corpus.labels[broad], strict=True)
    single = [x + y for x, y in cells if x and y and len(x) == len(y) == 1]
    rows = pd.DataFrame(single, columns=["fine", "broad"])
    rows = rows[rows.duplicated("fine", keep=False)]
    if len(rows) < FEW_ROWS or not 1 < rows["broad"].nunique() < rows["fine"].nunique():
        return False
    slips = len(rows) - rows.value_counts().groupby("fine").max().sum()
    uncommon = len(rows) - rows["broad"].value_counts().max()
    return bool(slips <= min(SLIP_SHARE * len(rows), uncommon / 10))
