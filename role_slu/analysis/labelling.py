"""The coders' answers beside a model's, as arrays."""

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
    """For N utterances, L labels and G label groups. A cell is one utterance's, in one group."""

    schema: Schema
    labels: np.ndarray  # [L]: the model's, then those that only coders used, then any parents
    group_of: np.ndarray  # [L]
    parent: np.ndarray  # [L]: the column of each label's parent, or -1
    dialogue: np.ndarray  # [N], numbered from 0
    uses: np.ndarray  # bool [N, G]: the speaker's role has this cell
    coded: np.ndarray  # bool [N, G]: a coder has filled it
    truth: sparse.csr_array  # bool [N, L]: the coders' labels
    chosen: sparse.csr_array  # bool [N, L]: the model's
    scores: np.ndarray  # [N, L]: its probabilities

    def columns_of(self, group: int) -> np.ndarray:
        return np.flatnonzero(self.group_of == group)

    @property
    def is_parent(self) -> np.ndarray:
        return np.isin(np.arange(len(self.labels)), self.parent)

    @property
    def parent_groups(self) -> list[str]:
        """The names of the label groups that `with_parents` added."""
        return [self.schema.groups[x].name for x in np.unique(self.group_of[self.is_parent])]

    def with_parents(self, codebook: Codebook) -> Self:
        """Adds a label group `X_parent` for each group X whose labels have parents.

        A row has a parent if it has any of its labels, and their probabilities add up.
        """
        parents, groups = Parents(codebook, self.schema), self.schema.groups
        if not parents.groups:
            return self
        sources = [number for number, group in enumerate(groups) if group.name in parents.groups]
        labels, group_of, parent = list(self.labels), list(self.group_of), self.parent.copy()
        for number, source in enumerate(sources, len(groups)):
            columns = self.columns_of(source)
            own, names = pd.factorize(
                objects(parents.of(groups[source].name, self.labels[columns]))
            )
            parent[columns] = len(labels) + own
            labels += list(names)
            group_of += [number] * len(names)
        members = parent[:, None] == np.arange(len(parent), len(labels))
        return replace(
            self,
            schema=replace(self.schema, groups=(*groups, *parents.groups.values())),
            labels=objects(labels),
            group_of=np.array(group_of),
            parent=np.append(parent, np.full(members.shape[1], -1)),
            uses=np.hstack([self.uses, self.uses[:, sources]]),
            coded=np.hstack([self.coded, self.coded[:, sources]]),
            truth=sparse.hstack([self.truth, self.truth @ sparse.csr_array(members)], "csr"),
            chosen=sparse.hstack([self.chosen, self.chosen @ sparse.csr_array(members)], "csr"),
            scores=np.hstack([self.scores, np.minimum(self.scores @ members, 1)]),
        )


def group_numbers(schema: Schema) -> np.ndarray:
    """The group of each of the model's labels."""
    return np.repeat(np.arange(len(schema.groups)), [len(x.labels) for x in schema.groups])


def sum_by(
    owner: np.ndarray, values: Any, size: int, weights: np.ndarray | None = None
) -> np.ndarray:
    """For each of `size` owners, the sum of its rows of `values`, each times its weight."""
    weights = np.ones(len(owner), bool) if weights is None else weights
    rows = np.flatnonzero(weights)
    members = weights[rows].astype(np.float32), (owner[rows], rows)
    sums = sparse.csr_array(members, shape=(size, len(owner))) @ values
    return (sums.toarray() if sparse.issparse(sums) else sums).astype(float)


def ratio(part: Any, whole: Any) -> np.ndarray:
    """NaN where the whole is nought."""
    return np.asarray(part, float) / np.where(whole > 0, whole, np.nan)
