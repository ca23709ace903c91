"""Chooses the rows of `review`, and sets them among their neighbours."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from role_slu.analysis.dialogue_ids import id_headers, numbered
from role_slu.analysis.grouping import Grouping
from role_slu.analysis.review.drop_downs import labels_for_roles
from role_slu.analysis.review.random_sample import draw, record_coded, row_hashes
from role_slu.analysis.review.workbook import Review, check_number, sheet_table
from role_slu.errors import InputError
from role_slu.inference.tables import Tagged
from role_slu.scoring.mistakes import rank_mistakes
from role_slu.transcripts import Schema
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import distinct, objects
from role_slu.transcripts.codebook import Codebook
from role_slu.transcripts.names import caseless
from role_slu.transcripts.parsing.columns import has_column
from role_slu.transcripts.review_columns import CHECK, CODE, CURRENT, NO_LABEL, SUGGESTED

MOST_ROWS = 20_000
BEFORE, AFTER = 3, 1  # rows of context
CHECKED_SHARE = 0.2  # of the rows, at most, while there are uncoded ones
DISAGREES = 0.5  # above this, `rank_mistakes` says that the model prefers another answer


def check_options(rows: int, random: bool, by: str | None, seed: int | None) -> None:
    check_number("--rows", rows, 1, MOST_ROWS)
    check_number("--seed", seed or 0, 0, 2**31 - 1)
    if not random and (by is not None or seed is not None):
        raise InputError("--by and --seed are for a random draw. Add --random.")


def review(
    stream: Iterable[Tagged],
    codebook: Codebook,
    rows: int,
    random: bool = False,
    by: str | None = None,
    seed: int | None = None,
) -> Review:
    """The rows of a tagged table that a coder should see next. `Tagger.review` has the options."""
    check_options(rows, random, by, seed)
    parts, numbers, grouping, last = [], dict[str, int](), None, None
    for last in (tagged for tagged in stream if len(tagged.corpus)):
        dialogue = numbered(last.corpus.key, numbers)
        if by is not None:
            grouping = grouping or Grouping(last, by)
            grouping.add(last, dialogue)
        parts.append(_utterances(last, random).assign(dialogue=dialogue))
    if last is None:
        raise InputError("The table has no utterances. Give one utterance a row.")
    said = pd.concat(parts).sort_values("dialogue", kind="stable", ignore_index=True)
    said[columns.PLACE] = said.groupby("dialogue").cumcount() + 1
    if grouping:
        said["group"] = grouping.finish(len(numbers)).cat.codes.to_numpy()[said["dialogue"]]
    shown = _drawn(said, rows, seed or 0) if random else _picked(said, rows)
    shown["key"] = objects(numbers)[shown["dialogue"]]

    cells, choices = dict[str, object](), {}
    for group in last.schema.groups:
        column = last.layout.column_of(group.name)
        asked = shown[f"asks_{group.name}"] & (shown[columns.TASK] != "")
        offered = labels_for_roles(last.schema, group, codebook, last.layout)
        pairs = zip(shown["role"], asked, strict=True)
        choices[column] = [offered[role] if is_asked else () for role, is_asked in pairs]
        if not random:  # a sample is coded blind, or the answers would lean towards the model's
            if (current := shown[CURRENT + group.name]).any():
                cells[CURRENT + group.name] = current
            cells[SUGGESTED + group.name] = shown[SUGGESTED + group.name].where(asked, "")
        cells[column] = ""
    table = sheet_table(shown, cells, id_headers(last.frame, last.layout), last.layout)
    several = any(group.kind != "one" for group in last.schema.groups)
    return Review(table, choices, codebook, last.layout, several)


def _utterances(tagged: Tagged, random: bool) -> pd.DataFrame:
    """What the choice of rows and their workbook need to know of each."""
    corpus, schema, said = tagged.corpus, tagged.schema, tagged.predictions.understanding
    coded, uses = schema.encode(corpus)[1], schema.uses(corpus)
    uncoded = uses & ~coded
    rows: dict[str, object] = {
        "speaker": corpus.speaker if has_column(tagged.frame, "predicted_role") else corpus.name,
        "text": corpus.text,
        "role": 0 if schema.people else schema.speaker_ids(corpus),
        **{f"asks_{group.name}": uses[:, number] for number, group in enumerate(schema.groups)},
    }
    if random:
        rows |= {"coded": coded.any(axis=1), "uncoded": uncoded.any(axis=1)}
        return pd.DataFrame(rows | {"group": 0, "hash": row_hashes(corpus)})

    uncoded &= corpus.has_text[:, None]
    to_check = coded.any(axis=1) & ~uncoded.any(axis=1) & (corpus.coded_in != "review")
    mistake = rank_mistakes(corpus, schema, said) if to_check.any() else np.nan
    rows["mistake"] = np.where(to_check, mistake, np.nan)
    rows["closeness"] = np.where(
        uncoded.any(axis=1), _closeness(said.scores, schema, uncoded), np.nan
    )
    separator = tagged.layout.label_separator
    for number, (group, cells) in enumerate(schema.cells(said.chosen, separator).items()):
        codes, given = distinct(corpus.labels[group])
        current = objects("" if x is None else separator.join(x) or NO_LABEL for x in given)
        rows[CURRENT + group] = np.where(coded[:, number], current[codes], "")
        rows[SUGGESTED + group] = np.where(cells == "", NO_LABEL, cells)
    return pd.DataFrame(rows)


def _picked(said: pd.DataFrame, rows: int) -> pd.DataFrame:
    to_code, to_check = _most_doubtful(said, rows)
    if to_code.empty and to_check.empty:
        raise InputError(
            "There is nothing to review: no row with text is uncoded, and the model doubts none of "
            "the codes."
        )
    shown = said.loc[np.unique(_around(said, to_code.union(to_check)).index)]
    opens = (np.diff(shown.index, prepend=-2) != 1) | (shown[columns.PLACE] == 1)
    reasons = [shown.index.isin(to_code), shown.index.isin(to_check)]
    ours = {
        columns.RUN: np.cumsum(opens),
        columns.TASK: np.select(reasons, [CODE, CHECK], ""),
        columns.STATUS: np.select(reasons, [columns.PICKED, CHECK], columns.SEEN),
    }
    return shown.assign(**ours)


def _drawn(said: pd.DataFrame, rows: int, seed: int) -> pd.DataFrame:
    if not (uncoded := int(said["uncoded"].sum())):
        raise InputError("There is nothing to review: no row is uncoded.")
    # The same command gives the same rows, for a second coder. Any other draws independently.
    random = np.random.default_rng([seed, rows, uncoded])
    stratum = said.groupby(["group", "role"]).ngroup().to_numpy()
    drawn = draw(said["dialogue"].to_numpy(), stratum, said["uncoded"].to_numpy(), rows, random)
    around = _around(said, drawn.index)
    pairs = pd.DataFrame({"run": drawn["run"][around].to_numpy(), "utterance": around.index})
    pairs = pairs.drop_duplicates().sort_values(["run", "utterance"])
    asked = drawn["run"].reindex(pairs["utterance"]).to_numpy() == pairs["run"].to_numpy()
    name = hashlib.blake2b(drawn.reset_index().to_numpy().tobytes(), digest_size=6).hexdigest()
    record = record_coded(*(said[x].to_numpy() for x in ("dialogue", "hash", "coded", "uncoded")))
    ours = {
        columns.RUN: pairs["run"].to_numpy(),
        columns.TASK: np.where(asked, CODE, ""),
        columns.STATUS: np.where(asked, columns.RANDOM, columns.SEEN),
        columns.DRAW: f"draw-{name}",
        columns.NUMBER: np.cumsum(asked),
        columns.CHANCE: pairs["run"].map(drawn.groupby("run")["chance"].first()).to_numpy(),
        columns.DRAWN_FROM: uncoded,
        columns.CODED_BEFORE: objects(["", record])[(asked & (np.cumsum(asked) == 1)).astype(int)],
    }
    return said.loc[pairs["utterance"]].reset_index(drop=True).assign(**ours)


def _around(said: pd.DataFrame, utterances: pd.Index) -> pd.Series:
    """Each of these utterances, indexed by itself and by each of its neighbours in its dialogue."""
    own = np.repeat(utterances, BEFORE + 1 + AFTER)
    near = (own + np.tile(np.arange(-BEFORE, AFTER + 1), len(utterances))).to_numpy()
    near, dialogue = near.clip(0, len(said) - 1), said["dialogue"].to_numpy()
    return pd.Series(own, near)[dialogue[near] == dialogue[own]]


def _closeness(scores: np.ndarray, schema: Schema, uncoded: np.ndarray) -> np.ndarray:
    """How near each row comes to another answer in any of its uncoded groups, from 0 to 1."""
    near = np.zeros(uncoded.shape)
    for number, (group, span) in enumerate(zip(schema.groups, schema.slices, strict=True)):
        if group.kind == "one" and len(group.labels) > 1 and not group.optional:
            second, first = np.partition(scores[:, span], -2, axis=1)[:, -2:].T
            near[:, number] = 1 - (first - second)
        else:
            near[:, number] = 1 - np.abs(2 * scores[:, span] - 1).min(axis=1)
    return (near * uncoded).max(axis=1)


def _most_doubtful(utterances: pd.DataFrame, rows: int) -> tuple[pd.Index, pd.Index]:
    """The utterances to code, by their `closeness`, and those to check, by their `mistake`.

    One that repeats a better one's wording waits for all others.
    """
    ranked = utterances["closeness"].dropna().sort_values(ascending=False, kind="stable").index
    repeated = utterances["text"][ranked].map(caseless).duplicated().to_numpy()
    uncoded = ranked[np.argsort(repeated, kind="stable")]
    mistakes = utterances["mistake"][utterances["mistake"] > DISAGREES]
    checked = mistakes.nlargest(max(int(CHECKED_SHARE * rows), rows - len(uncoded))).index
    return uncoded[: rows - len(checked)], checked
