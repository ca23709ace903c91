"""One pass over a tagged table. It keeps sums for each speaker, a few numbers a row, and no text.

A speaker is one role in one dialogue or, for a model without roles, one person in it.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from role_slu.analysis.coded import without_blank_dialogues
from role_slu.analysis.dialogue_names import id_headers, id_table, require_no_stray_runs
from role_slu.analysis.grouping import Grouping
from role_slu.analysis.record import group_numbers, sum_by
from role_slu.analysis.sums import Outlook
from role_slu.analysis.talk import durations, word_counts
from role_slu.errors import InputError
from role_slu.inference.tagged import Tagged
from role_slu.scoring.overlap import recognise
from role_slu.transcripts import MAX_LABELS, Corpus, Group, Schema
from role_slu.transcripts.names import name_key
from role_slu.transcripts.parsing.cells import distinct, listing, objects

EVERYONE, UNNAMED = "(everyone)", "(unnamed)"


@dataclass(frozen=True)
class Tally:
    schema: Schema
    labels: np.ndarray  # the model's, and then those that only coders used
    group_of: np.ndarray  # each label's group
    roles: list[str]  # the last is for unnamed speakers
    dialogues: pd.DataFrame  # the id columns
    trained: np.ndarray  # bool a dialogue: it is coded, and the model was trained on it
    grouping: pd.Series | None  # each dialogue's cell of the column to compare by
    speakers: pd.DataFrame  # dialogue, role and name; in order of dialogue, then role
    # [speakers, groups]: rows, open, picked, judged (coded and not picked), exact (of those)
    by_group: dict[str, np.ndarray]
    # [speakers, labels]: coded; of the open rows: tagged, mass, doubt; of the judged rows: true,
    # said, both, residual, judged_doubt
    by_label: dict[str, np.ndarray]
    outlook: Outlook
    utterances: pd.DataFrame  # dialogue, speaker, opens_turn, words, time; a dialogue at a time
    tags: sparse.csr_array  # [utterances, labels]: the coders', or else the model's
    blank_dialogues: int  # taken as uncoded, although an empty cell would mean "no label"


def tally(stream: Iterable[Tagged], trained_on: Collection[str], by: str | None) -> Tally:
    counter = None
    for tagged in stream:
        if len(tagged.corpus):
            counter = counter or _Counter(tagged, trained_on, by)
            counter.add(tagged)
    if counter is None:
        raise InputError("The table has no utterances. Give one utterance a row.")
    return counter.finish()


class _Totals:
    """Named sums, to which any chunk may add rows and columns."""

    def __init__(self) -> None:
        self.arrays: dict[str, np.ndarray] = {}

    def add(self, owner: np.ndarray, **values: np.ndarray) -> None:
        owners, local = np.unique(owner, return_inverse=True)
        for name, value in values.items():
            array = self.arrays.get(name, np.zeros((0, 0), np.float32))
            rows = len(array) if owners.max(initial=-1) < len(array) else owners[-1] * 5 // 4 + 1
            array = self.arrays[name] = _sized(array, rows, value.shape[1])
            array[owners] += sum_by(local, value.astype(np.float32, copy=False), len(owners))

    def taken(self, order: np.ndarray, columns: int) -> dict[str, np.ndarray]:
        """Empties itself, an array at a time."""
        return {x: _sized(self.arrays.pop(x), len(order), columns)[order] for x in [*self.arrays]}


class _Counter:
    def __init__(self, first: Tagged, trained_on: Collection[str], by: str | None) -> None:
        self.schema, self.headers, self.trained_on = first.schema, id_headers(first), trained_on
        self.grouping = None if by is None else Grouping(first, by)
        self.roles = [EVERYONE] if self.schema.people else list(self.schema.roles)
        self.extras: dict[tuple[int, str], Group] = {}  # labels that only coders used
        self.dialogues: dict[str, int] = {}
        self.speakers: dict[tuple[int, int, str], int] = {}  # by dialogue, role and name
        self.spellings: dict[str, str] = {}
        self.trained: set[int] = set()
        self.blank: set[int] = set()
        self.by_group, self.by_label, self.outlook = _Totals(), _Totals(), _Totals()
        self.utterances: list[pd.DataFrame] = []
        self.tags: list[sparse.csr_array] = []

    def add(self, tagged: Tagged) -> None:
        corpus, schema = tagged.corpus, self.schema
        dialogue = _numbered(corpus.key, self.dialogues)
        role, speaker = self._speakers(corpus, dialogue)
        if self.grouping:
            self.grouping.add(tagged, dialogue)
        truth, known = self._answers(tagged, dialogue)
        if (coded := known.any(axis=1)).any():
            read = np.flatnonzero(np.isin(dialogue, dialogue[coded]))
            self.trained.update(dialogue[read[recognise(corpus.take(read), self.trained_on)]])

        group_of, said = self._group_of(), tagged.predictions.understanding
        scores, chosen = (_sized(x, *truth.shape) for x in (said.scores, said.chosen))
        uses, doubt = schema.uses(corpus), scores * (1 - scores)
        open_, picked = uses & ~known, known & corpus.picked[:, None]
        self.by_group.add(speaker, rows=uses, open=open_, picked=picked)
        untold = open_[:, group_of]
        self.by_label.add(
            speaker, tagged=chosen & untold, mass=scores * untold, doubt=doubt * untold
        )
        self._add_coded(*(x[coded] for x in (speaker, truth, known & ~picked, scores, chosen)))
        unseen = (open_ | picked)[:, group_of]
        views = {"mass": scores, "doubt": doubt, "sharpening": self._sharpening(scores)}
        self.outlook.add(role, rows=unseen, **{name: x * unseen for name, x in views.items()})

        self.tags.append(sparse.csr_array(truth | (chosen & untold)))
        name = pd.util.hash_array(corpus.name)
        self.utterances.append(
            pd.DataFrame({"dialogue": dialogue, "speaker": speaker, "name": name}).assign(
                words=(words := word_counts(corpus.text)), time=durations(tagged, words)
            )
        )

    def _add_coded(
        self,
        speaker: np.ndarray,
        truth: np.ndarray,
        judged: np.ndarray,
        scores: np.ndarray,
        chosen: np.ndarray,
    ) -> None:
        group_of = self._group_of()
        cells = judged[:, group_of]
        true, said, scores = truth & cells, chosen & cells, scores * cells
        self.by_label.add(speaker, coded=truth, true=true, said=said, both=true & said)
        self.by_label.add(speaker, residual=true - scores, judged_doubt=scores * (1 - scores))
        wrong = sum_by(group_of, (true != said).T).T > 0
        self.by_group.add(speaker, judged=judged, exact=judged & ~wrong)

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
        return role, _numbered(keys, self.speakers)[local]

    def _answers(self, tagged: Tagged, dialogue: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coders' labels, bool [N, labels], and which cells they coded, bool [N, groups]."""
        corpus, schema = tagged.corpus, self.schema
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
        truth, known = replace(schema, groups=(*schema.groups, *self.extras.values())).encode(
            corpus
        )
        known = known[:, : len(schema.groups)]
        coded = without_blank_dialogues(tagged, truth, known)
        self.blank.update(dialogue[(known != coded).any(axis=1)].tolist())
        return truth > 0, coded

    def _group_of(self) -> np.ndarray:
        return np.array([*group_numbers(self.schema), *(group for group, _ in self.extras)])

    def _sharpening(self, scores: np.ndarray) -> np.ndarray:
        """The derivative of each probability by the scale of the logits."""
        own = xlogy(scores, scores)
        slope = (1 - scores) * own - scores * xlogy(1 - scores, 1 - scores)
        for group, span in zip(self.schema.groups, self.schema.slices, strict=True):
            if group.kind == "one" and not group.optional:
                slope[:, span] = own[:, span] - scores[:, span] * own[:, span].sum(1, keepdims=True)
        return slope

    def finish(self) -> Tally:
        groups, group_of = self.schema.groups, self._group_of()
        roles, size = [*self.roles, UNNAMED], len(group_of)
        speakers = pd.DataFrame(list(self.speakers), columns=["dialogue", "role", "name"])
        speakers = speakers.sort_values(["dialogue", "role", "name"])
        order = speakers.index.to_numpy()
        utterances = pd.concat(self.utterances, ignore_index=True)
        self.utterances.clear()
        utterances = utterances.sort_values("dialogue", kind="stable")
        tags = sparse.vstack([_widened(x, size) for x in self.tags], "csr")[utterances.index]
        utterances["speaker"] = np.argsort(order)[utterances["speaker"]]
        who = np.column_stack([utterances["speaker"], utterances.pop("name").astype(np.int64)])
        utterances["opens_turn"] = np.append(True, (who[1:] != who[:-1]).any(axis=1))
        require_no_stray_runs(self.dialogues)
        dialogues = id_table(self.dialogues, self.headers)
        if dialogues.empty:
            dialogues = pd.DataFrame({next(iter(self.headers), "dialogue"): ["(no id)"]})
        outlook = self.outlook.taken(np.arange(len(roles)), size)
        return Tally(
            schema=self.schema,
            labels=objects(x for group in (*groups, *self.extras.values()) for x in group.labels),
            group_of=group_of,
            roles=roles,
            dialogues=dialogues,
            trained=np.isin(np.arange(len(dialogues)), list(self.trained)),
            grouping=self.grouping and self.grouping.finish(len(dialogues)),
            speakers=speakers.reset_index(drop=True),
            by_group=self.by_group.taken(order, len(groups)),
            by_label=self.by_label.taken(order, size),
            outlook=Outlook(**{name: x.astype(float) for name, x in outlook.items()}),
            utterances=utterances.reset_index(drop=True),
            tags=tags,
            blank_dialogues=len(self.blank),
        )


def _numbered(keys: np.ndarray, numbers: dict) -> np.ndarray:
    """Each key's number. A new key is added to `numbers`, with the next."""
    codes, found = distinct(keys)
    return np.array([numbers.setdefault(key, len(numbers)) for key in found], np.int64)[codes]


def _sized(array: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Cut, or padded with noughts."""
    if array.shape == (rows, columns):
        return array
    result = np.zeros((rows, columns), array.dtype)
    result[: len(array), : array.shape[1]] = array[:rows]
    return result


def _widened(tags: sparse.csr_array, columns: int) -> sparse.csr_array:
    return sparse.csr_array((tags.data, tags.indices, tags.indptr), (tags.shape[0], columns))
