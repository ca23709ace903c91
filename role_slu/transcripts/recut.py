"""One conversation that two files hold, such as coded units in one and whole turns in the other.

Two dialogues are one conversation if they have the same id and the same words, however those are
cut into rows. Scripted talk can be alike by chance, so that must hold of at least half of the ids
that the two files share.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from role_slu.errors import InputError
from role_slu.layout import Layout
from role_slu.plumbing.console import warn
from role_slu.transcripts.cells import FILE_COLUMN
from role_slu.transcripts.checks.repeated_rows import DISTINCTIVE_WORDS
from role_slu.transcripts.corpus import KEY_SEPARATOR, Corpus
from role_slu.transcripts.words import runs_of, word_pairs

ALIKE = 0.9  # of the shorter copy's pairs of words, since whoever codes also corrects the typing
LOOSELY_ALIKE = 0.3
MOST_LOST = 0.05  # of the words of the copy that is left out
OPENING = 300  # words
Texts = Sequence[str] | np.ndarray


class Dialogue(NamedTuple):
    file: str
    utterances: np.ndarray


Pair = tuple[Dialogue, Dialogue]


def one_copy_each(corpus: Corpus, layout: Layout) -> Corpus:
    """The corpus with one copy of each conversation: the coded one, or else the most finely cut.

    Raises:
        InputError: If another copy has labels or many words that this one lacks.
    """
    if not (pairs := find_copies(corpus, layout)):
        return corpus
    for kept, copy in pairs:
        _require_nothing_lost(corpus, kept, copy)
    kept, copy = pairs[0]
    warn(
        f"{len(pairs):,} conversation(s) are in two files, and count once. The coded copy is used, "
        f"or else the one with more rows: {corpus.where(kept.utterances[0])} in place of "
        f"{corpus.where(copy.utterances[0])}, for example."
    )
    used = np.ones(len(corpus), bool)
    used[np.concatenate([copy.utterances for _, copy in pairs])] = False
    rows = tuple((corpus.row[kept.utterances], corpus.row[copy.utterances]) for kept, copy in pairs)
    return replace(corpus.select(used), copies=rows)


def find_copies(corpus: Corpus, layout: Layout, loosely: bool = False) -> list[Pair]:
    """Each copy that is to be left out, after the one that is to be used.

    `loosely` is for a corpus that has only the beginnings of its texts. It also finds false copies.
    """
    if FILE_COLUMN in layout.dialogue_columns or not corpus.file.any():
        return []
    namesakes, ids, has_label = defaultdict(list), defaultdict(set), corpus.has_label
    dialogues = corpus.by_dialogue().values()
    for utterances in sorted(dialogues, key=lambda x: (-has_label[x].sum(), -len(x))):
        file, _, name = corpus.key[utterances[0]].partition(KEY_SEPARATOR)
        namesakes[name].append(Dialogue(file, utterances))
        ids[file].add(name)
    pairs = []
    holders: dict[int, set[str]] = defaultdict(set)  # the files that hold each conversation
    for name, own in namesakes.items():
        for kept, copy in _copies(own, corpus, bool(name), loosely) if len(own) > 1 else ():
            pairs.append((kept, copy))
            holders[kept.utterances[0]] |= {kept.file, copy.file}
    alike = Counter(two for files in holders.values() for two in permutations(files, 2))
    usual = {(x, y) for (x, y), count in alike.items() if 2 * count >= len(ids[x] & ids[y])}
    return [(kept, copy) for kept, copy in pairs if (kept.file, copy.file) in usual]


def _copies(
    namesakes: list[Dialogue], corpus: Corpus, has_id: bool, loosely: bool
) -> Iterator[Pair]:
    """To save time, each is compared only with the earlier one whose opening it has most of."""
    owner: dict[tuple[str, str], int] = {}  # of each pair of words, or -1 if several have it
    for number, dialogue in enumerate(namesakes):
        texts = corpus.text[dialogue.utterances]
        words = runs_of(texts)
        if votes := Counter(owner[pair] for pair in word_pairs(words) if owner.get(pair, -1) >= 0):
            earlier = namesakes[max(sorted(votes), key=votes.__getitem__)]
            if _same_words(corpus.text[earlier.utterances], texts, has_id, loosely):
                yield earlier, dialogue
                continue
        owner |= {pair: -1 if pair in owner else number for pair in word_pairs(words[:OPENING])}


def is_recut(one: Texts, other: Texts) -> bool:
    """Whether these are all the same words, but for slips of typing, in other rows."""
    same_size = len(runs_of(one)) == len(runs_of(other))
    return same_size and len(one) != len(other) and _same_words(one, other)


def _same_words(one: Texts, other: Texts, has_id: bool = True, loosely: bool = False) -> bool:
    shorter, longer = sorted((runs_of(one), runs_of(other)), key=len)
    if len(shorter) < DISTINCTIVE_WORDS and not loosely:  # so few words may be equal by chance
        return shorter == longer and (has_id or len(one) != len(other))
    shared = len(word_pairs(shorter) & word_pairs(longer))
    return shared >= (LOOSELY_ALIKE if loosely else ALIKE) * len(word_pairs(shorter))


def _require_nothing_lost(corpus: Corpus, kept: Dialogue, copy: Dialogue) -> None:
    one, other = corpus.take(kept.utterances), corpus.take(copy.utterances)
    both = f"{one.where(0)} and {other.where(0)} begin the same conversation"
    if not _codes(other) <= _codes(one):
        raise InputError(
            f"{both}, with different labels, so it would be counted twice. Keep it in one file. If "
            f"each file is one coder's copy of the same rows, use --coder {FILE_COLUMN}."
        )
    if len(runs_of(one.text)) < (1 - MOST_LOST) * len(runs_of(other.text)):
        raise InputError(
            f"{both}, but the first has only part of it, and that part would be counted twice. "
            "Add the rest to the first file without labels, or remove that part from the second."
        )


def _codes(corpus: Corpus) -> set[tuple]:
    coded = corpus.take(corpus.has_label)
    return set(zip(coded.text, *coded.labels.values(), strict=True))
