"""Stop where what was read doesn't look like talk, as when a file's layout was misunderstood."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow.compute as pc

from role_slu.layout import Layout
from role_slu.transcripts.cells import distinct, listing, matching, objects, text_array
from role_slu.transcripts.checks.missing_columns import NO_SPEAKERS
from role_slu.transcripts.clock import TIME
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import find_name
from role_slu.transcripts.parsing.speakers import speaks_again
from role_slu.transcripts.words import count_words

FEW_ROWS = 6  # in a smaller table, or a file twice this size among others, a pattern may be chance
SHARED_CHARACTERS = 10  # fewer can end one row and start the next by chance
# A line's number before a name, or a time or a piece of one anywhere in it.
_NUMBER_OR_TIME = re.compile(rf"^\W*\d+\W*\s|{TIME}|\b[ap]\.?m\b\.?", re.IGNORECASE)
_WAYS_IN = (
    "In a table, name the right columns with --speaker and --text. In typed text, say how a line "
    "opens a turn, as in --line '{time} {speaker}: {text}', where {} skips something. In JSON, say "
    "where the utterances are with --records."
)
_IF_PEOPLE = "If these really are the speakers, use --speakers people."


def not_talk(corpus: Corpus, layout: Layout, has_ids: bool, guessed: set[str]) -> str | None:
    """Why to stop. `guessed` are the options for which a column of a usual name was taken."""
    if len(corpus) < FEW_ROWS:
        return None
    # Each sign of a misread: the share of a file's rows that it takes, what it is, and a way past.
    signs: list[tuple[Callable[[Corpus], np.ndarray], float, str, str]] = []
    if layout.speakers == "auto":
        signs += [
            (_sentence_for_speaker, 0.25, "speakers look like sentences", _IF_PEOPLE),
            (_numbered_speaker, 0.25, "speakers differ only by a number or a time", _IF_PEOPLE),
            (_only_turn, 0.75, "hardly anybody speaks twice", f"{NO_SPEAKERS} {_IF_PEOPLE}"),
            (_name_for_text, 0.45, "texts are mostly speakers' names", _IF_PEOPLE),
        ]
    signs.append((_time_for_text, 0.45, "texts are mostly times, or names before a colon", ""))
    if "text" in guessed:
        past = f"If they are the text, use --text {layout.text_column!r}."
        signs.append((_number_for_text, 0.9, f"{layout.text_column!r} holds numbers", past))
    for sign, share, what, past in signs:
        if len(rows := _in_excess(sign(corpus), share, corpus)):
            return f"{_shown(corpus, rows, what)} {_WAYS_IN} {past}".rstrip()
    if not layout.allow_repeats and len(rows := _in_excess(_carries_over(corpus), 0.3, corpus)):
        return (
            f"{_shown(corpus, rows, 'rows repeat the last words of the row before')} Rolling "
            "captions and a recogniser's partial results do so: export the final text instead. If "
            "people really say this, use --allow-repeats."
        )
    if "speaker" in guessed and not corpus.changes(corpus.name).any():
        return (
            f"{corpus.where(0)}: {layout.speaker!r} was taken for the speakers, but never changes "
            f"in a dialogue. Name the speakers' column with --speaker. {NO_SPEAKERS}"
        )
    return None if layout.allow_single_rows else _single_rows(corpus, has_ids)


def unread_replies(corpus: Corpus, others: Iterable[str], layout: Layout) -> str | None:
    """A bot's log may have the user's words as its text, and the bot's in another column."""
    replies = find_name(others, "response", ("reply", "answer", "completion", "bot_response"))
    if not replies or layout.speakers != "auto" or len(set(corpus.name)) > 1:
        return None
    return (
        f"{corpus.where(0)}: there is only one speaker, and the column {replies!r} would not be "
        f"read. If it has another's words, give --text twice: with the first speaker's column, and "
        f"with {replies!r}. If not, use --speakers one."
    )


