"""Reads the labels in filled-in workbooks, and joins them to the dialogues that they came from.

There are three steps. `_read_shown` reads each workbook row and its labels, `_Placing` finds the
row's utterance, and `with_answers` gives that utterance its labels. Later steps see only the
labels, and the fields of `Corpus` that say how each utterance came to be labelled.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural, warn
from role_slu.transcripts import review_columns as columns
from role_slu.transcripts.cells import count_labels, distinct, listing, objects
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus, DrawRecord, answered
from role_slu.transcripts.names import name_key
from role_slu.transcripts.origin import Locator
from role_slu.transcripts.parsing.annotators import vote
from role_slu.transcripts.parsing.columns import has_column, read_cells
from role_slu.transcripts.parsing.labels import read_group
from role_slu.transcripts.parsing.speakers import with_roles
from role_slu.transcripts.recut import is_recut
from role_slu.transcripts.review_columns import CHECK, PICKED, RANDOM, SEEN, SHEET, STATUS, hash_of

TABLE = "the table"  # Where the table has a label too, it counts as an annotator of this name.
ADVICE = "Give the table that the workbook was made from, unchanged, and with the same options."
FOR_PIECES = (
    "The workbook was made with `review --split`. Run `role-slu split FILES --model MODEL -o "
    "units.csv` with the files and the model that `review` had, and give units.csv in their place."
)


@dataclass(frozen=True)
class Shown:
    """An utterance as a workbook showed it, and how the annotator labelled it."""

    row: int  # in the table that the workbook was read into
    workbook: str  # its name, which also stands for its annotator
    file: str  # the transcript's file, if the workbook was made from several
    dialogue_id: str
    place: int  # in the dialogue, from 1
    text: str  # with any corrections by the annotator
    text_hash: str  # of the text without them
    is_piece: bool  # of a turn that `review --split` cut, in release 0.3.0
    status: str
    answers: dict[str, tuple[str, ...] | None]  # the labels in each group
    is_answered: bool
    drawn: DrawRecord | None


def workbook_rows(frame: pd.DataFrame, layout: Layout) -> np.ndarray:
    """Returns whether each row of a table comes from an annotator's workbook."""
    if not any(has_column(frame, x) for x in (columns.PLACE, columns.RUN, columns.TASK)):
        return np.zeros(len(frame), bool)
    cells = _our_cells(frame, layout)
    has_task = cells[columns.TASK].isin((columns.CODE, CHECK))
    has_status = (cells[columns.RUN] != "") & cells[STATUS].isin(columns.STATUSES)
    return ((cells[columns.PLACE] != "") | has_task | has_status).to_numpy()


def _read_shown(frame: pd.DataFrame, said: Corpus, layout: Layout, labels: bool) -> list[Shown]:
    """Reads the workbooks' rows, and their `labels` if asked. `said` has each as an utterance."""
    frame = Locator(frame).passed_on(frame.take(said.row), said.row)
    cells = _checked(_our_cells(frame, layout), said)
    # Reading puts the workbook's name before that of the transcript's file.
    keys = pd.Series(said.key).str.partition(KEY_SEPARATOR)
    cells["id"] = keys[2]
    named = cells[columns.FILE]
    cells["file"] = named.where(named != "", keys[0].str.partition(": ")[2])
    cells["workbook"] = [
        both.removesuffix(file).removesuffix(": ")
        for both, file in zip(keys[0], cells["file"], strict=True)
    ]
    answers = _answers(frame if labels else frame.iloc[:, :0], cells, said, layout)
    rows = [
        _shown(int(said.row[n]), said.text[n], own, {group: x[n] for group, x in answers.items()})
        for n, own in enumerate(cells.to_dict("records"))
    ]
    _require_whole_rows(rows, said)
    return rows


def _our_cells(frame: pd.DataFrame, layout: Layout) -> pd.DataFrame:
    found = {name: read_cells(frame, name, layout) for name in columns.COLUMNS}
    texts = {name: "" if cells is None else cells.to_pandas() for name, cells in found.items()}
    return pd.DataFrame(texts, range(len(frame)))


