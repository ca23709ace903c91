"""A piece of a table that is too long to hold at once."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a table whose ids and order have been checked as a whole."""

    frame: pd.DataFrame
    going_on: np.ndarray | None = None  # bool a row: a later chunk has its dialogue. None: any may
    total_rows: int | None = None  # of the whole table
    place: np.ndarray | None = None  # int a row, which rises in spoken order; -1 for no turn

    def __len__(self) -> int:
        return len(self.frame)
