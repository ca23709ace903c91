"""One pass over a tagged table. It keeps each row's labels and probabilities, and no text.

A speaker is one role in one dialogue or, for a model without roles, one person in it.
"""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.dialogue_ids import id_headers, id_table, numbered
from role_slu.analysis.grouping import Grouping
from role_slu.analysis.labelling import Labelling, group_numbers, sum_by
from role_slu.analysis.review.random_sample import row_hashes
from role_slu.errors import InputError
from role_slu.inference.tables import Tagged
from role_slu.scoring.overlap import recognise
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import MAX_LABELS, Corpus, Group
from role_slu.transcripts.cells import distinct, listing, objects
from role_slu.transcripts.corpus import DrawRecord
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.columns import read_cells
from role_slu.transcripts.parsing.dialogues import later_pieces, whole_rows
from role_slu.transcripts.times import kind_of, readings
from role_slu.transcripts.words import count_words

EVERYONE, UNNAMED = "(everyone)", "(unnamed)"
STARTS = ("start", "start_time", "begin", "begin_time", "onset", "timestamp")
ENDS = ("end", "end_time", "stop", "stop_time", "offset")


@dataclass(frozen=True)
class Tally(Labelling):
    """Each dialogue's utterances are together, and in spoken order."""

    roles: list[str]  # the last is for unnamed speakers
    dialogues: pd.DataFrame  # the id columns
    grouping: pd.Series | None  # each dialogue's cell of the column to compare by
    speakers: pd.DataFrame  # dialogue, role and name; in order of dialogue, then role
    # speaker, role, picked, trained (on), hash, opens_turn, words, start and time
    utterances: pd.DataFrame
    clock_times: bool  # whether `start` was a clock time or a date, and so is in seconds
    drawn: pd.DataFrame  # by utterance, each draw that asked for it: the fields of `DrawRecord`

    @cached_property
    def tags(self) -> sparse.csr_array:
        """Bool [utterances, labels]: the coders' labels, or else the model's."""
        row, label = self.chosen.nonzero()
        own = ~self.coded[row, self.group_of[label]]
        return self.truth + sparse.csr_array((own[own], (row[own], label[own])), self.truth.shape)

    @property
    def is_known(self) -> np.ndarray:
        """Whether each label is one that the model was trained on."""
        groups = (self.schema.groups[number] for number in self.group_of)
        in_group = [x in group.labels for x, group in zip(self.labels, groups, strict=True)]
        return in_group & ~self.is_parent

    @cached_property
    def possible(self) -> np.ndarray:
        """Bool [roles, labels]: whether the role can have the label, or a coder gave it."""
        known = np.count_nonzero(self.is_known)
        found = sum_by(self.utterances["role"].to_numpy(), self.truth, len(self.roles)) > 0
        found[:-1, :known] |= self.schema.possible[: len(self.roles) - 1, :known]
        found[-1] = True
        for label in np.flatnonzero(self.parent >= 0):
            found[:, self.parent[label]] |= found[:, label]
        return found


def tally(stream: Iterable[Tagged], trained_on: Collection[str], by: str | None) -> Tally:
    counter = None
    for tagged in stream:
        if len(tagged.corpus):
            counter = counter or _Counter(tagged, trained_on, by)
            counter.add(_with_coded_rows_whole(tagged))
    if counter is None:
        raise InputError("The table has no utterances. Give one utterance a row.")
    return counter.finish()