def _checked(cells: pd.DataFrame, said: Corpus) -> pd.DataFrame:
    """Returns our own cells with their numbers parsed, or stops if a row has lost one."""
    numbers = cells[list(columns.NUMBERS)].apply(pd.to_numeric, errors="coerce")
    right = (numbers > 0) & (numbers <= pd.Series(columns.NUMBERS))
    right[columns.DRAW] = cells[columns.DRAW] != ""
    right.loc[cells[STATUS] != RANDOM, right.columns != columns.PLACE] = True
    right[STATUS] = cells[STATUS].isin(columns.STATUSES)
    for name, rows in right.items():
        if not rows.all():
            cell = cells[name][rows.idxmin()]
            raise InputError(
                f"{said.where(rows.idxmin())}: this workbook row can't be matched to an utterance, "
                f"because its {name!r} is {listing([cell]) if cell else 'missing'}. Restore that "
                "column, which may be hidden, from the workbook as it was written."
            )
    return cells.assign(**numbers)


def _answers(
    frame: pd.DataFrame, cells: pd.DataFrame, said: Corpus, layout: Layout
) -> dict[str, np.ndarray]:
    """Returns the annotators' labels in each group.

    A blank cell is unlabelled. If empty cells mean that no label applies, they do so on the rows of
    a sheet that its annotator has reached.
    """
    typed = {group: _labels(frame, group, layout, "unlabelled") for group in layout.labels}
    if layout.empty_labels != "none":
        return typed
    reached = _reached(cells, np.any([answered(x) for x in typed.values()], axis=0))
    if (left := (cells[STATUS] == SHEET).to_numpy() & ~reached).any() and frame.shape[1]:
        warn(
            f"Counting {plural(left.sum(), 'blank row')} of a sheet as unlabelled, starting at "
            f"{said.where_first(left)}. An annotator may not have read the rows after their last "
            "label, or the dialogues without any. If no label applies to those rows, choose "
            f"{columns.NO_LABEL} on their dialogue's last row."
        )
    return {x: np.where(reached, _labels(frame, x, layout, "none"), typed[x]) for x in typed}


def _labels(frame: pd.DataFrame, group: str, layout: Layout, empty_labels: str) -> np.ndarray:
    """Reads one group. Labels from a drop-down are mapped already, so they aren't mapped again."""
    label_map = layout.label_map_of(group)
    label_map |= {new: new for new in label_map.values()}
    plain = replace(layout, indicators=(), label_map=label_map, empty_labels=empty_labels)
    return read_group(frame, group, plain)[0]


def _reached(cells: pd.DataFrame, filled: np.ndarray) -> np.ndarray:
    """Marks the rows of sheets that their annotators have read, working from the top down.

    Those are in a dialogue that has a label, and no further down than the sheet's last label.
    """
    rows = cells.assign(filled=filled).sort_values([columns.RUN, columns.PLACE])
    begun = rows.groupby(["workbook", "file", "id"])["filled"].transform("any")
    before_last = rows[::-1].groupby("workbook")["filled"].cummax()
    return (begun & before_last & (rows[STATUS] == SHEET)).sort_index().to_numpy()


def _shown(row: int, text: str, cells: dict, answers: dict) -> Shown:
    is_answered = any(cell is not None for cell in answers.values())
    drawn = None
    if cells[STATUS] == RANDOM:
        drawn = DrawRecord(
            draw=cells[columns.DRAW],
            run=int(cells[columns.RUN]),
            number=int(cells[columns.NUMBER]),
            chance=cells[columns.CHANCE],
            unlabelled_rows=int(cells[columns.DRAWN_FROM]),
            labelled_before=cells[columns.LABELLED_BEFORE],
            answered=is_answered,
        )
    return Shown(
        row=row,
        workbook=cells["workbook"],
        file=cells["file"],
        dialogue_id=cells["id"],
        place=int(cells[columns.PLACE]),
        text=text,
        text_hash=cells[columns.HASH] or hash_of(text),
        is_piece=cells[columns.SPLIT] != "",
        status=cells[STATUS],
        answers=answers,
        is_answered=is_answered,
        drawn=drawn,
    )


