"""How well a model agrees with the annotators, on rows that it wasn't trained on."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.labelling import Labelling, group_numbers, sum_by
from role_slu.analysis.reliability import ALL, alpha, icc, with_interval, yes_and_no
from role_slu.scoring.metrics import kappa, ratio
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import objects
from role_slu.transcripts.codebook import Codebook

# A dialogue counts as wholly labelled from this share of its rows. With fewer, the annotator may
# have chosen which rows to label.
WHOLLY_LABELLED = 0.8
POOR_KAPPA = 0.4  # below which Fleiss (1981) calls agreement poor
FEWEST_FOR_ICC = 30  # dialogues; docs/explanation/intervals.md gives the ICC's error with fewer
SIZES = ("rows", "coders", "model", "both")
MEASURES = ("agreement", "f1", "kappa", "alpha")
COLUMNS = [
    *("group", "label", *SIZES),
    *(name + end for name in MEASURES for end in ("", "_low", "_high")),
    *("icc", "icc_dialogues"),
]


@dataclass(frozen=True)
class Counts:
    """The counts from which agreement is measured. Each array is [dialogues, labels]."""

    labels: np.ndarray  # or only ALL, for whole cells
    rows: np.ndarray
    coders: np.ndarray  # the rows to which an annotator gave the label
    model: np.ndarray  # the rows for which the model predicted it
    both: np.ndarray
    agreed: np.ndarray  # the rows on which both gave it, or neither
    # How often the annotators and the model chose each category, along one more axis. That gives
    # the agreement by chance. Whole cells have it only where every row has exactly one label.
    sides: tuple[np.ndarray, np.ndarray] | None

    def measures(self) -> dict[str, tuple]:
        """Returns each measure's function, followed by its arguments."""
        found: dict[str, tuple] = {
            "agreement": (ratio, self.agreed, self.rows),
            "f1": (ratio, 2 * self.both, self.coders + self.model),
        }
        if self.sides:
            found["kappa"] = (kappa, self.rows, self.agreed, *self.sides)
            found["alpha"] = (alpha, 2 * (self.rows - self.agreed), self.sides[0] + self.sides[1])
        return found


