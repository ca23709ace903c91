"""One pass over a tagged table, which keeps only the best rows so far and those around them."""

import numpy as np
import pandas as pd

from role_slu.analysis.coded import coded_in_review, without_blank_dialogues
from role_slu.analysis.picking import DISAGREES, doubt, most_worth, share_out
from role_slu.inference.tagged import Tagged
from role_slu.scoring.mistakes import rank_mistakes
from role_slu.transcripts.names import caseless
from role_slu.transcripts.parsing.cells import distinct, objects
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.review.columns import CHECK, CURRENT, NO_LABEL, SUGGESTED
from role_slu.transcripts.write.workbook import MAX_SHEET_CELL

BEFORE, AFTER = 3, 1  # rows of context
CODE = "code"
_DIALOGUE = 1 << 32  # a row's position is its dialogue's number times this, plus its place


class Shortlist:
    """Rows are indexed by position, so that neighbours in a dialogue differ by 1."""

    def __init__(self, rows: int, random: np.random.Generator | None) -> None:
        self.rows, self.random = rows, random
        self.numbers: dict[str, int] = {}
        self.heard: dict[str, int] = {}
        self.going_on: set[str] = set()
        self.pool: pd.DataFrame | None = None

    def add(self, tagged: Tagged) -> None:
        corpus = tagged.corpus
        pool = pd.concat([self.pool, self._candidates(tagged)])
        self.going_on -= set(corpus.key)
        self.going_on |= set(corpus.key[tagged.going_on])
        # Any later row may need the ends of unfinished dialogues as its context.
        ends = [self.numbers[key] * _DIALOGUE + self.heard[key] + 1 for key in self.going_on]
        self.pool = _around(pool, np.concatenate([*self._best(pool), np.array(ends, np.int64)]))

    def finish(self) -> pd.DataFrame:
        """The chosen rows in their context, with the columns `run`, `place` and `task`."""
        assert self.pool is not None
        uncoded, mistakes = self._best(self.pool)
        to_code, to_check = share_out(self.rows, len(uncoded), len(mistakes))
        uncoded, mistakes = uncoded[:to_code], mistakes[:to_check]
        shown = _around(self.pool, np.concatenate([uncoded, mistakes])).sort_index()
        position = shown.index.to_numpy()
        return shown.assign(
            run=np.cumsum(np.diff(position, prepend=-1) != 1),
            place=position % _DIALOGUE,
            task=np.select([np.isin(position, x) for x in (uncoded, mistakes)], [CODE, CHECK], ""),
        ).reset_index(drop=True)

    def _best(self, pool: pd.DataFrame) -> tuple[pd.Index, pd.Index]:
        wording = pool["wording"] if self.random is None else pool.index.to_series()
        mistakes = pool["mistake"].dropna().nlargest(self.rows).index
        return most_worth(pool["worth"], wording, self.rows), mistakes

    def _candidates(self, tagged: Tagged) -> pd.DataFrame:
        corpus, schema, said = tagged.corpus, tagged.schema, tagged.predictions.understanding
        truth, known = schema.encode(corpus)
        known, uses = without_blank_dialogues(tagged, truth, known), schema.uses(corpus)
        open_ = uses & ~known & (corpus.text != "")[:, None]
        mistake = np.full(len(corpus), np.nan)
        if self.random is None:
            worth = doubt(said.scores, schema, open_)
            if known.any():
                mistake = rank_mistakes(corpus, schema, said)
        else:
            worth = self.random.random(len(corpus))
        suspect = (
            (mistake > DISAGREES)
            & known.any(axis=1)
            & ~open_.any(axis=1)
            & ~coded_in_review(tagged)
        )
        guessed = has_column(tagged.frame, "predicted_role")
        rows = {
            "key": corpus.key,
            "speaker": corpus.speaker if guessed else corpus.name,
            "text": corpus.text,
            "wording": pd.util.hash_array(objects(map(caseless, corpus.text))),
            "worth": np.where(open_.any(axis=1), worth, np.nan),
            "mistake": np.where(suspect, mistake, np.nan),
        }
        separator = tagged.layout.label_separator
        for number, (group, cells) in enumerate(schema.cells(said.chosen, separator).items()):
            codes, given = distinct(corpus.labels[group])
            current = objects("" if x is None else separator.join(x) or NO_LABEL for x in given)
            rows[CURRENT + group] = np.where(known[:, number], current[codes], "")
            rows[SUGGESTED + group] = np.where(uses[:, number] & (cells == ""), NO_LABEL, cells)
            rows[f"uses_{group}"] = uses[:, number]
        fits = np.fromiter(map(len, corpus.text), int) <= MAX_SHEET_CELL // 2
        return pd.DataFrame(rows, self._positions(corpus.key))[fits]

    def _positions(self, keys: np.ndarray) -> np.ndarray:
        codes, found = distinct(keys)
        starts = [
            self.numbers.setdefault(key, len(self.numbers)) * _DIALOGUE + self.heard.get(key, 0)
            for key in found
        ]
        for key, size in zip(found, np.bincount(codes).tolist(), strict=True):
            self.heard[key] = self.heard.get(key, 0) + size
        return np.array(starts)[codes] + pd.Series(codes).groupby(codes).cumcount().to_numpy() + 1


def _around(pool: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    return pool[pool.index.isin((positions[:, None] + np.arange(-BEFORE, AFTER + 1)).ravel())]
