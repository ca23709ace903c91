"""Files to one validated table, and tables back to files. Nothing here imports TensorFlow."""

from typing import TYPE_CHECKING

from role_slu.plumbing.lazy import lazy_names

if TYPE_CHECKING:
    from role_slu.transcripts.chunk import Chunk
    from role_slu.transcripts.corpus import Corpus
    from role_slu.transcripts.corpus_folder import read_splits
    from role_slu.transcripts.describing import describe
    from role_slu.transcripts.group import Group
    from role_slu.transcripts.layout import Layout, fold
    from role_slu.transcripts.limits import MAX_CHARACTERS, MAX_LABELS, MAX_WORDS, count_cut
    from role_slu.transcripts.maps import read_map
    from role_slu.transcripts.origin import layout_of
    from role_slu.transcripts.parsing import parse
    from role_slu.transcripts.partition import fingerprints, folds
    from role_slu.transcripts.preparing import prepare
    from role_slu.transcripts.reading import read_chunks, read_transcripts
    from role_slu.transcripts.schema import Schema
    from role_slu.transcripts.writing import check_not_input, check_output, write_table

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

__getattr__ = lazy_names(
    __name__,
    {
        "Layout": "layout",
        "fold": "layout",
        "Chunk": "chunk",
        "Corpus": "corpus",
        "describe": "describing",
        "Group": "group",
        "MAX_CHARACTERS": "limits",
        "MAX_LABELS": "limits",
        "MAX_WORDS": "limits",
        "count_cut": "limits",
        "read_map": "maps",
        "layout_of": "origin",
        "parse": "parsing",
        "prepare": "preparing",
        "read_chunks": "reading",
        "read_transcripts": "reading",
        "Schema": "schema",
        "read_splits": "corpus_folder",
        "fingerprints": "partition",
        "folds": "partition",
        "check_not_input": "writing",
        "check_output": "writing",
        "write_table": "writing",
    },
)
