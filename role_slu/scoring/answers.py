"""The right answers of a corpus, and which of them each task is scored on."""

from copy import copy

import numpy as np
from scipy import sparse

from role_slu.errors import InputError
from role_slu.scoring.metrics import count, f1_of
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.codebook import Parents

TASKS = ("understanding", "next_action")


def row_roles(corpus: Corpus, schema: Schema) -> np.ndarray:
    """Each row's index in `schema.roles`.

    Where speakers are people, that is 0 if the same person spoke just before, and 1 otherwise.
    """
    speakers = np.asarray(schema.speaker_ids(corpus))
    if not schema.people:
        return speakers
    return np.where((corpus.previous >= 0) & (speakers == speakers[corpus.previous]), 0, 1)


def task_rows(corpus: Corpus, task: str) -> np.ndarray:
    """Understanding needs words to read; a next action needs an utterance before it."""
    check_name("task", task, TASKS)
    return corpus.has_text if task == "understanding" else corpus.previous >= 0


def check_name(what: str, name: str, choices: tuple[str, ...]) -> int:
    """The place of `name` among the `choices`."""
    if name not in choices:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")
    return choices.index(name)


class AnswerKey:
    """A corpus's true labels as a matrix. Build it once to score many predictions.

    Its columns are the schema's labels, then those that training never saw. The model never gives
    the latter, so they count as misses.

    Rows that `review` picked as unsure are harder than the rest, so they are scored only
    `with_picked`, or if no other row is labelled.
    """

    def __init__(self, corpus: Corpus, schema: Schema, with_picked: bool = False) -> None:
        self.corpus, self.schema = corpus, schema
        self.groups = tuple(group.name for group in schema.groups)
        self.role = row_roles(corpus, schema)
        self.dialogue = np.unique(corpus.dialogue, return_inverse=True)[1]
        targets, self.known = schema.encode(corpus)
        labelled = self.known.any(axis=1)
        self.with_picked = with_picked or not (labelled & ~corpus.picked).any()
        scored = labelled & (self.with_picked | ~corpus.picked)
        self._rows = {task: scored & task_rows(corpus, task) for task in TASKS}
        self._rows["next_action"] &= self.role >= 0  # a forecast is made for a role

        names = [(g, label) for g, group in enumerate(schema.groups) for label in group.labels]
        columns = [targets.astype(bool)]
        for g, unseen in enumerate(schema.unseen(corpus).values()):
            column_of = {label: c for c, label in enumerate(unseen)}
            columns.append(np.zeros((len(corpus), len(unseen)), bool))
            names += [(g, label) for label in unseen]
            for row, cell in enumerate(corpus.labels[self.groups[g]] if unseen else ()):
                columns[-1][row, [column_of[x] for x in cell or () if x in column_of]] = True
        self.labels = np.array([label for _, label in names], object)
        self.group_of = np.array([g for g, _ in names], int)
        self.truth = np.hstack(columns)
        self._members: list[list[int]] = []  # in the broad tier, each parent's fine labels

    def rolled_up(self, parents: Parents) -> "AnswerKey":
        """The same rows' answers in the codebook's broad tier.

        A label that training never saw counts under its parent, which the model may well know.
        """
        kept = [self.groups.index(name) for name in parents.groups]
        broad = parents.schema.groups
        members: dict[tuple[int, str], list[int]] = {
            (g, parent): [] for g, group in enumerate(broad) for parent in group.labels
        }
        for g, fine in enumerate(kept):
            columns = np.flatnonzero(self.group_of == fine)
            own = parents.of(self.groups[fine], self.labels[columns])
            for column, parent in zip(columns.tolist(), own, strict=True):
                members.setdefault((g, parent), []).append(column)
        key = copy(self)
        key.schema, key.groups = parents.schema, tuple(group.name for group in broad)
        key.known = self.known[:, kept]
        key.labels = np.array([parent for _, parent in members], object)
        key.group_of = np.array([g for g, _ in members], int)
        key._members = list(members.values())
        key.truth = key.from_fine_labels(self.truth)
        return key

    def from_fine_labels(self, chosen: np.ndarray) -> np.ndarray:
        """For a key that is `rolled_up`: the parents of the chosen labels."""
        width = chosen.shape[1]
        within = ([column for column in columns if column < width] for columns in self._members)
        return np.column_stack([chosen[:, columns].any(axis=1) for columns in within])

    def cells(self, task: str, role: str | None = None, group: str | None = None) -> np.ndarray:
        """The cells [N, G] that count in a task, optionally for one role or label group."""
        check_name("task", task, TASKS)
        cells = self.known & self._rows[task][:, None]
        if role is not None:
            cells[self.role != check_name("role", role, tuple(self.schema.roles))] = False
        if group is not None:
            cells &= np.arange(len(self.groups)) == check_name("label group", group, self.groups)
        return cells

    def compare(self, chosen: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Truth and choice for the rows that have a cell in `cells`, False outside those cells."""
        rows = cells.any(axis=1)
        counted = cells[rows][:, self.group_of]
        return self.truth[rows] & counted, self._widen(chosen[rows]) & counted

    def right(self, chosen: np.ndarray) -> np.ndarray:
        """Whether each cell [N, G] holds exactly the true labels."""
        same = self.truth == self._widen(chosen)
        return np.column_stack(
            [same[:, self.group_of == g].all(axis=1) for g in range(len(self.groups))]
        )

    def dialogue_counts(self, chosen: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Hits, false alarms and misses: [dialogues, 3]."""
        over_labels = np.tile(np.eye(3), (len(self.labels), 1))
        return (self.label_counts(chosen, cells) @ over_labels).astype(int)

    def label_counts(self, chosen: np.ndarray, cells: np.ndarray) -> sparse.csr_matrix:
        """Each label's hits, false alarms and misses, side by side: [dialogues, 3C]."""
        truth, said = self.compare(chosen, cells)
        rows, columns = np.nonzero(truth | said)
        outcome = ~truth[rows, columns] + 2 * ~said[rows, columns]
        places = self.dialogue[cells.any(axis=1)][rows], 3 * columns + outcome
        shape = self.dialogue.max(initial=-1) + 1, 3 * len(self.labels)
        return sparse.csr_matrix((np.ones(len(rows)), places), shape)

    def f1(self, chosen: np.ndarray, task: str = "understanding", role: str | None = None) -> float:
        """Pooled F1 of `chosen` [N, C]."""
        return float(f1_of(count(*self.compare(chosen, self.cells(task, role)))))

    def _widen(self, chosen: np.ndarray) -> np.ndarray:
        unseen = len(self.labels) - np.shape(chosen)[1]
        return np.pad(np.asarray(chosen, bool), ((0, 0), (0, unseen)))


def dialogue_counts(
    corpus: Corpus, schema: Schema, chosen: np.ndarray, task: str, role: str | None = None
) -> np.ndarray:
    """Hits, false alarms and misses [dialogues, 3], in the order of the dialogues' numbers."""
    key = AnswerKey(corpus, schema)
    return key.dialogue_counts(chosen, key.cells(task, role))
