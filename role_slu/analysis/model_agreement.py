"""How far a model agrees with the coders, on rows that it wasn't trained on."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from role_slu.analysis.labelling import Labelling, group_numbers, ratio, sum_by
from role_slu.analysis.reliability import (
    ALL,
    FEWEST_USES,
    alpha,
    icc,
    kappa,
    with_interval,
    yes_and_no,
)
from role_slu.scoring.predictions import Decisions
from role_slu.transcripts import Corpus, Schema
from role_slu.transcripts.cells import objects
from role_slu.transcripts.codebook import Codebook

WHOLLY_CODED = 0.8  # of a dialogue's rows. In one with fewer, the coder may have chosen which.
POOR_KAPPA = 0.4  # below which Fleiss (1981) calls agreement poor
FEWEST_FOR_ICC = 30  # dialogues; docs/analysis.md gives its error with fewer
SIZES = ("rows", "coders", "model", "both")
MEASURES = ("agreement", "f1", "kappa", "alpha")
COLUMNS = [
    *("group", "label", *SIZES),
    *(name + end for name in MEASURES for end in ("", "_low", "_high")),
    *("icc", "icc_dialogues"),
]


@dataclass(frozen=True)
class Counts:
    """What agreement is measured from. Each array is [dialogues, labels]."""

    labels: np.ndarray  # or ALL, for whole cells
    rows: np.ndarray
    coders: np.ndarray
    model: np.ndarray
    both: np.ndarray
    agreed: np.ndarray
    # The coders' and the model's answers of each kind, along one more axis. They give the
    # agreement by chance, which for whole cells is plain only where a row has one label.
    sides: tuple[np.ndarray, np.ndarray] | None

    def measures(self) -> dict[str, tuple]:
        """Each measure's function, followed by its arguments."""
        found: dict[str, tuple] = {
            "agreement": (ratio, self.agreed, self.rows),
            "f1": (ratio, 2 * self.both, self.coders + self.model),
        }
        if self.sides:
            found["kappa"] = (kappa, self.rows, self.agreed, *self.sides)
            found["alpha"] = (alpha, 2 * (self.rows - self.agreed), self.sides[0] + self.sides[1])
        return found


def agreement_table(labelling: Labelling, unseen: np.ndarray, weights: np.ndarray) -> pd.DataFrame:
    """For each label group, a row for whole cells, and one for each label that anyone gave.

    Args:
        unseen: Whether each utterance may judge the model: it wasn't trained on, or picked.
        weights: How much it counts if it was coded at random, or else 0. The others count only in
            wholly coded dialogues.
    """
    parts, dialogue = [], labelling.dialogue
    for number, group in enumerate(labelling.schema.groups):
        coded = labelling.coded[:, number] & unseen
        share = ratio(
            np.bincount(dialogue, coded), np.bincount(dialogue, labelling.uses[:, number])
        )
        whole = coded & (share >= WHOLLY_CODED)[dialogue]
        rows = np.flatnonzero(whole | (coded & (weights > 0)))
        weighted = _counts(labelling, number, rows, np.where(whole, 1, weights)[rows, None])
        for plain, counts in zip(_counts(labelling, number, rows), weighted, strict=True):
            table = {name: getattr(plain, name).sum(axis=0) for name in SIZES}
            for name, (statistic, *sums) in counts.measures().items():
                table |= with_interval(name, statistic, *sums, uses=plain.coders + plain.model)
            if counts.labels[0] != ALL:
                table |= _count_agreement(labelling, number, whole)
            parts.append(pd.DataFrame(table).assign(group=group.name, label=counts.labels))
    return _joined(parts).reset_index(drop=True)


def dialogue_agreement(labelling: Labelling, unpicked: np.ndarray) -> pd.DataFrame:
    """The same for each coded dialogue, which the index numbers, without intervals."""
    parts = []
    for number, group in enumerate(labelling.schema.groups):
        rows = np.flatnonzero(labelling.coded[:, number] & unpicked)
        dialogues = np.unique(labelling.dialogue[rows])
        for counts in _counts(labelling, number, rows):
            table = {name: getattr(counts, name).ravel() for name in SIZES}
            for name, (statistic, *sums) in counts.measures().items():
                table[name] = statistic(*sums).ravel()
            table["label"] = np.tile(counts.labels, len(dialogues))
            index = dialogues.repeat(len(counts.labels))
            parts.append(pd.DataFrame(table, index).assign(group=group.name))
    return _joined(parts).sort_index(kind="stable")[["group", "label", *SIZES, *MEASURES[:3]]]


