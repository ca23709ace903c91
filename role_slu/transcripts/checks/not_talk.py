"""Stop where what was read doesn't look like talk, as when a file's layout was misunderstood."""

from collections.abc import Iterable

import numpy as np

from role_slu.layout import Layout
from role_slu.transcripts.cells import distinct, listing, matching, objects, text_array
from role_slu.transcripts.checks.missing_columns import NO_SPEAKERS
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.names import find_name
from role_slu.transcripts.parsing.speakers import speaks_again
from role_slu.transcripts.words import count_words

FEW_ROWS = 6  # in a smaller table, or a file twice this size among others, a pattern may be chance
SHARED_CHARACTERS = 10  # fewer can end one row and start the next by chance
_FIGURE = r"^(\PL*\d\PL*([AP]M)?|\S*[-_]\w*\d|\pL+\d\d+)$"  # a number, a time or an id


def not_talk(corpus: Corpus, layout: Layout, has_ids: bool) -> str | None:
    """Why to stop. Any choice of `--speakers` says that the speakers and texts are right."""
    if len(corpus) < FEW_ROWS:
        return None
    if layout.speakers == "auto" and (misread := _misread(corpus)):
        return (
            f"{misread} In a table, name the right columns with --speaker and --text. In typed "
            "text, say how a line opens a turn with --line, and in JSON, where the utterances are "
            f"with --records. {NO_SPEAKERS} If it is right, use --speakers roles or people."
        )
    if not layout.allow_repeats and len(rows := _in_excess(_carries_over(corpus), 0.3, corpus)):
        return (
            f"{_shown(corpus, rows, 'rows repeat the last words of the row before')} Rolling "
            "captions and a recogniser's partial results do so: export the final text instead. If "
            "people really say this, use --allow-repeats."
        )
    return None if layout.allow_single_rows else _single_rows(corpus, has_ids)


def lone_speaker(
    corpus: Corpus, headers: Iterable[str], layout: Layout, guessed: bool
) -> str | None:
    """Why to stop where the speaker never changes. `guessed` is whether their column was."""
    if layout.speakers != "auto" or corpus.changes(corpus.name).any():
        return None
    replies = find_name(headers, "response", ("reply", "answer", "completion", "bot_response"))
    is_unread = replies not in (None, *layout.text_columns, *layout.label_columns)
    if is_unread and len(set(corpus.name)) == 1:
        return (
            f"{corpus.where(0)}: there is only one speaker, and the column {replies!r} would not "
            "be read. If it has another's words, give --text twice: with the first speaker's "
            f"column, and with {replies!r}. If not, use --speakers one."
        )
    if guessed and len(corpus) >= FEW_ROWS:
        return (
            f"{corpus.where(0)}: {layout.speaker!r} was taken for the speakers, but never changes "
            "in a dialogue. Name their column with --speaker, or if it is right, use --speakers "
            f"roles or people. {NO_SPEAKERS}"
        )
    return None


def _misread(corpus: Corpus) -> str | None:
    codes, names = distinct(corpus.speaker)
    is_sentence = (count_words(objects(names)) >= 8) | matching(text_array(names), r"[?!]$")
    is_new = ~speaks_again(corpus) & (corpus.speaker != "")
    among_many = (np.bincount(corpus.dialogue, is_new) >= FEW_ROWS)[corpus.dialogue]
    is_figure = matching(text_array(corpus.text), _FIGURE)
    is_name = np.fromiter(map((set(corpus.name) - {""}).__contains__, corpus.text), bool)
    # Each sign of a misread, with the rows that show it, and the share of rows that it takes.
    signs = {
        "speakers look like sentences": (is_sentence[codes] & is_new, 0.25),
        "hardly anybody speaks twice": (is_new & among_many, 0.75),
        "texts are mostly numbers, times or speakers' names": (is_figure | is_name, 0.75),
    }
    for what, (marked, share) in signs.items():
        if len(rows := _in_excess(marked, share, corpus)):
            return _shown(corpus, rows, what)
    return None


def _in_excess(marked: np.ndarray, share: float, corpus: Corpus) -> np.ndarray:
    """The marked utterances of the files, or the table, in which they are more than that share."""
    count, size = np.bincount(corpus.file, marked), np.bincount(corpus.file)
    files = (count > share * size) & (size >= 2 * FEW_ROWS)
    overall = marked.sum() >= 3 and marked.mean() > share
    return np.flatnonzero(marked & (overall | files[corpus.file]))


def _shown(corpus: Corpus, rows: np.ndarray, what: str) -> str:
    examples = (f"{listing([corpus.name[x]])} says {listing([corpus.text[x]])}" for x in rows[:3])
    return f"{corpus.where(rows[0])}: this seems misread, as {what}: {'; '.join(examples)}."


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
