"""Chooses the rows that `review` asks about, and adds their neighbours as context."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_index import DialogueIndex, first_and_all, id_headers
from role_slu.analysis.review import workbook
from role_slu.analysis.review.random_sample import draw, record_labelled, row_hashes
from role_slu.analysis.review.workbook import Labels, Review
from role_slu.errors import InputError
from role_slu.inference.tables import PredictedChunk
from role_slu.layout import Layout
from role_slu.scoring.mistakes import rank_mistakes
from role_slu.transcripts import Group, Schema
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.codebook import Codebook, fine_entries
from role_slu.transcripts.names import caseless, header_key, name_key
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.review_columns import CHECK, CODE, CURRENT, NO_LABEL, SUGGESTED

MOST_ROWS = 20_000
BEFORE, AFTER = 3, 1  # rows of context
CHECKED_SHARE = 0.2  # the most rows to check, as long as there are unlabelled rows to ask about
DISAGREES = 0.5  # above this, `rank_mistakes` says that the model prefers another label


def check_options(rows: int, random: bool, by: str | None, seed: int | None) -> None:
    """Raises an `InputError` if these options of `review` are wrong or don't go together."""
    workbook.check_number("--rows", rows, 1, MOST_ROWS)
    workbook.check_number("--seed", seed or 0, 0, workbook.MOST_SEED)
    if not random and (by is not None or seed is not None):
        raise InputError("--by and --seed apply only to a random sample. Add --random to draw one.")


def review(
    stream: Iterable[PredictedChunk],
    codebook: Codebook,
    rows: int,
    random: bool = False,
    by: str | None = None,
    seed: int | None = None,
) -> Review:
    """Chooses the rows that an annotator should see next. `Tagger.review` explains the options."""
    check_options(rows, random, by, seed)
    last, chunks = first_and_all(stream)
    dialogues = DialogueIndex(last, by)
    parts = []
    for last in chunks:
        parts.append(_utterances(last, random).assign(dialogue=dialogues.add(last)))
    said = pd.concat(parts).sort_values("dialogue", kind="stable", ignore_index=True)
    said[columns.PLACE] = said.groupby("dialogue").cumcount() + 1
    grouping = dialogues.grouping()
    said["group"] = 0 if grouping is None else grouping.cat.codes.to_numpy()[said["dialogue"]]
    shown = _drawn(said, rows, seed or 0) if random else _picked(said, rows)
    shown["key"] = objects(dialogues.numbers)[shown["dialogue"]]

    cells: dict[str, object] = {}
    choices = {}
    for group in last.schema.groups:
        column = last.layout.column_of(group.name)
        asked = shown[f"asks_{group.name}"] & (shown[columns.TASK] != "")
        offered = _drop_downs(last.schema, group, codebook, last.layout)
        pairs = zip(shown["role"], asked, strict=True)
        choices[column] = [offered[role] if is_asked else () for role, is_asked in pairs]
        if not random:  # a sample is labelled blind, or its labels would lean towards the model's
            if (current := shown[CURRENT + group.name]).any():
                cells[CURRENT + group.name] = current
            cells[SUGGESTED + group.name] = shown[SUGGESTED + group.name].where(asked, "")
        cells[column] = ""
    table = workbook.sheet_table(shown, cells, id_headers(last.frame, last.layout), last.layout)
    several = any(group.kind != "one" for group in last.schema.groups)
    return Review(table, choices, codebook, last.layout, several)


def _drop_downs(schema: Schema, group: Group, codebook: Codebook, layout: Layout) -> list[Labels]:
    """Returns one column's labels for each of a model's roles, and lastly for an unnamed speaker.

    The codebook decides which roles are offered its labels, whether or not training saw them. Of
    the model's other labels, a role is offered those that it can have.
    """
    decided = {name_key(x["label"]) for x in codebook if _is_in(x, group, schema)}
    entries = [dict(x) for x in fine_entries(codebook) if _is_in(x, group, schema)]
    for entry in entries:  # as in training, a label whose role the model lacks is for everyone
        role = layout.role_of(entry["role"])
        entry["role"] = role if name_key(role) in map(name_key, schema.roles) else ""
    possible = replace(schema, groups=(group,)).possible
    possible = np.vstack([possible, possible.any(axis=0)])
    offered = []
    for role, can_have in zip((*schema.roles, ""), possible, strict=True):
        others = (x for x in compress(group.labels, can_have) if name_key(x) not in decided)
        labels = (*workbook.labels_for(role, entries), *others) or group.labels
        offered.append(workbook.drop_down(labels, may_have_none=group.kind == "any"))
    return offered


def _is_in(entry: dict[str, str], group: Group, schema: Schema) -> bool:
    """Returns whether a codebook's entry belongs in this label column.

    An entry that names no column belongs in those that have its label or, if none has, in all.
    """
    if entry["column"]:
        return header_key(entry["column"]) == header_key(group.name)
    having = [x for x in schema.groups if name_key(entry["label"]) in map(name_key, x.labels)]
    return not having or group in having


