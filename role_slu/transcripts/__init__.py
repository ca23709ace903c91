"""Files to one validated table, and tables back to files. Nothing here imports TensorFlow."""

from typing import TYPE_CHECKING

from role_slu.plumbing.lazy import lazy_names

if TYPE_CHECKING:
    from role_slu.layout import Layout
    from role_slu.transcripts.checks.describing import describe
    from role_slu.transcripts.checks.preparing import prepare
    from role_slu.transcripts.corpus import Corpus
    from role_slu.transcripts.group import Group
    from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_LABELS
    from role_slu.transcripts.parsing.maps import read_map
    from role_slu.transcripts.parsing.table import parse
    from role_slu.transcripts.partition import fingerprints, folds
    from role_slu.transcripts.read.chunk import Chunk
    from role_slu.transcripts.read.corpus_folder import read_splits
    from role_slu.transcripts.read.origin import layout_of
    from role_slu.transcripts.read.reading import read_chunks, read_transcripts
    from role_slu.transcripts.schema import Schema
    from role_slu.transcripts.words import MAX_WORDS, count_cut
    from role_slu.transcripts.write.table import check_not_input, check_output, write_table

__all__ = [
    "MAX_CHARACTERS",
    "MAX_LABELS",
    "MAX_WORDS",
    "Chunk",
    "Corpus",
    "Group",
    "Layout",
    "Schema",
    "check_not_input",
    "check_output",
    "count_cut",
    "describe",
    "fingerprints",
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

__getattr__ = lazy_names(
    "role_slu",
    {
        "Layout": "layout",
        "Chunk": "transcripts.read.chunk",
        "Corpus": "transcripts.corpus",
        "describe": "transcripts.checks.describing",
        "Group": "transcripts.group",
        "MAX_CHARACTERS": "transcripts.limits",
        "MAX_LABELS": "transcripts.limits",
        "MAX_WORDS": "transcripts.words",
        "count_cut": "transcripts.words",
        "read_map": "transcripts.parsing.maps",
        "layout_of": "transcripts.read.origin",
        "parse": "transcripts.parsing.table",
        "prepare": "transcripts.checks.preparing",
        "read_chunks": "transcripts.read.reading",
        "read_transcripts": "transcripts.read.reading",
        "Schema": "transcripts.schema",
        "read_splits": "transcripts.read.corpus_folder",
        "fingerprints": "transcripts.partition",
        "folds": "transcripts.partition",
        "check_not_input": "transcripts.write.table",
        "check_output": "transcripts.write.table",
        "write_table": "transcripts.write.table",
    },
)
