"""Read the answers in review workbooks, and fold them into the dialogues that they came from."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus, answered
from role_slu.transcripts.group import count_labels
from role_slu.transcripts.names import caseless, name_key
from role_slu.transcripts.parsing.cells import distinct, listing, objects
from role_slu.transcripts.parsing.columns import read_column
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.parsing.speakers import with_roles
from role_slu.transcripts.read.origin import locate
from role_slu.transcripts.review.columns import CHECK, NO_LABEL, PICKED, PLACE, RUN, SEEN, STATUS
from role_slu.transcripts.review.runs import Run, find_runs, sources, stretches

# In the key of a run that is a dialogue of its own.
OWN_RUN = re.compile(rf" ?\(from \d+\)(?={KEY_SEPARATOR})")


@dataclass(frozen=True)
class Review:
    """The rows of a table that come from review workbooks."""

    rows: np.ndarray  # bool a row of the table
    places: np.ndarray  # for each of those
    status: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, layout: Layout) -> "Review | None":
        places, runs, status = (read_column(frame, name, layout) for name in (PLACE, RUN, STATUS))
        if places is None and runs is None:
            return None
        blank = np.full(len(frame), "", object)
        places, runs, status = (blank if x is None else x for x in (places, runs, status))
        rows = (places != "") | ((runs != "") & pd.Index(status).isin((PICKED, CHECK, SEEN)))
        if not rows.any():
            return None
        numbers = pd.to_numeric(places[rows], errors="coerce")
        if (wrong := ~((numbers >= 1) & (numbers < 2**31))).any():
            row = int(np.flatnonzero(rows)[wrong.argmax()])
            raise InputError(
                f"{locate(frame, row)}: a review workbook's {PLACE!r} says where a row belongs in "
                f"its dialogue, and here it is {listing([places[row]])}. Restore the number."
            )
        return cls(rows, numbers.astype(np.int64), status[rows])

    def labels(self, frame: pd.DataFrame, group: str, layout: Layout) -> np.ndarray:
        """The coders' answers. The drop-down's labels are mapped already, and a blank is none."""
        label_map = layout.label_map_of(group)
        label_map |= {new: new for new in label_map.values()}
        plain = replace(layout, indicators=(), empty_labels="unlabelled", label_map=label_map)
        codes, cells = distinct(read_group(frame, group, plain, skip=~self.rows)[0][self.rows])
        return objects(x and tuple(y for y in x if caseless(y) != NO_LABEL) for x in cells)[codes]

    def folded(self, corpus: Corpus, shown: Corpus, layout: Layout) -> Corpus:
        """`corpus` with the answers of the workbooks' rows, `shown`, and the runs that it lacks."""
        runs, target = find_runs(shown, self.places), np.full(len(shown), -1)
        for run, utterances in sources(runs, corpus):
            target[run.rows] = utterances
        matched = target >= 0
        alone = _alone([x for x in runs if not matched[x.rows[0]]], shown, target, len(corpus))
        merged = Corpus.joined([corpus, with_roles(alone, layout, {})])

        own = np.arange(len(merged)) < len(corpus)
        had = own & merged.labelled
        labels = {}
        for group, cells in merged.labels.items():
            labels[group] = np.where(own, cells, np.array(None))
            filled = answered(answers := _spelled_as(shown.labels[group], corpus.labels[group]))
            labels[group][target[filled]] = answers[filled]  # the last workbook has the last word
        chosen = (self.status != SEEN) & ~((self.status == CHECK) & had[target])
        picked, reviewed = merged.picked & own, merged.reviewed & own
        picked[target[chosen & shown.labelled]] = True
        reviewed[target] = True

        of_row = corpus.utterance_of_row.copy()
        of_row[shown.row] = target
        notes = [_note(shown, matched)] if len(corpus) else []
        return replace(
            merged,
            labels=labels,
            picked=picked,
            reviewed=reviewed & (~had | merged.reviewed),
            utterance_of_row=of_row,
            locate=corpus.locate,
            notes=(*corpus.notes, *notes),
            utter_index=np.concatenate([corpus.utter_index, alone.utter_index]),
        )

    def unplaced(self, corpus: Corpus) -> np.ndarray:
        """Whether each utterance is one that only a workbook has, if there are others at all."""
        alone = self.rows[corpus.row]
        return alone & ~alone.all()

    def refolded(self, corpus: Corpus, layout: Layout) -> Corpus:
        """Looks for those again, once the other files' turns are cut into the same pieces."""
        if not (alone := self.unplaced(corpus)).any():
            return corpus
        shown = corpus.take(alone)
        shown = replace(shown, key=objects(OWN_RUN.sub("", key) for key in shown.key))
        own = (np.cumsum(self.rows) - 1)[shown.row]
        again = replace(self, places=self.places[own], status=self.status[own])
        merged = again.folded(corpus.select(~alone), shown, layout)
        of_row = corpus.per_row(merged.utterance_of_row[corpus.row], -1)
        return replace(merged, utterance_of_row=of_row)


def _alone(runs: list[Run], shown: Corpus, target: np.ndarray, start: int) -> Corpus:
    """Each stretch as a dialogue, for none is another's history. Numbers its rows in `target`."""
    kept: list[int] = []
    keys: list[str] = []
    for stretch in stretches(runs):
        rows = np.concatenate([run.rows for run in stretch])
        places = np.concatenate([run.places for run in stretch])
        _, firsts, number = np.unique(places, return_index=True, return_inverse=True)
        target[rows] = start + len(kept) + number
        kept += rows[firsts].tolist()
        file = f"{stretch[0].file} (from {places.min()})".strip()
        keys += [file + KEY_SEPARATOR + stretch[0].id] * len(firsts)
    key = objects(keys)
    return replace(shown.take(np.array(kept, np.int64)), key=key, dialogue=distinct(key)[0])


def _spelled_as(cells: np.ndarray, others: np.ndarray) -> np.ndarray:
    known = {name_key(label): label for label in count_labels(others)}
    return objects(cell and tuple(known.get(name_key(x), x) for x in cell) for cell in cells)


def _note(shown: Corpus, matched: np.ndarray) -> str:
    note = (
        f"Took the answers on {shown.labelled.sum():,} of {len(shown):,} rows of review workbooks."
    )
    if matched.all():
        return note
    return (
        f"{note} The other files don't have {(~matched).sum():,} of those rows, such as "
        f"{shown.where(int(matched.argmin()))}, so they count as dialogues of their own."
    )
