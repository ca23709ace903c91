"""The true labels of a corpus, and which of them each task is scored on."""

from copy import copy

import numpy as np
from scipy import sparse

from role_slu.errors import InputError
from role_slu.scoring.metrics import count, f1_of
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.codebook import Parents

TASKS = ("understanding", "next_action")
HIT, FALSE_ALARM, MISS = range(3)  # their places in a triple of counts


def row_roles(corpus: Corpus, schema: Schema) -> np.ndarray:
    """Returns each row's index in `schema.roles`, or -1 if its speaker has no name.

    Where speakers are people, the index is 0 if the same person spoke just before, and otherwise 1.
    """
    speakers = np.asarray(schema.speaker_ids(corpus))
    if not schema.people:
        return speakers
    return np.where((corpus.previous >= 0) & (speakers == speakers[corpus.previous]), 0, 1)


def possible_labels(schema: Schema, roles: np.ndarray) -> np.ndarray:
    """Returns which labels each row's role can have. An unnamed speaker (-1) can have any."""
    return np.vstack([schema.possible, np.ones(schema.n_labels, bool)])[roles]


def task_rows(corpus: Corpus, task: str) -> np.ndarray:
    """Returns which rows a task applies to: those with text, or those that follow another row."""
    return corpus.has_text if task == "understanding" else corpus.previous >= 0


def check_name(what: str, name: str, choices: tuple[str, ...]) -> int:
    """Returns the index of `name` among the `choices`, and raises InputError if it isn't one."""
    if name not in choices:
        raise InputError(f"There is no {what} {name!r}. Choose from: {', '.join(choices)}.")
    return choices.index(name)