def _require_whole_rows(rows: list[Shown], said: Corpus) -> None:
    """Stops if rows have swapped texts, as they do when only the visible columns are sorted."""
    changed = [row for row in rows if hash_of(row.text) != row.text_hash]
    lost = {(row.workbook, row.text_hash) for row in changed}
    if moved := [row for row in changed if (row.workbook, hash_of(row.text)) in lost]:
        raise InputError(
            f"{said.locate(moved[0].row)}: this workbook has another row's words on "
            f"{plural(len(moved), 'row')}, so the visible columns were sorted or moved without the "
            "hidden ones, which say where each label belongs. Undo that, or sort the visible "
            "columns back. To sort whole rows, use the arrows in the header."
        )


@dataclass(frozen=True)
class Home:
    """A dialogue in which a workbook's rows may belong."""

    file: str
    dialogue_id: str
    utterances: Sequence[int] | np.ndarray
    texts: Sequence[str] | np.ndarray

    def mismatch(self, rows: list[Shown]) -> Shown | None:
        """Returns the first of these rows that this dialogue doesn't have at its place."""
        return next((row for row in rows if not self._has(row)), None)

    def _has(self, row: Shown) -> bool:
        if row.place > len(self.texts):
            return False
        text = self.texts[row.place - 1]
        return text == row.text or hash_of(text) == row.text_hash


class _Placing:
    """Finds each workbook row's utterance in a corpus, by its dialogue id, place and text.

    If the corpus lacks a dialogue that a sheet has, that dialogue is added, and its utterances are
    numbered after the corpus's. The short runs of rows that `review` shows are added only if there
    is no dialogue to look in.
    """

    def __init__(self, corpus: Corpus, rows: list[Shown]) -> None:
        self.corpus = corpus
        self.utterance: dict[int, int] = {}  # by `Shown.row`
        self.added: list[tuple[str, Shown]] = []  # each new utterance's key and first row
        self.homes: dict[str, list[Home]] = defaultdict(list)  # by id
        for utterances in corpus.by_dialogue().values():
            file, _, name = corpus.key[utterances[0]].partition(KEY_SEPARATOR)
            self.homes[name].append(Home(file, name, utterances, corpus.text[utterances]))
        if self.homes or any(row.status == SHEET for row in rows):
            self._place(rows)
        else:
            for run in _runs(rows):
                self._add(run, f"{_file_of(run[0])} (from {run[0].place})".strip())

    def _place(self, rows: list[Shown]) -> None:
        dialogues = defaultdict(list)  # Sheets come first, since a review may have been of one.
        for row in sorted(rows, key=lambda row: (row.status != SHEET, row.row)):
            dialogues[row.workbook, row.file, row.dialogue_id].append(row)
        tables = [home for homes in self.homes.values() for home in homes]
        new = []
        for own in dialogues.values():
            own.sort(key=lambda row: row.place)
            if home := self._home(own):
                self.utterance |= {row.row: int(home.utterances[row.place - 1]) for row in own}
            else:
                self.homes[own[0].dialogue_id].append(self._add(own, _file_of(own[0])))
                new.append(own)
        self._require_same_ids(new, tables)
        for own in new:
            if own[0].status != SHEET:
                raise self._stop(own[0], "no other file has this row of the workbook.")

    def _home(self, rows: list[Shown]) -> Home | None:
        """Returns the dialogue that these rows belong to, or None if the corpus lacks it."""
        first = rows[0]
        homes = self.homes[first.dialogue_id]
        same_name = [home for home in homes if _base_name(home.file) == _base_name(first.file)]
        same_file = [home for home in same_name if home.file == first.file] or same_name
        if same_file or (first.file and not first.dialogue_id):
            homes = same_file
        fitting = [home for home in homes if not home.mismatch(rows)]
        if len(fitting) > 1:
            files = listing([home.file for home in fitting], 3)
            raise self._stop(first, f"this row could belong to any of {files}, which are alike.")
        if fitting or not homes:
            return next(iter(fitting), None)
        if first.status == SHEET and any(is_recut([x.text for x in rows], y.texts) for y in homes):
            return None  # It is added, and of the two copies the labelled one is used.
        row = homes[0].mismatch(rows) or first
        raise self._stop(
            row,
            f"the workbook has {listing([row.text])} as utterance {row.place:,} of "
            f"{_name(homes[0])}, and the transcript doesn't.",
        )

    def _stop(self, row: Shown, reason: str) -> InputError:
        advice = FOR_PIECES if row.is_piece else ADVICE
        return InputError(f"{self.corpus.locate(row.row)}: {reason} {advice}")

    def _require_same_ids(self, dialogues: list[list[Shown]], homes: list[Home]) -> None:
        """Stops if the corpus has a new dialogue under another id, since it would count twice."""
        wanted = defaultdict(list)
        for rows in dialogues:
            longest = max(rows, key=lambda row: len(row.text))
            wanted[longest.place, longest.text].append(rows)
        for home in homes if wanted else ():
            shared = wanted.keys() & enumerate(home.texts, 1)
            for rows in chain.from_iterable(map(wanted.__getitem__, shared)):
                if not home.mismatch(rows):
                    raise InputError(
                        f"{self.corpus.locate(rows[0].row)}: the workbook has these words in "
                        f"{_name(rows[0])}, and the transcript has them in {_name(home)}. An id or "
                        "a file's name has changed, as when a spreadsheet saves 007 as 7. Make "
                        "them the same again."
                    )

    def _add(self, rows: list[Shown], file: str) -> Home:
        """Makes a dialogue of these rows, with one utterance for each place."""
        start = len(self.added)
        numbers: dict[tuple[int, str], int] = {}
        for row in rows:
            if (row.place, row.text_hash) not in numbers:
                numbers[row.place, row.text_hash] = len(self.corpus) + len(self.added)
                self.added.append((file + KEY_SEPARATOR + row.dialogue_id, row))
            self.utterance[row.row] = numbers[row.place, row.text_hash]
        texts = [row.text for _, row in self.added[start:]]
        return Home(file, rows[0].dialogue_id, list(numbers.values()), texts)


