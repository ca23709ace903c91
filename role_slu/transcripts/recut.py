"""Finds dialogues that two files both hold, as with labelled units in one and turns in the other.

Two dialogues are copies if they have the same id and the same words, however those are cut into
rows. Scripted talk can be alike by chance, so that must be true of at least half of the ids that
the two files share.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import plural, warn
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.checks.repeated_rows import DISTINCTIVE_WORDS
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.words import runs_of, word_pairs

ALIKE = 0.9  # Copies share this much of their word pairs. Annotators often correct the rest.
LOOSELY_ALIKE = 0.3
MOST_LOST = 0.05  # The copy that is used may lack this share of the other's words.
FIRST_WORDS = 300  # Likely copies are found by this many of a dialogue's first words.
Texts = Sequence[str] | np.ndarray


class Version(NamedTuple):
    """A dialogue as one file has it."""

    file: str
    utterances: np.ndarray


Pair = tuple[Version, Version]


def one_copy_each(corpus: Corpus, layout: Layout) -> Corpus:
    """Keeps one copy of each dialogue: the labelled one, or else the one with the most rows.

    Raises:
        InputError: If another copy has labels or many words that this one lacks.
    """
    if not (pairs := find_copies(corpus, layout)):
        return corpus
    for kept, copy in pairs:
        _require_nothing_lost(corpus, kept, copy)
    kept, copy = pairs[0]
    warn(
        f"Found {plural(len(pairs), 'dialogue')} in more than one file. To count each once, only "
        "the labelled copy is used, or else the one with more rows: for example "
        f"{corpus.where(kept.utterances[0])}, in place of {corpus.where(copy.utterances[0])}."
    )
    used = np.ones(len(corpus), bool)
    used[np.concatenate([copy.utterances for _, copy in pairs])] = False
    rows = tuple((corpus.row[kept.utterances], corpus.row[copy.utterances]) for kept, copy in pairs)
    return replace(corpus.select(used), copies=rows)


def find_copies(corpus: Corpus, layout: Layout, loosely: bool = False) -> list[Pair]:
    """Returns pairs of the copy to use and a copy to leave out.

    Match `loosely` if the corpus has only the beginnings of its texts. It may find false copies.
    """
    if FILE_COLUMN in layout.dialogue_columns or not corpus.file.any():
        return []
    namesakes = defaultdict(list)  # the dialogues that have each id
    ids = defaultdict(set)  # of each file
    has_label = corpus.has_label
    dialogues = corpus.by_dialogue().values()
    for utterances in sorted(dialogues, key=lambda x: (-has_label[x].sum(), -len(x))):
        file, _, name = corpus.key[utterances[0]].partition(KEY_SEPARATOR)
        namesakes[name].append(Version(file, utterances))
        ids[file].add(name)
    pairs = []
    holders: dict[int, set[str]] = defaultdict(set)  # the files that hold each dialogue
    for name, own in namesakes.items():
        for kept, copy in _copies(own, corpus, bool(name), loosely) if len(own) > 1 else ():
            pairs.append((kept, copy))
            holders[kept.utterances[0]] |= {kept.file, copy.file}
    alike = Counter(two for files in holders.values() for two in permutations(files, 2))
    usual = {(x, y) for (x, y), count in alike.items() if count >= len(ids[x] & ids[y]) / 2}
    return [(kept, copy) for kept, copy in pairs if (kept.file, copy.file) in usual]


def _copies(
    namesakes: list[Version], corpus: Corpus, has_id: bool, loosely: bool
) -> Iterator[Pair]:
    """Yields the copies among dialogues that have one id.

    To save time, each is compared only with the earlier one whose opening it shares the most of.
    """
    owner: dict[tuple[str, str], int] = {}  # which opening has each pair of words; -1 if several do
    for number, dialogue in enumerate(namesakes):
        texts = corpus.text[dialogue.utterances]
        words = runs_of(texts)
        if votes := Counter(owner[pair] for pair in word_pairs(words) if owner.get(pair, -1) >= 0):
            earlier = namesakes[max(sorted(votes), key=votes.__getitem__)]
            if _same_words(corpus.text[earlier.utterances], texts, has_id, loosely):
                yield earlier, dialogue
                continue
        owner |= {pair: -1 if pair in owner else number for pair in word_pairs(words[:FIRST_WORDS])}


def is_recut(one: Texts, other: Texts) -> bool:
    """Returns whether these are the same words, apart from typing slips, cut into other rows."""
    same_size = len(runs_of(one)) == len(runs_of(other))
    return same_size and len(one) != len(other) and _same_words(one, other)


def _same_words(one: Texts, other: Texts, has_id: bool = True, loosely: bool = False) -> bool:
    shorter, longer = sorted((runs_of(one), runs_of(other)), key=len)
    if len(shorter) < DISTINCTIVE_WORDS and not loosely:  # so few words may be equal by chance
        return shorter == longer and (has_id or len(one) != len(other))
    shared = len(word_pairs(shorter) & word_pairs(longer))
    return shared >= (LOOSELY_ALIKE if loosely else ALIKE) * len(word_pairs(shorter))


def _require_nothing_lost(corpus: Corpus, kept: Version, copy: Version) -> None:
    one, other = corpus.take(kept.utterances), corpus.take(copy.utterances)
    both = f"{one.where(0)} and {other.where(0)} begin the same dialogue"
    if not _labelled_rows(other) <= _labelled_rows(one):
        raise InputError(
            f"{both}, with different labels, so it would be counted twice. Keep it in one file. If "
            f"each file is one annotator's copy of the same rows, use --coder {FILE_COLUMN}."
        )
    if len(runs_of(one.text)) < (1 - MOST_LOST) * len(runs_of(other.text)):
        raise InputError(
            f"{both}, but the first has only part of it, and that part would be counted twice. "
            "Add the rest to the first file without labels, or remove that part from the second."
        )


def _labelled_rows(corpus: Corpus) -> set[tuple]:
    labelled = corpus.take(corpus.has_label)
    return set(zip(labelled.text, *labelled.labels.values(), strict=True))
