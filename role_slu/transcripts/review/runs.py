"""Find where a review workbook's runs of rows belong: in another file's dialogue, or alone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from heapq import nlargest

import numpy as np
import pandas as pd

from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.names import caseless
from role_slu.transcripts.words import count_words

ANCHORS = 3  # a run is looked up by its longest texts
DISTINCTIVE_WORDS = 12  # fewer can be the same by chance
ALIKE = 0.8  # a text whose spelling a coder corrected is still the same utterance


@dataclass(frozen=True)
class Run:
    """A workbook's rows for consecutive utterances of one dialogue."""

    file: str
    id: str
    rows: np.ndarray
    places: np.ndarray
    texts: list[str]


def find_runs(shown: Corpus, places: np.ndarray) -> list[Run]:
    """In spoken order, however the coder sorted the sheet."""
    order = np.lexsort((places, shown.dialogue))
    gaps = (np.diff(shown.dialogue[order]) != 0) | (np.diff(places[order]) > 1)
    return [
        Run(*_file_and_id(shown.key[rows[0]]), rows, places[rows], shown.text[rows].tolist())
        for rows in np.split(order, np.flatnonzero(gaps) + 1)
    ]


def sources(runs: list[Run], corpus: Corpus) -> Iterator[tuple[Run, np.ndarray]]:
    """The runs that the corpus has too, each with its utterances there."""
    order = np.argsort(corpus.dialogue, kind="stable")
    spoken = corpus.take(order)
    place = pd.Series(spoken.dialogue).groupby(spoken.dialogue).cumcount().to_numpy() + 1
    anchors = {run.texts[n] for run in runs for n in _anchors(run)}
    holders = defaultdict(list)
    for at in np.flatnonzero(pd.Index(spoken.text, object).isin(anchors)).tolist():
        holders[_file_and_id(spoken.key[at])[1], spoken.text[at]].append(at)

    dialogues = defaultdict(list)
    for run in runs:
        dialogues[run.file, run.id].append(run)
    for (file, name), own in dialogues.items():
        found: dict[str, dict[int, np.ndarray]] = defaultdict(dict)
        for number, run in enumerate(own):
            first = run.places[0]
            starts = {
                at - (run.places[n] - first)
                for n in _anchors(run)
                for at in holders[name, run.texts[n]]
            }
            # Rows may have been added to the source since, so the nearest place is taken.
            for start in sorted(filter((0).__le__, map(int, starts)), key=place.__getitem__):
                if _is_at(run, spoken, there := start + run.places - first):
                    best = found[spoken.key[start]].setdefault(number, there)
                    if abs(place[start] - first) < abs(place[best[0]] - first):
                        found[spoken.key[start]][number] = there
        ranks = {}
        for key, matches in found.items():
            rows = np.concatenate(list(matches.values()))
            in_place = all(place[there[0]] == own[n].places[0] for n, there in matches.items())
            other = _file_and_id(key)[0]
            named = bool(name) or file.endswith(other)
            if (in_place and named) or count_words(spoken.text[rows]).sum() >= DISTINCTIVE_WORDS:
                ranks[key] = (
                    len(rows),
                    in_place,
                    file.endswith(other),
                    SequenceMatcher(None, file, other).ratio(),
                )
        if ranks:
            matches = found[max(ranks, key=ranks.__getitem__)]
            yield from ((own[number], order[there]) for number, there in matches.items())


def stretches(runs: list[Run]) -> list[list[Run]]:
    """The runs, with those together that several workbooks have of the same utterances."""
    dialogues: dict[tuple[str, str], list[tuple[dict[int, str], list[Run]]]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.places[0]):
        # A workbook's name comes before that of its rows' own file, if it names one.
        file = run.file.rpartition(": ")[2] if ": " in run.file or not run.id else ""
        texts = dict(zip(run.places.tolist(), run.texts, strict=True))
        for known, together in dialogues[file, run.id]:
            shared = texts.keys() & known.keys()
            if shared and all(_alike(texts[place], known[place]) for place in shared):
                known.update(texts)
                together.append(run)
                break
        else:
            dialogues[file, run.id].append((texts, [run]))
    return [together for dialogue in dialogues.values() for _, together in dialogue]


def _file_and_id(key: str) -> tuple[str, str]:
    return key.partition(KEY_SEPARATOR)[::2]


def _anchors(run: Run) -> list[int]:
    return nlargest(ANCHORS, range(len(run.texts)), key=lambda n: len(run.texts[n]))


def _is_at(run: Run, spoken: Corpus, there: np.ndarray) -> bool:
    if there[-1] >= len(spoken) or spoken.dialogue[there[0]] != spoken.dialogue[there[-1]]:
        return False
    texts = spoken.text[there].tolist()
    same = sum(one == other for one, other in zip(run.texts, texts, strict=True))
    return 2 * same >= len(texts) and all(map(_alike, run.texts, texts))


def _alike(one: str, other: str) -> bool:
    if one == other:
        return True
    one, other = caseless(one)[:1000], caseless(other)[:1000]  # comparing takes quadratic time
    return SequenceMatcher(None, one, other, autojunk=False).ratio() >= ALIKE