class AnswerKey:
    """The true labels of a corpus, as a matrix. Build it once to score many predictions.

    The columns are the model's labels, followed by those that training never saw. The model can't
    predict the latter, so they count as misses. A cell is one row's labels in one label group.

    Args:
        corpus: The labelled dialogues, from `role_slu.transcripts.parse`.
        schema: The model's roles and labels.
        with_picked: Whether to score the rows that `review` picked because a model was unsure of
            them. They are harder than the rest, so by default they are scored only if no other row
            is labelled.

    Attributes:
        truth: Whether each label is true of each utterance, bool [utterances, labels].
        labels: The name of each column of `truth`.
        groups: The names of the label groups.
        group_of: For each column, the index of its label group.
        known: Whether each cell is labelled, bool [utterances, groups].
        unseen: For each label group that has labels that training never saw, their counts.

    Examples:
        >>> from role_slu.transcripts import Layout, Schema, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> key = AnswerKey(corpus, Schema.learn(corpus, Layout()))
        >>> key.f1(key.truth, role="guide")
        1.0
    """

    def __init__(self, corpus: Corpus, schema: Schema, with_picked: bool = False) -> None:
        self.corpus = corpus
        self.schema = schema
        self.groups = tuple(group.name for group in schema.groups)
        self.role = row_roles(corpus, schema)
        self.dialogue = np.unique(corpus.dialogue, return_inverse=True)[1]
        targets, self.known = schema.encode(corpus)

        labelled = self.known.any(axis=1)
        typical = labelled & ~corpus.picked
        self.with_picked = with_picked or not typical.any()
        scored = labelled if self.with_picked else typical
        self._rows = {task: scored & task_rows(corpus, task) for task in TASKS}
        self._rows["next_action"] &= self.role >= 0  # the next action is predicted for a role

        names = [(g, label) for g, group in enumerate(schema.groups) for label in group.labels]
        columns = [targets.astype(bool)]
        self.unseen = {}
        for g, (group, unseen) in enumerate(schema.unseen(corpus).items()):
            if unseen:
                names += [(g, label) for label in unseen]
                columns.append(_has_labels(corpus.labels[group], list(unseen)))
                self.unseen[group] = dict(zip(unseen, columns[-1].sum(0).tolist(), strict=True))
        self.labels = np.array([label for _, label in names], object)
        self.group_of = np.array([g for g, _ in names], int)
        self.truth = np.hstack(columns)
        self._children: list[list[int]] = []  # after `rolled_up`, the columns under each parent

    def rolled_up(self, parents: Parents) -> "AnswerKey":
        """Returns a key that counts each label, true or predicted, as its parent in the codebook.

        A label that training never saw counts under its parent too, which the model may know.
        """
        kept = [self.groups.index(name) for name in parents.groups]
        broad = parents.schema.groups
        children: dict[tuple[int, str], list[int]] = {
            (g, parent): [] for g, group in enumerate(broad) for parent in group.labels
        }
        for g, fine in enumerate(kept):
            columns = np.flatnonzero(self.group_of == fine)
            own = parents.of(self.groups[fine], self.labels[columns])
            for column, parent in zip(columns.tolist(), own, strict=True):
                children.setdefault((g, parent), []).append(column)
        key = copy(self)
        key.schema = parents.schema
        key.groups = tuple(group.name for group in broad)
        key.known = self.known[:, kept]
        key.labels = np.array([parent for _, parent in children], object)
        key.group_of = np.array([g for g, _ in children], int)
        key._children = list(children.values())
        key.truth = key._in_columns(self.truth)
        return key

    def cells(self, task: str, role: str | None = None, group: str | None = None) -> np.ndarray:
        """Returns which cells a task scores, bool [utterances, groups].

        With a `role` or a label `group`, only the cells of that role or group are scored.
        """
        check_name("task", task, TASKS)
        cells = self.known & self._rows[task][:, None]
        if role is not None:
            cells[self.role != check_name("role", role, tuple(self.schema.roles))] = False
        if group is not None:
            cells &= np.arange(len(self.groups)) == check_name("label group", group, self.groups)
        return cells

    def compare(self, chosen: np.ndarray, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the true and the predicted labels of the scored rows, False outside `cells`."""
        rows = cells.any(axis=1)
        counted = cells[rows][:, self.group_of]
        return self.truth[rows] & counted, self._in_columns(chosen[rows]) & counted

    def right(self, chosen: np.ndarray) -> np.ndarray:
        """Returns whether each cell's predicted labels are exactly the true ones."""
        same = self.truth == self._in_columns(chosen)
        return np.column_stack(
            [same[:, self.group_of == g].all(axis=1) for g in range(len(self.groups))]
        )

    def dialogue_counts(self, chosen: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Counts the hits, false alarms and misses in `cells`, as [dialogues, 3]."""
        over_labels = np.tile(np.eye(3), (len(self.labels), 1))
        return (self.label_counts(chosen, cells) @ over_labels).astype(int)

    def label_counts(self, chosen: np.ndarray, cells: np.ndarray) -> sparse.csr_matrix:
        """Counts each label's hits, false alarms and misses, as [dialogues, 3 * labels]."""
        truth, said = self.compare(chosen, cells)
        rows, columns = np.nonzero(truth | said)
        outcome = np.select([~truth[rows, columns], ~said[rows, columns]], [FALSE_ALARM, MISS], HIT)
        places = self.dialogue[cells.any(axis=1)][rows], 3 * columns + outcome
        shape = self.dialogue.max(initial=-1) + 1, 3 * len(self.labels)
        return sparse.csr_matrix((np.ones(len(rows)), places), shape)

    def f1(self, chosen: np.ndarray, task: str = "understanding", role: str | None = None) -> float:
        """Returns the pooled F1 of some predictions, from 0 to 1.

        Args:
            chosen: Whether each of the model's labels is predicted, bool [utterances, labels].
            task: "understanding" or "next_action".
            role: The role whose rows to score. By default, all rows are scored.

        Raises:
            InputError: If there is no such task or role.
        """
        return float(f1_of(count(*self.compare(chosen, self.cells(task, role)))))

    def _in_columns(self, chosen: np.ndarray) -> np.ndarray:
        """Converts a matrix of the model's labels to the columns of this key."""
        width = np.shape(chosen)[1]
        if not self._children:
            return np.pad(np.asarray(chosen, bool), ((0, 0), (0, len(self.labels) - width)))
        known = ([column for column in columns if column < width] for columns in self._children)
        return np.column_stack([chosen[:, columns].any(axis=1) for columns in known])


def _has_labels(cells: np.ndarray, labels: list[str]) -> np.ndarray:
    """Returns whether each cell holds each of the labels, bool [cells, labels]."""
    column_of = {label: column for column, label in enumerate(labels)}
    found = np.zeros((len(cells), len(labels)), bool)
    for row, cell in zip(found, cells, strict=True):
        row[[column_of[label] for label in cell or () if label in column_of]] = True
    return found


def dialogue_counts(
    corpus: Corpus, schema: Schema, chosen: np.ndarray, task: str, role: str | None = None
) -> np.ndarray:
    """Counts each dialogue's hits, false alarms and misses, which `paired_interval` compares.

    Args:
        corpus: The labelled dialogues.
        schema: The model's roles and labels.
        chosen: Whether each label is predicted, bool [utterances, labels].
        task: "understanding" or "next_action".
        role: The role whose rows to count. By default, all rows are counted.

    Returns:
        An array [dialogues, 3], in the order of the dialogues' numbers.

    Raises:
        InputError: If there is no such task or role.

    Examples:
        >>> from role_slu.transcripts import Layout, Schema, parse
        >>> corpus = parse(table, Layout(), need_labels=True)
        >>> schema = Schema.learn(corpus, Layout())
        >>> chosen = AnswerKey(corpus, schema).truth
        >>> dialogue_counts(corpus, schema, chosen, "understanding").shape
        (20, 3)
    """
    key = AnswerKey(corpus, schema)
    return key.dialogue_counts(chosen, key.cells(task, role))
