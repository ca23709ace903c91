"""The output of `predict --split`, in which each piece of a row repeats that row's cells."""

from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.inference.tagged import Tagged
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts.pieces import later_pieces


def with_coded_rows_whole(tagged: Tagged) -> Tagged:
    """Joins the pieces of each coded row again, so that its labels count once."""
    corpus, before = tagged.corpus, tagged.corpus.previous
    repeats = later_pieces(tagged.frame, tagged.layout)[corpus.row] & (before >= 0)
    if not (repeats := repeats & corpus.labelled & ~corpus.shown.astype(bool)).any():
        return tagged
    same = np.all([cells == cells[before] for cells in corpus.labels.values()], axis=0)
    if not same[repeats].all():  # a coder has coded the pieces themselves
        return tagged
    kept = np.flatnonzero(~repeats)
    text = pd.Series(corpus.text).groupby(np.cumsum(~repeats)).agg(" ".join).to_numpy(object)
    said = tagged.predictions.understanding
    said = Decisions(said.scores[kept], said.chosen[kept], said.confidence[kept])
    return replace(
        tagged,
        corpus=replace(corpus.take(kept), text=text),
        predictions=replace(tagged.predictions, understanding=said),
    )