class _Counter:
    def __init__(self, first: Tagged, trained_on: Collection[str], by: str | None) -> None:
        self.schema, self.trained_on = first.schema, trained_on
        self.headers = id_headers(first.frame, first.layout)
        starts = (read_cells(first.frame, name, first.layout) for name in STARTS)
        kinds = filter(None, (kind_of(cells) for cells in starts if cells is not None))
        self.clock_times = next(kinds, "number") != "number"
        self.grouping = None if by is None else Grouping(first, by)
        self.roles = [EVERYONE] if self.schema.people else list(self.schema.roles)
        self.extras: dict[tuple[int, str], Group] = {}  # labels that only coders used
        self.dialogues: dict[str, int] = {}
        self.speakers: dict[tuple[int, int, str], int] = {}  # by dialogue, role and name
        self.spellings: dict[str, str] = {}
        self.drawn: list[dict] = []
        self.utterances: list[pd.DataFrame] = []
        self.arrays: dict[str, list] = {
            x: [] for x in ("uses", "coded", "truth", "chosen", "scores")
        }

    def add(self, tagged: Tagged) -> None:
        corpus, said = tagged.corpus, tagged.predictions.understanding
        dialogue = numbered(corpus.key, self.dialogues)
        if self.grouping:
            self.grouping.add(tagged, dialogue)
        truth, coded = self._answers(corpus)
        uses = self.schema.uses(corpus)
        used = uses[:, group_numbers(self.schema)]
        chosen, scores = sparse.csr_array(said.chosen & used), said.scores * used
        found = uses, coded, sparse.csr_array(truth), chosen, scores
        for chunks, array in zip(self.arrays.values(), found, strict=True):
            chunks.append(array)

        before = sum(map(len, self.utterances))
        for number in np.flatnonzero(corpus.draws.astype(bool)).tolist():
            self.drawn += [asdict(x) | {"utterance": before + number} for x in corpus.draws[number]]
        trained = np.isin(dialogue, dialogue[coded.any(axis=1)])
        if trained.any():
            trained[trained] = recognise(corpus.take(trained), self.trained_on)
        role, speaker = self._speakers(corpus, dialogue)
        words = count_words(corpus.text)
        numbers = {"dialogue": dialogue, "speaker": speaker, "role": role, "words": words}
        self.utterances.append(
            pd.DataFrame(numbers, dtype=np.int32).assign(
                picked=corpus.picked,
                trained=trained & coded.any(axis=1),
                hash=row_hashes(corpus),
                name=pd.util.hash_array(corpus.name),
                **_times(tagged, words),
            )
        )

    def _speakers(self, corpus: Corpus, dialogue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each utterance's role and speaker."""
        if self.schema.people:
            role = np.zeros(len(corpus), np.int64)
            code, typed = distinct(corpus.speaker)
            names = [self.spellings.setdefault(name_key(x), x or UNNAMED) for x in typed]
        else:
            names = [*self.roles, UNNAMED]
            code = role = self.schema.speaker_ids(corpus) % len(names)
        _, first, local = np.unique(
            dialogue * len(names) + code, return_index=True, return_inverse=True
        )
        name = objects(names)[code[first]]
        keys = objects(zip(dialogue[first].tolist(), role[first].tolist(), name, strict=True))
        return role, numbered(keys, self.speakers)[local]

    def _answers(self, corpus: Corpus) -> tuple[np.ndarray, np.ndarray]:
        """The coders' labels, bool [N, labels], and which cells they coded, bool [N, groups]."""
        schema = self.schema
        for number, unseen in enumerate(schema.unseen(corpus).values()):
            for label in unseen:
                extra = replace(schema.groups[number], labels=(label,))
                self.extras.setdefault((number, name_key(label)), extra)
        if len(self.extras) > MAX_LABELS:
            examples = listing((group.labels[0] for group in self.extras.values()), 3)
            raise InputError(
                f"The table has too many labels that the model doesn't know: {examples}. "
                "Name the label column with --labels, or map its labels with --label-map."
            )
        wider = replace(schema, groups=(*schema.groups, *self.extras.values()))
        truth, known = wider.encode(corpus)
        return truth > 0, known[:, : len(schema.groups)]

    def finish(self) -> Tally:
        groups = (*self.schema.groups, *self.extras.values())
        group_of = np.array([*group_numbers(self.schema), *(group for group, _ in self.extras)])
        speakers = pd.DataFrame(list(self.speakers), columns=["dialogue", "role", "name"])
        speakers = speakers.sort_values(["dialogue", "role", "name"])
        utterances = pd.concat(self.utterances, ignore_index=True)
        self.utterances.clear()
        utterances = utterances.sort_values("dialogue", kind="stable")
        order = utterances.index.to_numpy()
        place = np.argsort(order)
        utterances["speaker"] = np.argsort(speakers.index)[utterances["speaker"]]
        who = np.column_stack([utterances["speaker"], utterances.pop("name").astype(np.int64)])
        utterances["opens_turn"] = np.append(True, (who[1:] != who[:-1]).any(axis=1))

        scores, start = np.zeros((len(order), len(group_of)), np.float32), 0
        while self.arrays["scores"]:  # a chunk at a time, so that they are never held twice
            chunk = self.arrays["scores"].pop(0)
            scores[place[start : start + len(chunk)], : chunk.shape[1]] = chunk
            start += len(chunk)
        for chunk in (*self.arrays["truth"], *self.arrays["chosen"]):
            chunk.resize(chunk.shape[0], len(group_of))
        dialogues = id_table(self.dialogues, self.headers)
        if dialogues.empty:
            dialogues = pd.DataFrame({next(iter(self.headers), "dialogue"): ["(no id)"]})
        names = [field.name for field in fields(DrawRecord)]
        drawn = pd.DataFrame(self.drawn, columns=["utterance", *names])
        # Of several coders' copies of a draw, any may have the answer.
        drawn = drawn.sort_values("answered").drop_duplicates(["draw", "utterance"], keep="last")
        drawn.index = place[drawn.pop("utterance").to_numpy(int)]
        return Tally(
            schema=self.schema,
            labels=objects(label for group in groups for label in group.labels),
            group_of=group_of,
            parent=np.full(len(group_of), -1),
            dialogue=utterances.pop("dialogue").to_numpy(),
            uses=np.concatenate(self.arrays["uses"])[order],
            coded=np.concatenate(self.arrays["coded"])[order],
            truth=sparse.vstack(self.arrays["truth"], "csr")[order],
            chosen=sparse.vstack(self.arrays["chosen"], "csr")[order],
            scores=scores,
            roles=[*self.roles, UNNAMED],
            dialogues=dialogues,
            grouping=self.grouping and self.grouping.finish(len(dialogues)),
            speakers=speakers.reset_index(drop=True),
            utterances=utterances.reset_index(drop=True),
            clock_times=self.clock_times,
            drawn=drawn.sort_index(kind="stable"),
        )


def _with_coded_rows_whole(tagged: Tagged) -> Tagged:
    """`predict --split` repeats a row's labels on its pieces. Joined again, they count once."""
    corpus, before = tagged.corpus, tagged.corpus.previous
    repeats = later_pieces(tagged.frame, tagged.layout)[corpus.row] & (before >= 0)
    if not (repeats := repeats & corpus.labelled & (corpus.coded_in == "")).any():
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


def _times(tagged: Tagged, words: np.ndarray) -> dict[str, np.ndarray]:
    """`start` and `time`, in the table's unit or, for clock times, in seconds. NaN if unknown."""
    starts, ends, durations = (_readings(tagged, x) for x in (STARTS, ENDS, ("duration",)))
    unknown = [np.full(len(tagged.frame), np.nan)]
    pairs = [(start, end - start) for start in starts for end in ends]
    pairs = pairs or [((starts or unknown)[0], (durations or unknown)[0])]
    start, span = (x[tagged.corpus.row] for x in min(pairs, key=lambda x: (x[1] < 0).sum()))
    # The pieces of a row repeat its times, so they share them by their words.
    row, weight = whole_rows(tagged.frame, tagged.corpus, tagged.layout), np.maximum(words, 1)
    span = np.where(span >= 0, span, np.nan) * weight / np.bincount(row, weight)[row]
    earlier_pieces = pd.Series(span).groupby(row).cumsum() - span
    return {"start": start + np.nan_to_num(earlier_pieces), "time": span.astype(np.float32)}


def _readings(tagged: Tagged, names: tuple[str, ...]) -> list[np.ndarray]:
    """The readings of the first of these columns that has any."""
    columns = (read_cells(tagged.frame, name, tagged.layout) for name in names)
    return next(filter(None, (readings(cells) for cells in columns if cells is not None)), [])