def _in_excess(marked: np.ndarray, share: float, corpus: Corpus) -> np.ndarray:
    """The marked utterances of the files, or the table, in which they are more than that share."""
    count, size = np.bincount(corpus.file, marked), np.bincount(corpus.file)
    files = (count > share * size) & (size >= 2 * FEW_ROWS)
    overall = marked.sum() >= 3 and marked.mean() > share
    return np.flatnonzero(marked & (overall | files[corpus.file]))


def _shown(corpus: Corpus, rows: np.ndarray, what: str) -> str:
    examples = (f"{listing([corpus.name[x]])} says {listing([corpus.text[x]])}" for x in rows[:3])
    return f"{corpus.where(rows[0])}: this seems misread, as {what}: {'; '.join(examples)}."


def _sentence_for_speaker(corpus: Corpus) -> np.ndarray:
    """The first row of each speaker who has the length or the ending of a sentence."""
    codes, names = distinct(corpus.speaker)
    words, cells = count_words(objects(names)), text_array(names)
    ended = matching(cells, "[?!\u3002\uff1f\uff01]$") | (matching(cells, r"\.$") & (words >= 3))
    first = np.zeros(len(corpus), bool)
    first[np.unique(codes, return_index=True)[1]] = True
    return first & ((words >= 6) | ended)[codes]


def _numbered_speaker(corpus: Corpus) -> np.ndarray:
    """The rows whose speaker the dialogue had first with another number or time in the name."""
    codes, names = distinct(corpus.speaker)
    stems = [re.sub(r"\W+", "", _NUMBER_OR_TIME.sub("", name)) or name for name in names]
    if len(set(stems)) == len(names):
        return np.zeros(len(corpus), bool)
    person = corpus.dialogue * len(names) + distinct(objects(stems))[0][codes]
    _, first, own = np.unique(person, return_index=True, return_inverse=True)
    return codes != codes[first[own]]


def _only_turn(corpus: Corpus) -> np.ndarray:
    """The rows of speakers who are new to a dialogue that has many."""
    new = ~speaks_again(corpus) & (corpus.speaker != "")
    return new & (np.bincount(corpus.dialogue, new) >= FEW_ROWS)[corpus.dialogue]


def _name_for_text(corpus: Corpus) -> np.ndarray:
    names = text_array([name for name in set(corpus.name) if name])
    return pc.is_in(text_array(corpus.text), names).to_numpy(zero_copy_only=False)


def _time_for_text(corpus: Corpus) -> np.ndarray:
    times = rf"(\d+[-/.]\d+[-/.]\d+[T, ]*)?{TIME}(\W+{TIME})?Z?"
    return matching(text_array(corpus.text), rf"^\W*{times}\W*$|^\S{{1,30}}( \S{{1,30}})?:\s*$")


def _number_for_text(corpus: Corpus) -> np.ndarray:
    return matching(text_array(corpus.text), r"^\S*\d$")


def _carries_over(corpus: Corpus) -> np.ndarray:
    """The rows that open with the end of the same speaker's row before, and are not its copy."""
    marked = np.zeros(len(corpus), bool)
    rows = np.flatnonzero((corpus.previous >= 0) & ~corpus.changes(corpus.name))
    pairs = zip(rows.tolist(), corpus.text[corpus.previous[rows]], corpus.text[rows], strict=True)
    for row, before, text in pairs:
        if len(text) >= SHARED_CHARACTERS and (at := before.rfind(text[:SHARED_CHARACTERS])) >= 0:
            marked[row] = text != before and text.startswith(before[at:])
    return marked


def _single_rows(corpus: Corpus, has_ids: bool) -> str | None:
    sizes = np.unique(corpus.dialogue, return_counts=True)[1]
    sentences = has_ids and len(set(corpus.name)) == 1  # a list of them, by nobody in particular
    if len(sizes) < FEW_ROWS or (sizes == 1).mean() < 0.9 or sentences:
        return None
    cause = "there is a new id on nearly every row" if has_ids else "nearly every file has one row"
    return (
        f"{corpus.where(0)}: {cause}, so no row would have any history. Name the column that the "
        "rows of a conversation share with --dialogue, say where a file's utterances are with "
        "--line or --records, or use --allow-single-rows if each row stands alone."
    )
