"""Reads the answers in coders' workbooks, and folds them into the dialogues that they came from."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import note
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.origin import locate
from role_slu.transcripts.parsing.coders import vote
from role_slu.transcripts.parsing.columns import has_column, read_cells
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.parsing.speakers import with_roles
from role_slu.transcripts.review.placing import Placing
from role_slu.transcripts.review.shown import Drawn, Shown, hash_of
from role_slu.transcripts.review_columns import CHECK, PICKED, RANDOM, SEEN, SHEET, STATUSES

TABLE = "the table"  # as a coder's name


@dataclass(frozen=True)
class Review:
    """The rows of a table that come from coders' workbooks."""

    rows: np.ndarray  # bool a row of the table
    cells: pd.DataFrame  # our columns, for those rows

    @classmethod
    def of(cls, frame: pd.DataFrame, layout: Layout) -> "Review | None":
        if not any(has_column(frame, x) for x in (columns.PLACE, columns.RUN, columns.TASK)):
            return None
        found = {name: read_cells(frame, name, layout) for name in columns.COLUMNS}
        texts = {name: "" if x is None else x.to_pandas() for name, x in found.items()}
        cells = pd.DataFrame(texts, range(len(frame)))
        rows = (cells[columns.PLACE] != "") | cells[columns.TASK].isin((columns.CODE, CHECK))
        rows |= (cells[columns.RUN] != "") & cells[columns.STATUS].isin(STATUSES)
        if not rows.any():
            return None
        return cls(rows.to_numpy(), _checked(cells[rows], frame))

    def labels(self, frame: pd.DataFrame, group: str, layout: Layout) -> np.ndarray:
        """The coders' answers. The drop-down's labels are mapped already.

        A blank is no answer, but on a sheet of whole dialogues, where it is read as in a table.
        """
        label_map = layout.label_map_of(group)
        label_map |= {new: new for new in label_map.values()}
        plain = replace(layout, indicators=(), label_map=label_map)
        answers = read_group(frame, group, plain, skip=~self.rows)[0][self.rows]
        answers[~answers.astype(bool) & (self.cells[columns.STATUS] != SHEET)] = None
        codes, cells = distinct(answers)
        named = (x and tuple(y for y in x if caseless(y) != columns.NO_LABEL) for x in cells)
        return objects(named)[codes]

    def folded(self, corpus: Corpus, shown: Corpus, layout: Layout) -> Corpus:
        """`corpus` with the answers of the workbooks' rows, `shown`, and the runs that it lacks."""
        answers = {x: _spelled_as(cells, corpus.labels[x]) for x, cells in shown.labels.items()}
        shown = replace(shown, labels=answers)
        rows = [_shown(shown, n, cells) for n, cells in enumerate(self.cells.to_dict("records"))]
        merged = _merged(corpus, shown, rows, layout, pieces_wait=True)
        _report_disagreement(merged)
        if not len(corpus):
            return merged
        return replace(merged, notes=(*corpus.notes, _note(shown, self.unplaced(merged))))

    def unplaced(self, corpus: Corpus) -> np.ndarray:
        """Whether each utterance is in a run that only a workbook has, beside other dialogues."""
        alone = self.alone(corpus)
        return alone & ~alone.all()

    def alone(self, corpus: Corpus) -> np.ndarray:
        """Whether each utterance is in a run that only a workbook has."""
        in_run = self.rows.copy()
        in_run[self.rows] = self.cells[columns.STATUS] != SHEET
        return in_run[corpus.row]

    def refolded(self, corpus: Corpus, layout: Layout) -> Corpus:
        """Places the pieces of `review --split`, once the transcripts are cut in the same way."""
        if not (alone := self.unplaced(corpus)).any():
            return corpus
        # Splitting has renumbered the table's rows.
        table_rows = np.flatnonzero(corpus.per_row(alone, False))
        utterances = corpus.utterance_of_row[table_rows]
        waiting = {number: iter(corpus.shown[number]) for number in utterances.tolist()}
        rows = [
            replace(next(waiting[number]), row=row)
            for row, number in zip(table_rows.tolist(), utterances.tolist(), strict=True)
        ]
        shown = replace(corpus.take(utterances), row=table_rows)
        return _merged(corpus.select(~alone), shown, rows, layout, pieces_wait=False)


