"""Reads a table and its predictions once, and keeps each row's labels and probabilities.

It keeps no text. A speaker is one role in one dialogue or, for a model without roles, one person in
one dialogue.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.dialogue_index import DialogueIndex, first_and_all, numbered
from role_slu.analysis.labelling import Labelling, group_numbers, sum_by
from role_slu.analysis.review.random_sample import row_hashes
from role_slu.errors import InputError
from role_slu.inference.tables import PredictedChunk
from role_slu.scoring.overlap import recognise
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import MAX_LABELS, Corpus, Group
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.corpus import DrawRecord
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.dialogues import later_pieces, whole_rows
from role_slu.transcripts.review_columns import NO_LABEL
from role_slu.transcripts.times import kind_of, readings
from role_slu.transcripts.words import count_words

EVERYONE = "(everyone)"  # the only role of a model that was trained without roles
UNNAMED = "(unnamed)"
STARTS = ("start", "start_time", "begin", "begin_time", "onset", "timestamp")
ENDS = ("end", "end_time", "stop", "stop_time", "offset")


@dataclass(frozen=True)
class Tally(Labelling):
    """A whole table's labels. Each dialogue's utterances are together, and in spoken order."""

    known_labels: int  # how many of the labels, from the first, the model was trained on
    roles: list[str]  # the last is for unnamed speakers
    dialogues: pd.DataFrame  # the id columns, with a row for each dialogue
    grouping: pd.Series | None  # each dialogue's group, from the column to compare by
    speakers: pd.DataFrame  # dialogue, role and name; in order of dialogue, and then of role
    # speaker, role, picked (by `review`), trained (on), hash, opens_turn, words, start and time
    utterances: pd.DataFrame
    clock_times: bool  # whether `start` was a clock time or a date, and so is in seconds
    drawn: pd.DataFrame  # a `DrawRecord` for each draw of each utterance, which is the index

    @property
    def role(self) -> np.ndarray:
        """The number of each utterance's role."""
        return self.utterances["role"].to_numpy()

    @cached_property
    def is_labelled(self) -> np.ndarray:
        """Whether an annotator has filled in any cell of each utterance."""
        return np.asarray(self.labelled.any(axis=1))

    @property
    def unlabelled(self) -> np.ndarray:
        """Bool [utterances, label groups]: the cells that are left for the model to fill in."""
        return self.uses & ~self.labelled

    @cached_property
    def assigned(self) -> sparse.csr_array:
        """Bool [utterances, labels]: the annotators' labels, or else the predicted ones."""
        row, label = self.chosen.nonzero()
        own = ~self.labelled[row, self.group_of[label]]
        return self.truth + sparse.csr_array((own[own], (row[own], label[own])), self.truth.shape)

    @cached_property
    def possible(self) -> np.ndarray:
        """Bool [roles, labels]: whether the role can have the label, or an annotator gave it."""
        known = self.known_labels
        found = sum_by(self.role, self.truth, len(self.roles)) > 0
        found[:-1, :known] |= self.schema.possible[: len(self.roles) - 1, :known]
        found[-1] = True
        for label in np.flatnonzero(self.parent >= 0):
            found[:, self.parent[label]] |= found[:, label]
        return found

    @property
    def dialogue_names(self) -> list[str]:
        """Each dialogue's id, after its file's name if there are several files."""
        return [": ".join(filter(None, cells)) for cells in self.dialogues.to_numpy()]

    def label_columns(self, label: np.ndarray, prefix: str = "") -> dict[str, pd.Categorical]:
        """Names labels and their groups. The number after the last label's means no label."""
        return {
            f"{prefix}group": named([*self.group_names, ""], label),
            f"{prefix}label": named([*self.labels, NO_LABEL], label),
        }

    def with_ids(self, dialogue: np.ndarray, table: dict[str, Any]) -> pd.DataFrame:
        """Puts each row's dialogue id before these columns, and its group after them."""
        ids = {unused_name(x, table): named(cells, dialogue) for x, cells in self.dialogues.items()}
        table = ids | table
        if self.grouping is not None and self.grouping.name not in ids:
            table[unused_name(self.grouping.name, table)] = self.grouping.array[dialogue]
        return pd.DataFrame(table, copy=False)


def named(names: Any, numbers: np.ndarray) -> pd.Categorical:
    """Returns the name for each number, as a categorical, which takes little memory."""
    place, found = pd.factorize(np.asarray(names, object))
    return pd.Categorical.from_codes(place.astype(np.int32)[numbers], found)


def unused_name(name: object, taken: Any) -> str:
    """Returns the name of a user's column, with a prefix if one of our columns has that name."""
    return f"dialogue_{name}" if name in taken else str(name)


def tally(stream: Iterable[PredictedChunk], trained_on: Collection[str], by: str | None) -> Tally:
    """Reads a table's chunks with their predictions.

    Args:
        stream: The chunks.
        trained_on: The model's record of the dialogues that it was trained on.
        by: The column that puts the dialogues in groups, if any.
    """
    first, chunks = first_and_all(stream)
    counter = _Counter(first, trained_on, by)
    for chunk in chunks:
        counter.add(_with_labelled_rows_whole(chunk))
    return counter.finish()