def _runs(rows: list[Shown]) -> list[list[Shown]]:
    """Groups rows into runs of consecutive places, whichever workbooks they come from."""
    dialogues: dict[tuple[str, str], list[list[Shown]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.place):
        runs = dialogues[_base_name(row.file), row.dialogue_id]
        if not runs or row.place > runs[-1][-1].place + 1:
            runs.append([])
        runs[-1].append(row)
    return [run for _, runs in sorted(dialogues.items()) for run in runs]


def _file_of(row: Shown) -> str:
    return ": ".join(filter(None, (row.workbook, row.file)))


def _base_name(file: str) -> str:
    """Returns a file's bare name, without its folder and without any workbook's name before it."""
    return PureWindowsPath(file.rpartition(": ")[2]).name


def _name(dialogue: Home | Shown) -> str:
    name = dialogue.dialogue_id.replace(KEY_SEPARATOR, ": ") or dialogue.file
    return f"the dialogue {name!r}" if name else "its dialogue"


def with_answers(
    corpus: Corpus, said: Corpus, frame: pd.DataFrame, layout: Layout, read_labels: bool
) -> Corpus:
    """Returns the corpus with the workbooks' labels, and with any dialogues that only they have.

    Args:
        corpus: The utterances of the table's other rows.
        said: An utterance for each row of `frame` that comes from a workbook.

    Raises:
        InputError: If a row can't be matched to an utterance with certainty.
    """
    rows = _read_shown(frame, said, layout, read_labels)
    if layout.empty_labels == "none" and any(row.status in (SHEET, RANDOM) for row in rows):
        corpus = (
            corpus.with_blank_dialogues_unlabelled()
        )  # Such rows are drawn from unlabelled ones.
    placing = _Placing(corpus, rows)
    added = said.take(np.searchsorted(said.row, [row.row for _, row in placing.added]))
    key = objects(key for key, _ in placing.added)
    blank = dict.fromkeys(added.labels, np.full(len(added), None))
    added = with_roles(replace(added, key=key, dialogue=distinct(key)[0], labels=blank), layout, {})
    joined = replace(
        Corpus.joined([corpus, added]),
        utterance_of_row=corpus.utterance_of_row.copy(),
        locate=corpus.locate,
        notes=corpus.notes,
        utter_index=np.concatenate([corpus.utter_index, added.utter_index]),
    )
    showings = defaultdict(list)
    _spell_as(corpus, rows)
    for row in rows:
        joined.utterance_of_row[row.row] = placing.utterance[row.row]
        showings[placing.utterance[row.row]].append(row)
    for utterance, own in showings.items():
        _take_answers(joined, utterance, own)
    _report_disagreement(joined)
    if not len(corpus):
        return joined
    filled = plural(sum(row.is_answered for row in rows), "workbook row")
    return joined.with_note(
        f"Added the labels from {filled}. Rows that were left blank, such as those shown only as "
        "context, change nothing."
    )


def _take_answers(corpus: Corpus, utterance: int, showings: list[Shown]) -> None:
    """Labels an utterance by the workbooks' vote. Those that asked for a check overrule others."""
    own = {group: cells[utterance] for group, cells in corpus.labels.items()}
    was_labelled = any(cell is not None for cell in own.values())
    annotators = dict(corpus.answers[utterance] or ({TABLE: own} if was_labelled else {}))
    # A workbook may also show a row as context. The label where it asks for one comes first.
    filled = [row for row in showings if row.is_answered]
    by_annotator: dict[str, Shown] = {}
    for row in sorted(filled, key=lambda row: row.status == SEEN):
        by_annotator.setdefault(row.workbook, row)
    checks = [row for row in by_annotator.values() if row.status == CHECK]
    for group, cells in corpus.labels.items():
        for voters in (by_annotator.values(), checks):
            if (answer := vote([row.answers[group] for row in voters])) is not None:
                cells[utterance] = answer
    annotators |= {
        row.workbook: row.answers for row in by_annotator.values() if row.status != CHECK
    }
    corpus.answers[utterance] = annotators if len(annotators) > 1 else None
    corpus.draws[utterance] = tuple(row.drawn for row in showings if row.drawn) or None
    corpus.reviewed[utterance] = not was_labelled and all(row.status != SHEET for row in showings)
    if statuses := {row.status for row in by_annotator.values()}:
        corpus.labelled_in[utterance] = "sheet" if statuses == {SHEET} else "review"
        corpus.picked[utterance] = statuses <= ({PICKED} if was_labelled else {PICKED, CHECK})


def _spell_as(corpus: Corpus, rows: list[Shown]) -> None:
    """Gives each label in the workbooks the spelling that it has in the table."""
    for group, cells in corpus.labels.items():
        known = {name_key(label): label for label in count_labels(cells)}
        for row in rows:
            if labels := row.answers[group]:
                row.answers[group] = tuple(known.get(name_key(x), x) for x in labels)


def _report_disagreement(corpus: Corpus) -> None:
    shared = np.flatnonzero(corpus.answers.astype(bool) & (corpus.labelled_in != ""))
    disputed = [number for number in shared.tolist() if _disagree(corpus.answers[number])]
    if disputed:
        annotators = dict.fromkeys(name for number in disputed for name in corpus.answers[number])
        warn(
            f"{listing(annotators)} disagree on {plural(len(disputed), 'row')}, out of "
            f"{len(shared):,} that more than one of them labelled. The first is "
            f"{corpus.where(disputed[0])}. The workbooks' commonest label is used, or in a tie the "
            "first workbook's. `role-slu check` shows how well the annotators agree."
        )


def _disagree(annotators: dict[str, dict[str, tuple[str, ...] | None]]) -> bool:
    groups = next(iter(annotators.values()))
    return any(len({own[group] for own in annotators.values()} - {None}) > 1 for group in groups)