def _checked(cells: pd.DataFrame, frame: pd.DataFrame) -> pd.DataFrame:
    """The cells, with numbers as such. A row that has lost one of them stops the command."""
    drawn = cells[columns.STATUS] == RANDOM
    numbers = {
        name: pd.to_numeric(cells[name], errors="coerce")
        for name in (columns.PLACE, columns.RUN, columns.NUMBER, columns.CHANCE, columns.DRAWN_FROM)
    }
    right = {
        columns.PLACE: numbers[columns.PLACE].between(1, 2**31),
        columns.STATUS: cells[columns.STATUS].isin(STATUSES),
        columns.DRAW: (cells[columns.DRAW] != "") | ~drawn,
        columns.RUN: numbers[columns.RUN].between(1, 2**31) | ~drawn,
        columns.NUMBER: numbers[columns.NUMBER].between(1, 2**31) | ~drawn,
        columns.CHANCE: numbers[columns.CHANCE].between(0, 1, "right") | ~drawn,
        columns.DRAWN_FROM: numbers[columns.DRAWN_FROM].between(1, 2**31) | ~drawn,
    }
    for name, rows in right.items():
        if not rows.all():
            row = rows.idxmin()
            found = f"is {listing([cells[name][row]])}" if cells[name][row] else "is missing"
            raise InputError(
                f"{locate(frame, row)}: this row of a coder's workbook can't be placed, for its "
                f"{name!r} {found}. Restore that column, which may be hidden, from the workbook as "
                "it was written."
            )
    return cells.assign(**numbers)


def _shown(rows: Corpus, number: int, cells: dict) -> Shown:
    text = rows.text[number]
    files, _, dialogue_id = rows.key[number].partition(KEY_SEPARATOR)
    file = cells[columns.FILE] or files.partition(": ")[2]
    coder = files.removesuffix(file).removesuffix(": ")  # reading puts the workbook's name first
    drawn = None
    if cells[columns.STATUS] == RANDOM:
        drawn = Drawn(
            draw=cells[columns.DRAW],
            run=int(cells[columns.RUN]),
            number=int(cells[columns.NUMBER]),
            chance=cells[columns.CHANCE],
            uncoded_rows=int(cells[columns.DRAWN_FROM]),
        )
    return Shown(
        coder=coder,
        file=file,
        dialogue_id=dialogue_id,
        place=int(cells[columns.PLACE]),
        text=text,
        text_hash=cells[columns.HASH] or hash_of(text),
        is_piece=cells[columns.SPLIT] != "",
        status=cells[columns.STATUS],
        drawn=drawn,
        answers={group: answers[number] for group, answers in rows.labels.items()},
        row=int(rows.row[number]),
    )


def _merged(
    corpus: Corpus, shown: Corpus, rows: list[Shown], layout: Layout, pieces_wait: bool
) -> Corpus:
    """`shown` has an utterance for each of the workbooks' `rows`."""
    placing = Placing(corpus, shown.locate)
    placing.place(rows, pieces_wait)
    added = shown.take(np.searchsorted(shown.row, [row.row for _, row in placing.added]))
    blank = np.full(len(added), None)
    added = replace(
        added,
        key=objects(key for key, _ in placing.added),
        labels=dict.fromkeys(added.labels, blank),
        answers=blank,
        shown=blank,
    )
    added = with_roles(replace(added, dialogue=distinct(added.key)[0]), layout, {})
    merged = Corpus.joined([corpus, added])

    showings, of_row = defaultdict(list), corpus.utterance_of_row.copy()
    for row in rows:
        of_row[row.row] = placing.utterance[row.row]
        showings[placing.utterance[row.row]].append(row)
    for utterance, own in showings.items():
        _take_answers(merged, utterance, own)
    return replace(
        merged,
        utterance_of_row=of_row,
        locate=corpus.locate,
        notes=corpus.notes,
        utter_index=np.concatenate([corpus.utter_index, added.utter_index]),
    )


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
    corpus.shown[utterance] = (*(corpus.shown[utterance] or ()), *showings)

    statuses = {row.status for row in by_coder.values()}
    for_doubt = {PICKED} if was_coded else {PICKED, CHECK}
    corpus.picked[utterance] |= bool(statuses) and statuses <= for_doubt
    corpus.reviewed[utterance] |= not was_coded and all(x.status != SHEET for x in showings)


def _spelled_as(cells: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = {name_key(label): label for label in count_labels(others)}
    return objects(cell and tuple(known.get(name_key(x), x) for x in cell) for cell in cells)


def _report_disagreement(corpus: Corpus) -> None:
    shared = np.flatnonzero(corpus.answers.astype(bool) & corpus.shown.astype(bool))
    disputed = [number for number in shared.tolist() if _disagree(corpus.answers[number])]
    if disputed:
        coders = dict.fromkeys(name for number in disputed for name in corpus.answers[number])
        note(
            f"{listing(coders)} disagree on {len(disputed):,} of the {len(shared):,} row(s) that "
            f"several coded, such as {corpus.where(disputed[0])}. The workbooks' commonest answer "
            "is used, or in a tie the first one's. `role-slu check` gives the coders' agreement."
        )


def _disagree(coders: dict[str, dict[str, tuple[str, ...] | None]]) -> bool:
    groups = next(iter(coders.values()))
    return any(len({own[group] for own in coders.values()} - {None}) > 1 for group in groups)


def _note(shown: Corpus, unplaced: np.ndarray) -> str:
    note = f"Took the answers on {shown.labelled.sum():,} of {len(shown):,} rows of workbooks."
    if not unplaced.any():
        return note
    return f"{note} No other file has {unplaced.sum():,} of them, so each run is a dialogue."
