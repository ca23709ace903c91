"""Small training sets, cut from a corpus in the way that people label a little of their data."""

import numpy as np
import pandas as pd

RUN = 100
UNLABELLED = slice(2000, 6000)  # of a subset's rows; those before are for coding


def subset(frame: pd.DataFrame, rows: int, seed: int = 0) -> pd.DataFrame:
    """`rows` rows, in random whole dialogues, or contiguous runs of 100 of the longer ones."""
    run = frame.groupby("dialogue_id").cumcount() // RUN
    frame = frame.assign(dialogue_id=frame["dialogue_id"] + "-" + run.astype(str))
    ids = frame["dialogue_id"].unique()
    rank = dict(zip(ids, np.random.default_rng(seed).permutation(len(ids)), strict=True))
    order = frame["dialogue_id"].map(rank).argsort(kind="stable")
    return frame.iloc[order].head(rows).reset_index(drop=True)


def unlabelled(frame: pd.DataFrame, columns: tuple[str, ...], seed: int = 0) -> pd.DataFrame:
    """4,000 rows without their labels, none of which is in this seed's subset of up to 2,000."""
    return subset(frame, UNLABELLED.stop, seed)[UNLABELLED].assign(**dict.fromkeys(columns, ""))
