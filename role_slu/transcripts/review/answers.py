"""Joins the answers in coders' workbooks to the dialogues that they came from.

This is the only place where that is done. Later steps see labels, and the fields of `Corpus` that
say how each utterance came to be coded.
"""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from role_slu.layout import Layout
from role_slu.plumbing.console import warn
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.coders import vote
from role_slu.transcripts.parsing.speakers import with_roles
from role_slu.transcripts.review.placing import Placing
from role_slu.transcripts.review.shown import Shown, read_shown
from role_slu.transcripts.review_columns import CHECK, PICKED, RANDOM, SEEN, SHEET

TABLE = "the table"  # as a coder's name


def with_answers(
    corpus: Corpus, said: Corpus, frame: pd.DataFrame, layout: Layout, read_labels: bool
) -> Corpus:
    """The corpus with the workbooks' answers, and with the dialogues that only they have.

    Args:
        corpus: The utterances of the table's other rows.
        said: An utterance for each row of `frame` that comes from a workbook.

    Raises:
        InputError: If a row can't be placed with certainty.
    """
    rows = read_shown(frame, said, layout, read_labels)
    if layout.empty_labels == "none" and any(row.status in (SHEET, RANDOM) for row in rows):
        corpus = corpus.with_blank_dialogues_uncoded()  # these are made of what nobody has coded
    placing = Placing(corpus, rows)
    added = said.take(np.searchsorted(said.row, [row.row for _, row in placing.added]))
    key = objects(key for key, _ in placing.added)
    blank = dict.fromkeys(added.labels, np.full(len(added), None))
    added = with_roles(replace(added, key=key, dialogue=distinct(key)[0], labels=blank), layout, {})
    joined = replace(
        Corpus.joined([corpus, added]),
        utterance_of_row=corpus.utterance_of_row.copy(),
        locate=corpus.locate,
        notes=corpus.notes,
        utter_index=np.concatenate([corpus.utter_index, added.utter_index]),
    )
    showings = defaultdict(list)
    _spell_as(corpus, rows)
    for row in rows:
        joined.utterance_of_row[row.row] = placing.utterance[row.row]
        showings[placing.utterance[row.row]].append(row)
    for utterance, own in showings.items():
        _take_answers(joined, utterance, own)
    _report_disagreement(joined)
    if not len(corpus):
        return joined
    filled = sum(row.is_answered for row in rows)
    taken = f"Took the answers on {filled:,} of {len(rows):,} rows of workbooks."
    return replace(joined, notes=(*corpus.notes, taken))


def _take_answers(corpus: Corpus, utterance: int, showings: list[Shown]) -> None:
    """The workbooks' vote replaces the table's label. A check of that label has the last word."""
    own = {group: cells[utterance] for group, cells in corpus.labels.items()}
    was_coded = any(cell is not None for cell in own.values())
    coders = dict(corpus.answers[utterance] or ({TABLE: own} if was_coded else {}))
    # A workbook may also show a row as another's context. The answer where it asks comes first.
    answered = [row for row in showings if row.is_answered]
    by_coder: dict[str, Shown] = {}
    for row in sorted(answered, key=lambda row: row.status == SEEN):
        by_coder.setdefault(row.coder, row)
    checks = [row for row in by_coder.values() if row.status == CHECK]
    for group, cells in corpus.labels.items():
        for voters in (by_coder.values(), checks):
            if (answer := vote([row.answers[group] for row in voters])) is not None:
                cells[utterance] = answer
    coders |= {row.coder: row.answers for row in by_coder.values() if row.status != CHECK}
    corpus.answers[utterance] = coders if len(coders) > 1 else None
    corpus.draws[utterance] = tuple(row.drawn for row in showings if row.drawn) or None
    corpus.reviewed[utterance] = not was_coded and all(row.status != SHEET for row in showings)
    if statuses := {row.status for row in by_coder.values()}:
        corpus.coded_in[utterance] = "sheet" if statuses == {SHEET} else "review"
        corpus.picked[utterance] = statuses <= ({PICKED} if was_coded else {PICKED, CHECK})


def _spell_as(corpus: Corpus, rows: list[Shown]) -> None:
    """Gives each label in the answers the table's spelling."""
    for group, cells in corpus.labels.items():
        known = {name_key(label): label for label in count_labels(cells)}
        for row in rows:
            if labels := row.answers[group]:
                row.answers[group] = tuple(known.get(name_key(x), x) for x in labels)


def _report_disagreement(corpus: Corpus) -> None:
    shared = np.flatnonzero(corpus.answers.astype(bool) & (corpus.coded_in != ""))
    disputed = [number for number in shared.tolist() if _disagree(corpus.answers[number])]
    if disputed:
        coders = dict.fromkeys(name for number in disputed for name in corpus.answers[number])
        warn(
            f"{listing(coders)} disagree on {len(disputed):,} of the {len(shared):,} row(s) that "
            f"several coded, such as {corpus.where(disputed[0])}. The workbooks' commonest answer "
            "is used, or in a tie the first one's. `role-slu check` gives the coders' agreement."
        )


def _disagree(coders: dict[str, dict[str, tuple[str, ...] | None]]) -> bool:
    groups = next(iter(coders.values()))
    return any(len({own[group] for own in coders.values()} - {None}) > 1 for group in groups)