def agreement_record(
    held: Corpus, schema: Schema, said: Decisions, codebook: Codebook = ()
) -> list[dict[str, Any]]:
    """What a model remembers of its agreement on the rows that validated it, ready for JSON."""
    truth, coded = schema.encode(held)
    labelling = Labelling(
        schema=schema,
        labels=objects(schema.labels),
        group_of=group_numbers(schema),
        parent=np.full(schema.n_labels, -1),
        dialogue=np.unique(held.dialogue, return_inverse=True)[1],
        uses=schema.uses(held),
        coded=coded,
        truth=sparse.csr_array(truth > 0),
        chosen=sparse.csr_array(said.chosen),
        scores=said.scores,
    ).with_parents(codebook)
    typical = ~held.picked
    return json.loads(agreement_table(labelling, typical, 1.0 * typical).to_json(orient="records"))


def recorded_table(record: list[dict[str, Any]]) -> pd.DataFrame:
    table = _joined([pd.DataFrame(record)])
    return table.assign(icc=table["icc"].where(table["icc_dialogues"] >= FEWEST_FOR_ICC))


def label_quality(labelling: Labelling, own: pd.DataFrame, recorded: pd.DataFrame) -> pd.DataFrame:
    """For each label: `icc`, and whether the model is `poor` at it.

    Both come from the table's own agreement where it has enough, and else from training's.
    """
    groups = [labelling.schema.groups[number].name for number in labelling.group_of]
    index = pd.MultiIndex.from_arrays([groups, labelling.labels])
    here, trained = (x.set_index(["group", "label"]).reindex(index) for x in (own, recorded))
    used = here["coders"] + here["model"] >= FEWEST_USES
    best = here["kappa"].where(used, trained["kappa"]).fillna(here["kappa"])
    table = {"icc": here["icc"].fillna(trained["icc"]), "poor": ~(best >= POOR_KAPPA)}
    return pd.DataFrame(table).reset_index(drop=True)


def _counts(
    labelling: Labelling, group: int, rows: np.ndarray, weight: np.ndarray | int = 1
) -> list[Counts]:
    """For the dialogues of these rows: the counts of whole cells, and those of each label."""
    if not len(rows):
        return []
    dialogues, owner = np.unique(labelling.dialogue[rows], return_inverse=True)
    columns = labelling.columns_of(group)
    true, said = labelling.truth[rows][:, columns], labelling.chosen[rows][:, columns]
    same = (true != said).sum(axis=1)[:, None] == 0
    size, exact, coders, model, both = (
        sum_by(owner, x * weight, len(dialogues))
        for x in (np.ones_like(same), same, true, said, true * said)
    )
    kind = labelling.schema.groups[group]
    sides = (coders[:, None], model[:, None]) if kind.kind == "one" and not kind.optional else None
    in_all = [x.sum(axis=1, keepdims=True) for x in (coders, model, both)]
    cells = Counts(np.array([ALL]), size, in_all[0], in_all[1], in_all[2], exact, sides)

    size, agreed = np.broadcast_to(size, both.shape), size - coders - model + 2 * both
    sides = yes_and_no(coders, size), yes_and_no(model, size)
    return [cells, Counts(labelling.labels[columns], size, coders, model, both, agreed, sides)]


def _count_agreement(labelling: Labelling, group: int, rows: np.ndarray) -> dict[str, Any]:
    """The ICC of each dialogue's summed probabilities with the coders' count, on bool `rows`.

    It has no interval: where a model seldom errs, a few dialogues can't show by how much it may.
    """
    dialogues = np.unique(labelling.dialogue[rows])
    if len(dialogues) < FEWEST_FOR_ICC:
        return {"icc_dialogues": len(dialogues)}
    owner, columns = np.searchsorted(dialogues, labelling.dialogue), labelling.columns_of(group)
    true, said = (
        sum_by(owner, x, len(dialogues), rows)[:, columns]
        for x in (labelling.truth, labelling.scores)
    )
    return {"icc": icc(np.stack([true, said], axis=-1)), "icc_dialogues": len(dialogues)}


def _joined(parts: list[pd.DataFrame]) -> pd.DataFrame:
    """With every column, and without the labels that nobody gave."""
    table = (pd.concat(parts) if parts else pd.DataFrame()).reindex(columns=COLUMNS)
    table = table[(table["label"] == ALL) | (table["coders"] + table["model"] > 0)]
    types = dict.fromkeys(COLUMNS, float) | dict.fromkeys(SIZES, int)
    return table.astype(types | {"group": str, "label": str}).round(4)
