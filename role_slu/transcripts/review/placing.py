"""Finds each workbook row's own utterance, by its dialogue's id, its place and its text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.recut import is_recut
from role_slu.transcripts.review.shown import Shown
from role_slu.transcripts.review_columns import SHEET, hash_of

ADVICE = "Give the table that the workbook was made from, unchanged, and with the same options."
FOR_PIECES = (
    "The workbook was made with `review --split`. Run `role-slu split FILES --model MODEL -o "
    "units.csv` with the files and the model that `review` had, and give units.csv in their place."
)


@dataclass(frozen=True)
class Home:
    """A dialogue in which a workbook's rows may belong."""

    file: str
    dialogue_id: str
    utterances: Sequence[int] | np.ndarray
    texts: Sequence[str] | np.ndarray

    def misfit(self, rows: list[Shown]) -> Shown | None:
        """The first of these rows that this dialogue doesn't have at its place."""
        for row in rows:
            if row.place > len(self.texts):
                return row
            text = self.texts[row.place - 1]
            if text != row.text and hash_of(text) != row.text_hash:
                return row
        return None


class Placing:
    """Gives each row the number of its utterance in the corpus.

    A sheet's dialogue that the corpus lacks is added to it, with utterances that are numbered on
    from its own. The runs of `review` are added only where there is no dialogue to look in.
    """

    def __init__(self, corpus: Corpus, rows: list[Shown]) -> None:
        self.locate, self.size = corpus.locate, len(corpus)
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
        dialogues = defaultdict(list)  # sheets come first, since a review may have been of one
        for row in sorted(rows, key=lambda row: (row.status != SHEET, row.row)):
            dialogues[row.coder, row.file, row.dialogue_id].append(row)
        tables, new = [home for homes in self.homes.values() for home in homes], []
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
                raise self._stop(own[0], "no other file has this row of a coder's workbook.")

    def _home(self, rows: list[Shown]) -> Home | None:
        first = rows[0]
        homes = self.homes[first.dialogue_id]
        same_file = [x for x in homes if x.file == first.file] or [
            x for x in homes if _base_name(x.file) == _base_name(first.file)
        ]
        if same_file or (first.file and not first.dialogue_id):
            homes = same_file
        fitting = [home for home in homes if not home.misfit(rows)]
        if len(fitting) > 1:
            files = listing([home.file for home in fitting], 3)
            raise self._stop(first, f"this row could belong to any of {files}, which are alike.")
        if fitting or not homes:
            return next(iter(fitting), None)
        if first.status == SHEET and any(is_recut([x.text for x in rows], y.texts) for y in homes):
            return None  # it is added, and of the two copies the coded one is used
        row = homes[0].misfit(rows) or first
        raise self._stop(
            row,
            f"the workbook has {listing([row.text])} as utterance {row.place:,} of "
            f"{_name(homes[0])}, and the transcript doesn't.",
        )

    def _stop(self, row: Shown, reason: str) -> InputError:
        return InputError(
            f"{self.locate(row.row)}: {reason} {FOR_PIECES if row.is_piece else ADVICE}"
        )

    def _require_same_ids(self, dialogues: list[list[Shown]], homes: list[Home]) -> None:
        """Rows that the corpus has under another id would be counted twice."""
        wanted = defaultdict(list)
        for rows in dialogues:
            longest = max(rows, key=lambda row: len(row.text))
            wanted[longest.place, longest.text].append(rows)
        for home in homes if wanted else ():
            for place_and_text in wanted.keys() & enumerate(home.texts, 1):
                for rows in wanted[place_and_text]:
                    if not home.misfit(rows):
                        raise InputError(
                            f"{self.locate(rows[0].row)}: the workbook has these words in "
                            f"{_name(rows[0])}, and the transcript has them in {_name(home)}. "
                            "An id or a file's name has changed, as when a spreadsheet saves 007 "
                            "as 7. Make them the same again."
                        )

    def _add(self, rows: list[Shown], file: str) -> Home:
        """Makes a dialogue of these rows, with one utterance for each place."""
        start, numbers = len(self.added), dict[tuple[int, str], int]()
        for row in rows:
            if (row.place, row.text_hash) not in numbers:
                numbers[row.place, row.text_hash] = self.size + len(self.added)
                self.added.append((file + KEY_SEPARATOR + row.dialogue_id, row))
            self.utterance[row.row] = numbers[row.place, row.text_hash]
        texts = [row.text for _, row in self.added[start:]]
        return Home(file, rows[0].dialogue_id, list(numbers.values()), texts)


def _runs(rows: list[Shown]) -> list[list[Shown]]:
    """The runs of consecutive places. Workbooks that show the same utterances share a run."""
    dialogues: dict[tuple[str, str], list[list[Shown]]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.place):
        runs = dialogues[_base_name(row.file), row.dialogue_id]
        if not runs or row.place > runs[-1][-1].place + 1:
            runs.append([])
        runs[-1].append(row)
    return [run for _, runs in sorted(dialogues.items()) for run in runs]


def _file_of(row: Shown) -> str:
    return ": ".join(filter(None, (row.coder, row.file)))


def _base_name(file: str) -> str:
    """Without the workbook that holds its rows, and without its folder on any system."""
    return PureWindowsPath(file.rpartition(": ")[2]).name


def _name(dialogue: Home | Shown) -> str:
    name = dialogue.dialogue_id.replace(KEY_SEPARATOR, ": ") or dialogue.file
    return f"the dialogue {name!r}" if name else "its dialogue"
