"""Finds each workbook row's own utterance, by its dialogue's id, its place and its text."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

import numpy as np

from role_slu.errors import InputError
from role_slu.transcripts.cells import listing
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.review.shown import Shown
from role_slu.transcripts.review_columns import SHEET

ADVICE = (
    "Give the table that the workbook was made from, unchanged, and with the same options. If it "
    "was made with --split, give the same model too."
)


@dataclass(frozen=True)
class Home:
    """A dialogue in which a workbook's rows may belong."""

    file: str
    dialogue_id: str
    utterances: np.ndarray
    texts: Sequence[str]

    def misfit(self, rows: list[Shown]) -> Shown | None:
        """The first of these rows that this dialogue doesn't have at its place."""
        for row in rows:
            if row.place > len(self.texts) or not row.says(self.texts[row.place - 1]):
                return row
        return None


class Placing:
    """Gives each row the number of its utterance in the corpus.

    Rows whose dialogue the corpus lacks become new utterances, which are numbered on from its own.
    """

    def __init__(self, corpus: Corpus, locate: Callable[[int], str]) -> None:
        self.locate, self.size = locate, len(corpus)
        self.utterance: dict[int, int] = {}  # by `Shown.row`
        self.added: list[tuple[str, Shown]] = []  # each new utterance's key and first row
        self.homes: dict[str, list[Home]] = defaultdict(list)  # by id
        for utterances in corpus.by_dialogue().values():
            file, _, name = corpus.key[utterances[0]].partition(KEY_SEPARATOR)
            self.homes[name].append(Home(file, name, utterances, corpus.text[utterances]))

    def place(self, rows: list[Shown], pieces_wait: bool) -> None:
        """With `pieces_wait`, the corpus is not split yet, so pieces are not looked for."""
        dialogues = defaultdict(list)
        for row in sorted(rows, key=lambda row: (row.status != SHEET, row.row)):
            dialogues[row.coder, row.file, row.dialogue_id].append(row)
        tables = [home for homes in self.homes.values() for home in homes]
        sheets, strays = [], []
        for own in dialogues.values():
            own.sort(key=lambda row: row.place)
            if home := None if pieces_wait and own[0].is_piece else self._home(own):
                self.utterance |= {row.row: int(home.utterances[row.place - 1]) for row in own}
            elif own[0].status == SHEET:
                home = self._add(own, _file_of(own[0]))
                self.homes[home.dialogue_id].append(home)
                sheets.append(own)
            else:
                strays.append(own)
        self._require_same_ids(sheets, tables)
        self._require_same_ids(strays, [home for homes in self.homes.values() for home in homes])
        for run in _runs(strays):
            self._add(run, f"{_file_of(run[0])} (from {run[0].place})".strip())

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
            raise InputError(
                f"{self.locate(first.row)}: this row of a coder's workbook could belong to any of "
                f"{listing([home.file for home in fitting], 3)}, which have the same words. "
                + ADVICE
            )
        if homes and not fitting:
            row = homes[0].misfit(rows) or first
            raise InputError(
                f"{self.locate(row.row)}: the workbook has {listing([row.text])} as utterance "
                f"{row.place:,} of {_name(homes[0])}, and the transcript doesn't. {ADVICE}"
            )
        return fitting[0] if fitting else None

    def _require_same_ids(self, dialogues: list[list[Shown]], homes: list[Home]) -> None:
        """Rows that the corpus has under another id would be counted twice."""
        wanted = defaultdict(list)
        for rows in dialogues:
            longest = max(rows, key=lambda row: len(row.text))
            wanted[longest.place, longest.text].append(rows)
        for home in homes if wanted else ():
            for place_and_text in wanted.keys() & enumerate(home.texts, 1):
                for rows in wanted[place_and_text]:
                    if not rows[0].is_piece and not home.misfit(rows):
                        raise InputError(
                            f"{self.locate(rows[0].row)}: the workbook has these words in "
                            f"{_name(rows[0])}, and the transcript has them in {_name(home)}. "
                            "An id or a file's name has changed, as when a spreadsheet saves 007 "
                            "as 7. Make them the same again."
                        )

    def _add(self, rows: list[Shown], file: str) -> Home:
        """Makes a dialogue of these rows, with one utterance for each place."""
        start, numbers = self.size + len(self.added), dict[int, int]()
        for row in rows:
            if row.place not in numbers:
                numbers[row.place] = start + len(numbers)
                self.added.append((file + KEY_SEPARATOR + row.dialogue_id, row))
            self.utterance[row.row] = numbers[row.place]
        texts = [row.text for _, row in self.added[start - self.size :]]
        return Home(file, rows[0].dialogue_id, np.array(list(numbers.values())), texts)


def _runs(dialogues: list[list[Shown]]) -> list[list[Shown]]:
    """The runs of consecutive places. Workbooks that show the same utterances share a run."""
    runs: list[list[Shown]] = []
    by_name = defaultdict(list)
    for rows in dialogues:
        by_name[_base_name(rows[0].file), rows[0].dialogue_id].append(rows)
    for workbooks in by_name.values():
        together = sorted((row for rows in workbooks for row in rows), key=lambda row: row.place)
        places = {row.place for row in together}
        agree = len({(row.place, row.text_hash) for row in together}) == len(places)
        for rows in [together] if agree else workbooks:
            for before, row in zip([None, *rows], rows, strict=False):
                if before is None or row.place > before.place + 1:
                    runs.append([])
                runs[-1].append(row)
    return runs


def _file_of(row: Shown) -> str:
    return ": ".join(filter(None, (row.coder, row.file)))


def _base_name(file: str) -> str:
    """Without the workbook that holds its rows, and without its folder on any system."""
    return PureWindowsPath(file.rpartition(": ")[2]).name


def _name(dialogue: Home | Shown) -> str:
    name = dialogue.dialogue_id.replace(KEY_SEPARATOR, ": ") or dialogue.file
    return f"the dialogue {name!r}" if name else "its dialogue"
