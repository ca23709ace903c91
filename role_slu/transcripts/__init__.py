"""Files to one validated table, and tables back to files. Nothing here imports TensorFlow."""

from role_slu.layout import Layout, fold
from role_slu.transcripts.corpus import Corpus
from role_slu.transcripts.describing import describe
from role_slu.transcripts.group import Group
from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_LABELS, MAX_WORDS, count_cut
from role_slu.transcripts.maps import read_map
from role_slu.transcripts.origin import layout_of
from role_slu.transcripts.parsing import parse
from role_slu.transcripts.preparing import prepare
from role_slu.transcripts.reading import read_chunks, read_transcripts
from role_slu.transcripts.schema import Schema
from role_slu.transcripts.splits import read_splits
from role_slu.transcripts.splitting import fingerprints, folds
from role_slu.transcripts.writing import check_not_input, check_output, write_table

__all__ = [
    "MAX_CHARACTERS",
    "MAX_LABELS",
    "MAX_WORDS",
    "Corpus",
    "Group",
    "Layout",
    "Schema",
    "check_not_input",
    "check_output",
    "count_cut",
    "describe",
    "fingerprints",
    "fold",
    "folds",
    "layout_of",
    "parse",
    "prepare",
    "read_chunks",
    "read_map",
    "read_splits",
    "read_transcripts",
    "write_table",
]
