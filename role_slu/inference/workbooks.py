"""Coders' workbooks in a table that is being tagged."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.parsing.columns import find_column
from role_slu.transcripts.review.answers import Review
from role_slu.transcripts.review.placing import ADVICE
from role_slu.transcripts.to_corpus import Parsed


def require_placed(chunks: Iterable[Parsed]) -> Iterator[Parsed]:
    """Beside other files, a run of `review` that stands alone may repeat some of their rows."""
    stray, has_others = "", False
    for chunk in chunks:
        review = Review.of(chunk.frame, chunk.layout)
        alone = review.alone(chunk.corpus) if review else np.zeros(len(chunk.corpus), bool)
        stray = stray or (chunk.corpus.where(int(alone.argmax())) if alone.any() else "")
        has_others |= not alone.all()
        if stray and has_others:
            raise InputError(
                f"{stray}: no other file has this row of a coder's workbook, so it could be "
                f"counted twice. {ADVICE}"
            )
        yield chunk


def workbook_columns(tagged: Tagged) -> list[str]:
    """The columns that only a workbook needs, unless the table is nothing but workbooks."""
    review = Review.of(tagged.frame, tagged.layout)
    if review and review.rows.all():
        return []
    beside = [
        x + g.name for x in (columns.CURRENT, columns.SUGGESTED) for g in tagged.schema.groups
    ]
    return [*columns.COLUMNS, *beside] if columns.PLACE in tagged.frame else []


def with_answers(table: pd.DataFrame, tagged: Tagged) -> pd.DataFrame:
    """`table`, whose rows are `tagged.frame`'s, with each workbook's answers on their own rows."""
    corpus, layout = tagged.corpus, tagged.layout
    if (review := Review.of(tagged.frame, layout)) is None:
        return table
    answered = np.array([any(row.is_answered for row in rows or ()) for rows in corpus.shown])
    table = table.copy()
    for group, cells in corpus.labels.items():
        if (position := find_column(table, layout.column_of(group))) is not None:
            joined = np.array([layout.label_separator.join(x or ()) for x in cells], object)
            own = table.iloc[:, position].astype(object)
            table.isetitem(
                position, own.mask(corpus.per_row(answered, False), corpus.per_row(joined, ""))
            )
    return table[~review.rows | np.isin(np.arange(len(table)), corpus.row)]