class _Counter:
    """Gathers what a `Tally` needs from each chunk."""

    def __init__(self, first: PredictedChunk, trained_on: Collection[str], by: str | None) -> None:
        self.schema = first.schema
        self.trained_on = trained_on
        kinds = filter(None, map(kind_of, _columns(first, STARTS)))
        self.clock_times = next(kinds, "number") != "number"
        self.dialogues = DialogueIndex(first, by)
        self.roles = [EVERYONE] if self.schema.people else list(self.schema.roles)
        self.extras: dict[tuple[int, str], Group] = {}  # the labels that only annotators used
        self.speakers: dict[tuple[int, int, str], int] = {}  # by dialogue, role and name
        self.spellings: dict[str, str] = {}  # the first way in which each person's name was written
        self.drawn: list[dict] = []
        self.parts: dict[str, list] = defaultdict(list)  # of the tally's fields, chunk by chunk

    def add(self, chunk: PredictedChunk) -> None:
        corpus, predicted = chunk.corpus, chunk.predictions.understanding
        before = sum(map(len, self.parts["utterances"]))
        for number in np.flatnonzero(corpus.draws.astype(bool)).tolist():
            self.drawn += [asdict(x) | {"utterance": before + number} for x in corpus.draws[number]]

        dialogue = self.dialogues.add(chunk)
        truth, labelled = self._labels(corpus)
        uses = self.schema.uses(corpus)
        applies = uses[:, group_numbers(self.schema)]
        self.parts["uses"].append(uses)
        self.parts["labelled"].append(labelled)
        self.parts["truth"].append(sparse.csr_array(truth))
        self.parts["chosen"].append(sparse.csr_array(predicted.chosen & applies))
        self.parts["scores"].append(predicted.scores * applies)

        # Only the dialogues that have labels need to be looked up in the model's record.
        trained = np.isin(dialogue, dialogue[labelled.any(axis=1)])
        if trained.any():
            trained[trained] = recognise(corpus.take(trained), self.trained_on)
        role, speaker = self._speakers(corpus, dialogue)
        words = count_words(corpus.text)
        numbers = {"dialogue": dialogue, "speaker": speaker, "role": role, "words": words}
        utterances = pd.DataFrame(numbers, dtype=np.int32).assign(
            picked=corpus.picked,
            trained=trained & labelled.any(axis=1),
            hash=row_hashes(corpus),
            name=pd.util.hash_array(corpus.name),
            **_times(chunk, words),
        )
        self.parts["utterances"].append(utterances)

    def _speakers(self, corpus: Corpus, dialogue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the numbers of each utterance's role and speaker."""
        if self.schema.people:
            role = np.zeros(len(corpus), np.int64)
            who, typed = distinct(corpus.speaker)
            names = [self.spellings.setdefault(name_key(x), x or UNNAMED) for x in typed]
        else:
            names = [*self.roles, UNNAMED]
            who = role = self.schema.speaker_ids(corpus) % len(names)  # an unnamed speaker is -1
        pairs = dialogue * len(names) + who
        _, first, pair = np.unique(pairs, return_index=True, return_inverse=True)
        name = objects(names)[who[first]]
        keys = objects(zip(dialogue[first].tolist(), role[first].tolist(), name, strict=True))
        return role, numbered(keys, self.speakers)[pair]

    def _labels(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """Returns the annotators' labels, [N, labels], and the cells they filled, [N, groups]."""
        schema = self.schema
        for number, unseen in enumerate(schema.unseen(corpus).values()):
            for label in unseen:
                extra = replace(schema.groups[number], labels=(label,))
                self.extras.setdefault((number, name_key(label)), extra)
        if len(self.extras) > MAX_LABELS:
            examples = listing((group.labels[0] for group in self.extras.values()), 3)
            raise InputError(
                f"The table has too many labels that the model doesn't know: {examples}. "
                "Name the right label column with --labels, or map its labels to the model's with "
                "--label-map."
            )
        wider = replace(schema, groups=(*schema.groups, *self.extras.values()))
        truth, labelled = wider.encode(corpus)
        return truth > 0, labelled[:, : len(schema.groups)]

    def finish(self) -> Tally:
        """Joins the chunks, and brings each dialogue's utterances together."""
        groups = (*self.schema.groups, *self.extras.values())
        group_of = np.array([*group_numbers(self.schema), *(group for group, _ in self.extras)])
        speakers = pd.DataFrame(list(self.speakers), columns=["dialogue", "role", "name"])
        speakers = speakers.sort_values(["dialogue", "role", "name"])
        utterances = pd.concat(self.parts.pop("utterances"), ignore_index=True)
        utterances = utterances.sort_values("dialogue", kind="stable")
        order = utterances.index.to_numpy()
        place = np.argsort(order)  # where each utterance has gone
        utterances["speaker"] = np.argsort(speakers.index)[utterances["speaker"]]
        who = np.column_stack([utterances["speaker"], utterances.pop("name").astype(np.int64)])
        utterances["opens_turn"] = np.append(True, (who[1:] != who[:-1]).any(axis=1))

        scores = np.zeros((len(order), len(group_of)), np.float32)
        for rows in np.split(place, np.cumsum(list(map(len, self.parts["scores"])))[:-1]):
            # Each chunk is freed once it is copied, so that the scores are never held twice.
            scores[rows, : self.schema.n_labels] = self.parts["scores"].pop(0)
        for part in (*self.parts["truth"], *self.parts["chosen"]):
            part.resize(part.shape[0], len(group_of))
        names = [field.name for field in fields(DrawRecord)]
        drawn = pd.DataFrame(self.drawn, columns=["utterance", *names])
        # Where several annotators have copies of one workbook, any copy may have the answer.
        drawn = drawn.sort_values("answered").drop_duplicates(["draw", "utterance"], keep="last")
        drawn.index = place[drawn.pop("utterance").to_numpy(int)]
        return Tally(
            schema=self.schema,
            labels=objects(label for group in groups for label in group.labels),
            group_of=group_of,
            parent=np.full(len(group_of), -1),
            dialogue=utterances.pop("dialogue").to_numpy(),
            uses=np.concatenate(self.parts["uses"])[order],
            labelled=np.concatenate(self.parts["labelled"])[order],
            truth=sparse.vstack(self.parts["truth"], "csr")[order],
            chosen=sparse.vstack(self.parts["chosen"], "csr")[order],
            scores=scores,
            known_labels=self.schema.n_labels,
            roles=[*self.roles, UNNAMED],
            dialogues=self.dialogues.ids(),
            grouping=self.dialogues.grouping(),
            speakers=speakers.reset_index(drop=True),
            utterances=utterances.reset_index(drop=True),
            clock_times=self.clock_times,
            drawn=drawn.sort_index(kind="stable"),
        )


def _with_labelled_rows_whole(chunk: PredictedChunk) -> PredictedChunk:
    """Joins the pieces of each labelled row again, so that its labels count once.

    `predict --split` cuts a row into pieces, and repeats the row's labels on each of them.
    """
    corpus, before = chunk.corpus, chunk.corpus.previous
    repeats = later_pieces(chunk.frame, chunk.layout)[corpus.row] & (before >= 0)
    repeats &= corpus.labelled & (corpus.labelled_in == "")
    if not repeats.any():
        return chunk
    same = np.all([cells == cells[before] for cells in corpus.labels.values()], axis=0)
    if not same[repeats].all():  # an annotator has labelled the pieces themselves
        return chunk
    kept = np.flatnonzero(~repeats)
    text = pd.Series(corpus.text).groupby(np.cumsum(~repeats)).agg(" ".join).to_numpy(object)
    predicted = chunk.predictions.understanding
    whole = Decisions(predicted.scores[kept], predicted.chosen[kept], predicted.confidence[kept])
    predictions = replace(chunk.predictions, understanding=whole)
    return replace(chunk, corpus=replace(corpus.take(kept), text=text), predictions=predictions)


def _times(chunk: PredictedChunk, words: np.ndarray) -> dict[str, np.ndarray]:
    """Returns when each utterance starts and how long it lasts, or NaN where that is unknown.

    They are in the table's own unit or, for clock times, in seconds.
    """
    starts, ends, durations = (_readings(chunk, x) for x in (STARTS, ENDS, ("duration",)))
    unknown = [np.full(len(chunk.frame), np.nan)]
    pairs = [(start, end - start) for start in starts for end in ends]
    pairs = pairs or [((starts or unknown)[0], (durations or unknown)[0])]
    # Of several ways to read the times, the best has the fewest rows that end before they start.
    start, span = (x[chunk.corpus.row] for x in min(pairs, key=lambda x: (x[1] < 0).sum()))
    # The pieces of a row all have the row's times, so they share it out by their words.
    row = whole_rows(chunk.frame, chunk.corpus, chunk.layout)
    weight = np.maximum(words, 1)
    span = np.where(span >= 0, span, np.nan) * weight / np.bincount(row, weight)[row]
    earlier_pieces = pd.Series(span).groupby(row).cumsum() - span
    return {"start": start + np.nan_to_num(earlier_pieces), "time": span.astype(np.float32)}


def _readings(chunk: PredictedChunk, names: tuple[str, ...]) -> list[np.ndarray]:
    """Returns each way to read the times in the first of these columns that has any."""
    return next(filter(None, map(readings, _columns(chunk, names))), [])


def _columns(chunk: PredictedChunk, names: tuple[str, ...]) -> Iterable:
    """Returns the cells of those of these columns that the table has."""
    columns = (read_cells(chunk.frame, name, chunk.layout) for name in names)
    return (cells for cells in columns if cells is not None)
