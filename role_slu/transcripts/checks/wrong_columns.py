"""Stops where a column is missing, or does not hold what it was taken to hold."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from role_slu.errors import AmbiguityError, InputError
from role_slu.layout import Layout
from role_slu.plumbing.quoting import quoted
from role_slu.transcripts.cells import (
    FILE_COLUMN,
    column_cells,
    distinct,
    distinct_cells,
    listing,
    matching,
    text_array,
)
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.limits import MAX_ROLES
from role_slu.transcripts.names import find_name
from role_slu.transcripts.origin import name_of
from role_slu.transcripts.parsing import columns
from role_slu.transcripts.parsing.dialogues import id_columns
from role_slu.transcripts.parsing.speakers import speaks_again
from role_slu.transcripts.times import kind_of
from role_slu.transcripts.words import count_words

NO_SPEAKERS = (
    "If nothing says who speaks, use --speakers alternate where two speakers take turns, "
    "or --speakers one where it doesn't matter."
)
REPLY_NAMES = ("reply", "answer", "completion", "bot_response")
SAMPLE_ROWS = 200  # A column is proposed from this many of the first rows.
TEXT_WORDS = 2.5  # A column may be the text if its cells have this many words on average.
SENTENCE_WORDS = 8  # A speaker's name that has this many words looks like a sentence.
FEW_ROWS = 6  # In a smaller table, or in a file of under twice this size, a pattern may be chance.
SHARED_CHARACTERS = 10  # Fewer can end one row and start the next by chance.
ROLLING = 0.3  # Captions roll if this share of the rows start with the end of the row before.
SINGLE_ROWS = 0.9  # The ids are in doubt if this share of the dialogues have one row.

_FIGURE = r"^(\PL*\d\PL*([AP]M)?|\S*[-_]\w*\d|\pL+\d\d+)$"  # a number, a time or an id
_TURNS = r"(?m)(^[^\n:]{1,40}: \S.*\n+){2}[^\n:]{1,40}: \S"  # three lines of `Name: words`
_MESSAGES = r"""(?s)^\s*\[\s*\{.*["'](role|speaker|from)["']\s*:"""


def require_talk_columns(frame: pd.DataFrame, layout: Layout) -> None:
    """Stops unless the table has rows, and the speakers and the text in columns of their own."""
    missing = [name for name in layout.needed_columns if not columns.has_column(frame, name)]
    if not missing and not len(frame):
        raise InputError(f"{name_of(frame)} has no rows. Give one utterance a row.")
    if not missing and columns.has_column(frame, layout.speaker):
        return
    others = columns.other_cells(frame, layout, np.arange(min(len(frame), SAMPLE_ROWS)))
    text = columns.read_cells(frame.iloc[:SAMPLE_ROWS], layout.text_column, layout)
    for name, cells in (others if text is None else {layout.text_column: text}).items():
        if matching(cells, f"{_TURNS}|{_MESSAGES}").sum() > len(cells) / 2:
            raise InputError(
                f"{name_of(frame)} has a whole dialogue in each cell of {name!r}, and a table "
                "needs one utterance a row. Save each cell as a file of its own, .txt or .json, "
                "and give their folder."
            )
    if not missing:
        return
    proposal = _proposal(others, text is None, layout.speaker in missing)
    error = missing_columns(name_of(frame), missing, frame.columns, proposal)
    raise error if text is None else AmbiguityError(f"{error} {NO_SPEAKERS}", speakers="one")


def _proposal(others: dict[str, pa.Array], text: bool, speaker: bool) -> str:
    """Proposes columns for the `text` and the `speaker`, where those are missing.

    Text has several words and varies from row to row. Speakers are few, and take turns.
    """
    said = []
    speakers = {}
    for name, cells in others.items():
        numbers, values = distinct_cells(cells)
        words = count_words([value for value in values if value])
        changes_often = np.count_nonzero(np.diff(numbers)) > len(numbers) / 4
        if len(words) and words.mean() >= TEXT_WORDS and not kind_of(cells):
            varies = len(words) > matching(cells, r"\S").sum() / 2
            if varies and not matching(cells, r'^\{"').any():
                said.append(name)
        elif all(values) and len(values) <= MAX_ROLES and changes_often:
            speakers[name] = len(values)
    names = [name for name, count in speakers.items() if count == min(speakers.values())]
    if len(said) == len(names) == 1 and names[0] in others[names[0]].to_pylist():
        meant = {said[0]: "text", names[0]: "speaker"}
        header = ",".join(meant.get(name, f"column{n}") for n, name in enumerate(others, 1))
        return f" Its first row seems to be talk, not a header. Try --columns {quoted(header)}."
    options = []
    if text and (len(said) == 1 or (speaker and not names)):
        options += [f"--text {quoted(name)}" for name in said]
    if speaker and len(names) == 1 and (options or not text):
        options.append(f"--speaker {quoted(names[0])}")
    return f" Try {' '.join(options)}." if options else ""


def missing_columns(
    source: str, missing: list[str], found: Iterable[object], advice: str = ""
) -> InputError:
    """Returns the error for a table that lacks columns, with general advice if none is given."""
    advice = advice or (
        " Name yours with --dialogue, --speaker, --text and --labels (once for each label "
        "column), or --indicators for True/False columns. For a file with no header, use "
        "--columns. In JSON, say where the utterances are with --records."
    )
    return InputError(
        f"{source} has no column {listing(missing)}. Its columns are {listing(found, 30)}.{advice}"
    )


def _require_columns(frame: pd.DataFrame, names: Iterable[str]) -> None:
    if missing := [name for name in names if not columns.has_column(frame, name)]:
        raise missing_columns(name_of(frame), missing, frame.columns)


def require_named_columns(frame: pd.DataFrame, layout: Layout, earlier: Layout) -> None:
    """Stops if the table lacks an id, order or feature column that is new since `earlier`."""
    named, known = (
        (*x.dialogue_columns, x.utterance_id, x.coder, x.order, *x.features)
        for x in (layout, earlier)
    )
    _require_columns(frame, (name for name in named if name and name not in (*known, FILE_COLUMN)))


def lacking_label_columns(frame: pd.DataFrame, layout: Layout) -> list[str]:
    """Returns the missing label columns. A column of label names can replace True/False ones."""
    if all(columns.has_column(frame, layout.column_of(group)) for group in layout.labels):
        return []
    return [name for name in layout.label_columns if not columns.has_column(frame, name)]


def require_labels(frame: pd.DataFrame, corpus: Corpus, layout: Layout) -> None:
    """Stops unless the table has its label columns, and some label in them."""
    _require_columns(frame, lacking_label_columns(frame, layout))
    if corpus.has_label.any():
        return
    advice = "Fill in labels, or name the label column with --labels."
    for name in layout.label_columns:
        for position, path in columns.find_fields(frame, name):
            cells = (
                distinct_cells(column_cells(frame.iloc[:, position]))[1][:SAMPLE_ROWS]
                if path
                else []
            )
            if inner := columns.field_names(list(map(columns.decoded, cells))):
                advice = f"The fields inside {frame.columns[position]!r} are {listing(inner)}."
    raise InputError(
        f"{name_of(frame)} has no labelled row: {', '.join(layout.label_columns)} is empty "
        f"throughout. {advice}"
    )


def misread(frame: pd.DataFrame, corpus: Corpus, layout: Layout, guessed: bool) -> str | None:
    """Stops where what was read doesn't look like talk, as when a file's layout was misunderstood.

    By giving `--speakers`, the user confirms that the speakers and texts are right. `guessed` says
    whether we chose the speaker column, and not the user.
    """
    if layout.speakers == "auto" and (stop := _lone_speaker(frame, corpus, layout, guessed)):
        return stop
    if len(corpus) < FEW_ROWS:
        return None
    if layout.speakers == "auto" and (found := _first_sign(corpus)):
        return (
            f"{found} In a table, name the right columns with --speaker and --text. In typed "
            "text, say how a line opens a turn with --line, and in JSON, where the utterances are "
            f"with --records. {NO_SPEAKERS} If it is right, use --speakers roles or people."
        )
    sign = "rows repeat the last words of the row before"
    if not layout.allow_repeats and (found := _sign(corpus, sign, _carries_over(corpus), ROLLING)):
        return (
            f"{found} Rolling captions and a recogniser's partial results do so: export the final "
            "text instead. If people really say this, use --allow-repeats."
        )
    has_ids = any(id_columns(frame, layout))
    return None if layout.allow_single_rows else _single_rows(corpus, has_ids)


def _lone_speaker(frame: pd.DataFrame, corpus: Corpus, layout: Layout, guessed: bool) -> str | None:
    """Stops where the speaker never changes within a dialogue, and that seems to be a mistake."""
    if corpus.changes(corpus.name).any():
        return None
    replies = find_name(map(str, frame.columns), "response", REPLY_NAMES)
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


def _first_sign(corpus: Corpus) -> str | None:
    """Describes the first sign that the wrong columns were taken for the speakers or the text."""
    numbers, names = distinct(corpus.speaker)
    is_sentence = (count_words(names) >= SENTENCE_WORDS) | matching(text_array(names), r"[?!]$")
    is_new = ~speaks_again(corpus) & (corpus.speaker != "")
    among_many = (np.bincount(corpus.dialogue, is_new) >= FEW_ROWS)[corpus.dialogue]
    is_name = np.fromiter(map((set(corpus.name) - {""}).__contains__, corpus.text), bool)
    no_talk = is_name | matching(text_array(corpus.text), _FIGURE)
    return (
        _sign(corpus, "speakers look like sentences", is_sentence[numbers] & is_new, share=0.25)
        or _sign(corpus, "hardly anybody speaks twice", is_new & among_many, share=0.75)
        or _sign(corpus, "texts are mostly numbers, times or speakers' names", no_talk, share=0.75)
    )


def _sign(corpus: Corpus, what: str, marked: np.ndarray, share: float) -> str | None:
    """Describes a sign of a misread, if it marks over that `share` of the table or of a file."""
    size = np.bincount(corpus.file)
    in_file = (np.bincount(corpus.file, marked) > share * size) & (size >= 2 * FEW_ROWS)
    in_table = marked.sum() >= FEW_ROWS / 2 and marked.mean() > share
    if not len(rows := np.flatnonzero(marked & (in_table | in_file[corpus.file]))):
        return None
    examples = (f"{listing([corpus.name[x]])} says {listing([corpus.text[x]])}" for x in rows[:3])
    return f"{corpus.where(rows[0])}: this seems misread, as {what}: {'; '.join(examples)}."


def _carries_over(corpus: Corpus) -> np.ndarray:
    """Marks the rows that start with the end of the same speaker's row before, but differ."""
    marked = np.zeros(len(corpus), bool)
    rows = np.flatnonzero((corpus.previous >= 0) & ~corpus.changes(corpus.name))
    pairs = zip(rows.tolist(), corpus.text[corpus.previous[rows]], corpus.text[rows], strict=True)
    for row, before, text in pairs:
        if len(text) >= SHARED_CHARACTERS and (at := before.rfind(text[:SHARED_CHARACTERS])) >= 0:
            marked[row] = text != before and text.startswith(before[at:])
    return marked


def _single_rows(corpus: Corpus, has_ids: bool) -> str | None:
    """Stops where nearly every dialogue has one row, unless the table is a list of sentences."""
    sizes = np.unique(corpus.dialogue, return_counts=True)[1]
    are_sentences = has_ids and len(set(corpus.name)) == 1
    if len(sizes) < FEW_ROWS or (sizes == 1).mean() < SINGLE_ROWS or are_sentences:
        return None
    cause = "there is a new id on nearly every row" if has_ids else "nearly every file has one row"
    return (
        f"{corpus.where(0)}: {cause}, so no row would have any history. Name the column that the "
        "rows of a dialogue share with --dialogue, say where a file's utterances are with "
        "--line or --records, or use --allow-single-rows if each row stands alone."
    )