def agreement_table(labelling: Labelling, unseen: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """Returns a row for each label group's whole cells, and one for each label that anyone gave.

    Args:
        labelling: The true and the predicted labels.
        unseen: Whether each utterance is a fair test of the model: it was neither trained on nor
            picked by `review` as doubtful.
        weights: How much each utterance of a random sample counts. The others have 0, and count
            only if their dialogue is wholly labelled.
    """
    dialogue = labelling.dialogue
    parts = []
    for number, group in enumerate(labelling.schema.groups):
        usable = labelling.labelled[:, number] & unseen
        sizes = np.bincount(dialogue, labelling.uses[:, number])
        whole = usable & (ratio(np.bincount(dialogue, usable), sizes) >= WHOLLY_LABELLED)[dialogue]
        rows = np.flatnonzero(whole | (usable & (weights > 0)))
        weighted = _counts(labelling, number, rows, np.where(whole, 1, weights)[rows, None])
        for plain, counts in zip(_counts(labelling, number, rows), weighted, strict=True):
            table = {name: getattr(plain, name).sum(axis=0) for name in SIZES}
            for name, (statistic, *sums) in counts.measures().items():
                table |= with_interval(name, statistic, *sums, uses=plain.coders + plain.model)
            if counts.labels[0] != ALL:
                table |= _icc_columns(labelling, number, whole)
            parts.append(pd.DataFrame(table).assign(group=group.name, label=counts.labels))
    return _joined(parts).reset_index(drop=True)


def dialogue_agreement(labelling: Labelling, unpicked: np.ndarray) -> pd.DataFrame:
    """Measures agreement in each labelled dialogue. The index has the dialogues' numbers."""
    parts = []
    for number, group in enumerate(labelling.schema.groups):
        rows = np.flatnonzero(labelling.labelled[:, number] & unpicked)
        dialogues = np.unique(labelling.dialogue[rows])
        for counts in _counts(labelling, number, rows):
            table = {name: getattr(counts, name).ravel() for name in SIZES}
            for name, (statistic, *sums) in counts.measures().items():
                table[name] = statistic(*sums).ravel()
            table["label"] = np.tile(counts.labels, len(dialogues))
            index = dialogues.repeat(len(counts.labels))
            parts.append(pd.DataFrame(table, index).assign(group=group.name))
    columns = ["group", "label", *SIZES, "agreement", "f1", "kappa"]
    return _joined(parts).sort_index(kind="stable")[columns]


def agreement_record(
    held: Corpus, schema: Schema, predicted: Decisions, codebook: Codebook = ()
) -> list[dict[str, Any]]:
    """Returns a model's agreement on its validation set `held`, as JSON for the model to keep."""
    truth, labelled = schema.encode(held)
    labelling = Labelling(
        schema=schema,
        labels=objects(schema.labels),
        group_of=group_numbers(schema),
        parent=np.full(schema.n_labels, -1),
        dialogue=np.unique(held.dialogue, return_inverse=True)[1],
        uses=schema.uses(held),
        labelled=labelled,
        truth=sparse.csr_array(truth > 0),
        chosen=sparse.csr_array(predicted.chosen),
        scores=predicted.scores,
    )
    table = agreement_table(labelling.with_parents(codebook), ~held.picked, np.ones(len(held)))
    return json.loads(table.to_json(orient="records"))


def recorded_table(record: list[dict[str, Any]]) -> pd.DataFrame:
    """Turns what `agreement_record` returned back into a table."""
    table = _joined([pd.DataFrame(record)])
    return table.assign(icc=table["icc"].where(table["icc_dialogues"] >= FEWEST_FOR_ICC))


def _counts(
    labelling: Labelling, group: int, rows: np.ndarray, weight: np.ndarray | int = 1
) -> list[Counts]:
    """Returns the counts of whole cells and those of each label, in the dialogues of these rows."""
    if not len(rows):
        return []
    dialogues, owner = np.unique(labelling.dialogue[rows], return_inverse=True)
    columns = labelling.columns_of(group)
    true, predicted = labelling.truth[rows][:, columns], labelling.chosen[rows][:, columns]
    same = (true != predicted).sum(axis=1)[:, None] == 0
    size, exact, coders, model, both = (
        sum_by(owner, x * weight, len(dialogues))
        for x in (np.ones_like(same), same, true, predicted, true * predicted)
    )
    kind = labelling.schema.groups[group]
    sides = (coders[:, None], model[:, None]) if kind.kind == "one" and not kind.optional else None
    in_all = [x.sum(axis=1, keepdims=True) for x in (coders, model, both)]
    cells = Counts(np.array([ALL]), size, in_all[0], in_all[1], in_all[2], exact, sides)

    size = np.broadcast_to(size, both.shape)
    agreed = size - coders - model + 2 * both
    sides = yes_and_no(coders, size), yes_and_no(model, size)
    return [cells, Counts(labelling.labels[columns], size, coders, model, both, agreed, sides)]


def _icc_columns(labelling: Labelling, group: int, counted: np.ndarray) -> dict[str, Any]:
    """Correlates each dialogue's summed probabilities with the annotators' count of each label.

    `counted` says of each utterance whether to use it. The ICC has no confidence interval, since a
    few dialogues can't show how large the rare errors of a good model may be.
    """
    dialogues = np.unique(labelling.dialogue[counted])
    if len(dialogues) < FEWEST_FOR_ICC:
        return {"icc_dialogues": len(dialogues)}
    owner = np.searchsorted(dialogues, labelling.dialogue)
    sums = [sum_by(owner, x, len(dialogues), counted) for x in (labelling.truth, labelling.scores)]
    ratings = np.stack(sums, axis=-1)[:, labelling.columns_of(group)]
    return {"icc": icc(ratings), "icc_dialogues": len(dialogues)}


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Joins tables of agreement, adds any missing column, and drops the labels that nobody gave."""
    table = (pd.concat(parts) if parts else pd.DataFrame()).reindex(columns=COLUMNS)
    table = table[(table["label"] == ALL) | (table["coders"] + table["model"] > 0)]
    types = dict.fromkeys(COLUMNS, float) | dict.fromkeys(SIZES, int)
    return table.astype(types | {"group": str, "label": str}).round(4)
