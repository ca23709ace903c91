"""The annotators' labels beside a model's predictions, as arrays."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.transcripts import Schema
from role_slu.transcripts.cells import objects
from role_slu.transcripts.codebook import Codebook, Parents


@dataclass(frozen=True)
class Labelling:
    """The true and the predicted labels of N utterances, with L labels in G label groups.

    A label group is one label column of the table. A cell holds one utterance's labels in one
    label group.
    """

    schema: Schema
    labels: np.ndarray  # [L]: the model's, then those that only annotators used, then any parents
    group_of: np.ndarray  # [L]: the label group of each label
    parent: np.ndarray  # [L]: the number of each label's parent, or -1
    dialogue: np.ndarray  # [N], numbered from 0
    uses: np.ndarray  # bool [N, G]: whether the speaker's role has this cell
    labelled: np.ndarray  # bool [N, G]: whether an annotator has filled it in
    truth: sparse.csr_array  # bool [N, L]: the annotators' labels
    chosen: sparse.csr_array  # bool [N, L]: the predicted labels
    scores: np.ndarray  # [N, L]: the model's probabilities

    def columns_of(self, group: int) -> np.ndarray:
        """Returns the numbers of a label group's labels."""
        return np.flatnonzero(self.group_of == group)

    @property
    def group_names(self) -> list[str]:
        """The name of each label's group."""
        return [self.schema.groups[number].name for number in self.group_of]

    @property
    def is_parent(self) -> np.ndarray:
        """Whether each label is the parent of others."""
        return np.isin(np.arange(len(self.labels)), self.parent)

    @property
    def parent_groups(self) -> list[str]:
        """The names of the label groups that `with_parents` added."""
        return [self.schema.groups[x].name for x in np.unique(self.group_of[self.is_parent])]

    def with_parents(self, codebook: Codebook) -> Self:
        """Adds a label group `X_parent` for each label group X whose labels have parents.

        An utterance has a parent if it has any label under it. The parent's probability is the sum
        of those labels' probabilities.
        """
        parents = Parents(codebook, self.schema)
        if not parents.groups:
            return self
        groups = self.schema.groups
        sources = [number for number, group in enumerate(groups) if group.name in parents.groups]
        labels, group_of, parent = list(self.labels), list(self.group_of), self.parent.copy()
        for number, source in enumerate(sources, len(groups)):
            columns = self.columns_of(source)
            parent_names = objects(parents.of(groups[source].name, self.labels[columns]))
            own_parent, names = pd.factorize(parent_names)
            parent[columns] = len(labels) + own_parent
            labels += list(names)
            group_of += [number] * len(names)
        members = parent[:, None] == np.arange(len(parent), len(labels))  # [labels, parents]
        return replace(
            self,
            schema=replace(self.schema, groups=(*groups, *parents.groups.values())),
            labels=objects(labels),
            group_of=np.array(group_of),
            parent=np.append(parent, np.full(members.shape[1], -1)),
            uses=np.hstack([self.uses, self.uses[:, sources]]),
            labelled=np.hstack([self.labelled, self.labelled[:, sources]]),
            truth=sparse.hstack([self.truth, self.truth @ sparse.csr_array(members)], "csr"),
            chosen=sparse.hstack([self.chosen, self.chosen @ sparse.csr_array(members)], "csr"),
            scores=np.hstack([self.scores, np.minimum(self.scores @ members, 1)]),
        )


def group_numbers(schema: Schema) -> np.ndarray:
    """Returns the number of the label group of each of the model's labels."""
    return np.repeat(np.arange(len(schema.groups)), [len(x.labels) for x in schema.groups])


def sum_by(
    owner: np.ndarray, values: Any, size: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """Sums the rows of `values`, which may be sparse, that have the same `owner`.

    The owners are numbered from 0 to `size` - 1. Each row is first multiplied by its weight.
    """
    weights = np.ones(len(owner), bool) if weights is None else weights
    rows = np.flatnonzero(weights)
    members = weights[rows].astype(np.float32), (owner[rows], rows)
    return dense(sparse.csr_array(members, shape=(size, len(owner))) @ values)


def dense(values: Any) -> np.ndarray:
    """Returns an array, which may be sparse, as a plain one of floats."""
    return (values.toarray() if sparse.issparse(values) else values).astype(float)
