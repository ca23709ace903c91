"""Seeded property tests of the readers and writers."""

import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from role_slu import InputError
from role_slu.transcripts import Layout, parse, read_chunks, read_transcripts, write_table

AWKWARD = [*",;|\"\t\n\r =#'\\-+@<&\x0b\u2028é字", "NA", "007", "_x000A_", "_x005F_"]
CELLS = st.lists(st.sampled_from(AWKWARD) | st.characters(codec="utf-8", min_codepoint=32)).map(
    "".join
)
ROWS = st.lists(st.tuples(st.sampled_from("12"), st.sampled_from("ab"), CELLS, CELLS), min_size=1)
HEADER = ["dialogue_id", "speaker", "text", "labels"]


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".xlsx", ".parquet", ".jsonl"])
@given(rows=ROWS)
@example(rows=[("1", "a", "one\rtwo", ""), ("1", "b", " ", '"')])
def test_cells_come_back_exactly(suffix, rows):
    frame = pd.DataFrame(rows, columns=HEADER)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table" + suffix)
        write_table([frame[:1], frame[1:]], path)
        assert read_transcripts(path).to_numpy().tolist() == frame.to_numpy().tolist()


@given(first=ROWS, second=ROWS, size=st.integers(1, 5))
def test_chunks_add_up_to_the_table(first, second, size):
    # Parsing rightly refuses some labels, and keeps one copy of a dialogue that both files have.
    first = [(dialogue, speaker, f"first {text}", "ask") for dialogue, speaker, text, _ in first]
    second = [(dialogue, speaker, f"next {text}", note) for dialogue, speaker, text, note in second]
    with tempfile.TemporaryDirectory() as folder:
        write_table(pd.DataFrame(first, columns=HEADER), Path(folder, "a.csv"))
        write_table(pd.DataFrame(second, columns=[*HEADER[:3], "note"]), Path(folder, "b.jsonl"))
        whole = read_transcripts(folder)
        chunks = [chunk.frame for chunk in read_chunks(folder, layout=Layout(), rows=size)]
    assert max(map(len, chunks)) <= size
    pd.testing.assert_frame_equal(pd.concat(chunks), whole)
    corpus, parts = parse(whole, Layout(), False), [parse(c, Layout(), False) for c in chunks]
    assert [key for part in parts for key in part.key] == corpus.key.tolist()
    assert parts[-1].where(len(parts[-1]) - 1) == corpus.where(len(corpus) - 1)
    assert not set(corpus.key[: len(first)]) & set(corpus.key[len(first) :])


def test_coders_rows_stay_in_one_chunk(tmp_path):
    (tmp_path / "a.csv").write_text("turn,speaker,text\n" + "1,a,hi\n2,b,yo\n" * 3)
    chunks = read_chunks(tmp_path, layout=Layout(utterance_id="turn"), rows=2)
    assert [len(chunk.frame) for chunk in chunks] == [6]


PIECES = [
    b"speaker",
    b"text",
    b'"messages"',
    b'"text"',
    b"null",
    b"0:01",
    b" --> ",
    b"*A:",
    b"1",
    b"\xff\xfe",
    b"\xe9",
]
NOISE = st.lists(st.sampled_from(PIECES + [bytes([byte]) for byte in b',|\t"\n\r{}[]: \0']))


@pytest.mark.parametrize("suffix", [".csv", ".json", ".jsonl", ".txt", ".vtt", ".cha"])
@given(start=st.sampled_from([b"", b"speaker,text\n", b"a|b\na|", b'{"messages":']), noise=NOISE)
def test_any_bytes_are_read_or_refused(suffix, start, noise):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder, "noise" + suffix)
        path.write_bytes(start + b"".join(noise))
        frame = read_transcripts(path)
        assert len(parse(frame, Layout(), False)) == len(frame)