def _utterances(chunk: PredictedChunk, random: bool) -> pd.DataFrame:
    """Returns what it takes to choose among a chunk's utterances, and to show them."""
    corpus, schema, predicted = chunk.corpus, chunk.schema, chunk.predictions.understanding
    _, labelled = schema.encode(corpus)
    uses = schema.uses(corpus)
    unlabelled = uses & ~labelled
    rows: dict[str, object] = {
        "speaker": corpus.speaker if has_column(chunk.frame, "predicted_role") else corpus.name,
        "text": corpus.text,
        "role": 0 if schema.people else schema.speaker_ids(corpus),
        **{f"asks_{group.name}": uses[:, number] for number, group in enumerate(schema.groups)},
    }
    if random:
        rows |= {"labelled": labelled.any(axis=1), "unlabelled": unlabelled.any(axis=1)}
        return pd.DataFrame(rows | {"hash": row_hashes(corpus)})

    unlabelled &= corpus.has_text[:, None]
    to_check = labelled.any(axis=1) & ~unlabelled.any(axis=1) & (corpus.labelled_in != "review")
    mistake = rank_mistakes(corpus, schema, predicted) if to_check.any() else np.nan
    rows["mistake"] = np.where(to_check, mistake, np.nan)
    rows["closeness"] = _closeness(predicted.scores, schema, unlabelled)
    separator = chunk.layout.label_separator
    for number, (group, cells) in enumerate(schema.cells(predicted.chosen, separator).items()):
        place, given = distinct(corpus.labels[group])
        current = objects("" if x is None else separator.join(x) or NO_LABEL for x in given)
        rows[CURRENT + group] = np.where(labelled[:, number], current[place], "")
        rows[SUGGESTED + group] = np.where(cells == "", NO_LABEL, cells)
    return pd.DataFrame(rows)


def _picked(said: pd.DataFrame, rows: int) -> pd.DataFrame:
    """Picks the rows that the model is least sure of, and the labels that it most doubts."""
    closest = said["closeness"].dropna().sort_values(ascending=False, kind="stable").index
    # A row that repeats the wording of a better one goes to the end.
    repeated = said["text"][closest].map(caseless).duplicated().to_numpy()
    closest = closest[np.argsort(repeated, kind="stable")]
    mistakes = said["mistake"][said["mistake"] > DISAGREES]
    to_check = mistakes.nlargest(max(int(CHECKED_SHARE * rows), rows - len(closest))).index
    to_label = closest[: rows - len(to_check)]
    if to_label.empty and to_check.empty:
        raise InputError(
            "There is nothing to review: every row with text is labelled, and the model doubts "
            "none of the labels."
        )
    shown = said.loc[np.unique(_around(said, to_label.union(to_check)).index)]
    opens = (np.diff(shown.index, prepend=-2) != 1) | (shown[columns.PLACE] == 1)
    reasons = [shown.index.isin(to_label), shown.index.isin(to_check)]
    ours = {
        columns.RUN: np.cumsum(opens),
        columns.TASK: np.select(reasons, [CODE, CHECK], ""),
        columns.STATUS: np.select(reasons, [columns.PICKED, CHECK], columns.SEEN),
    }
    return shown.assign(**ours)


def _drawn(said: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
    """Draws a random sample, and records in hidden columns how it was drawn."""
    dialogue, unlabelled = said["dialogue"].to_numpy(), said["unlabelled"].to_numpy()
    if not unlabelled.any():
        raise InputError("There is nothing to review: every row is labelled already.")
    # The same command gives the same rows, for a second annotator. Any other command draws
    # independently of this one.
    random = np.random.default_rng([seed, rows, int(unlabelled.sum())])
    stratum = said.groupby(["group", "role"]).ngroup().to_numpy()
    drawn = draw(dialogue, stratum, unlabelled, rows, random)
    around = _around(said, drawn.index)
    pairs = pd.DataFrame({"run": drawn["run"][around].to_numpy(), "utterance": around.index})
    pairs = pairs.drop_duplicates().sort_values(["run", "utterance"])
    asked = drawn["run"].reindex(pairs["utterance"]).to_numpy() == pairs["run"].to_numpy()
    name = hashlib.blake2b(drawn.reset_index().to_numpy().tobytes(), digest_size=6).hexdigest()
    hashes, labelled = said["hash"].to_numpy(), said["labelled"].to_numpy()
    record = record_labelled(dialogue, hashes, labelled, unlabelled)
    is_first = asked & (np.cumsum(asked) == 1)
    ours = {
        columns.RUN: pairs["run"].to_numpy(),
        columns.TASK: np.where(asked, CODE, ""),
        columns.STATUS: np.where(asked, columns.RANDOM, columns.SEEN),
        columns.DRAW: f"draw-{name}",
        columns.NUMBER: np.cumsum(asked),
        columns.CHANCE: pairs["run"].map(drawn.groupby("run")["chance"].first()).to_numpy(),
        columns.DRAWN_FROM: int(unlabelled.sum()),
        columns.LABELLED_BEFORE: [record if first else "" for first in is_first],
    }
    return said.loc[pairs["utterance"]].reset_index(drop=True).assign(**ours)


def _around(said: pd.DataFrame, utterances: pd.Index) -> pd.Series:
    """Maps these utterances and their neighbours in the dialogue to the ones that they are near."""
    own = np.repeat(utterances, BEFORE + 1 + AFTER)
    near = (own + np.tile(np.arange(-BEFORE, AFTER + 1), len(utterances))).to_numpy()
    near = near.clip(0, len(said) - 1)
    dialogue = said["dialogue"].to_numpy()
    return pd.Series(own, near)[dialogue[near] == dialogue[own]]


def _closeness(scores: np.ndarray, schema: Schema, unlabelled: np.ndarray) -> np.ndarray:
    """Returns how near the model came to predicting something else for each row, from 0 to 1.

    It is the highest over the row's unlabelled cells, and NaN if it has none.
    """
    near = np.zeros(unlabelled.shape)
    for number, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        if group.kind == "one" and len(group.labels) > 1 and not group.optional:
            second, first = np.partition(scores[:, span], -2, axis=1)[:, -2:].T
            near[:, number] = 1 - (first - second)
        else:
            near[:, number] = 1 - np.abs(2 * scores[:, span] - 1).min(axis=1)
    return np.fmax.reduce(np.where(unlabelled, near, np.nan), axis=1)
