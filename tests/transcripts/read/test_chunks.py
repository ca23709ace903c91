"""Streamed and whole reading accept the same files, and give the same corpus."""

import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from role_slu import InputError
from role_slu.transcripts import Layout, parse, read_chunks, read_transcripts
from role_slu.transcripts.read import streaming
from role_slu.transcripts.to_corpus import parse_chunk


def utterances(corpus):
    return list(zip(corpus.key, corpus.speaker, corpus.text, strict=True))


def whole(path, layout):
    return utterances(parse(read_transcripts(path, layout=layout), layout, False))


def streamed(path, layout):
    before = {}
    chunks = read_chunks(path, layout=layout, rows=5)
    return [x for chunk in chunks for x in utterances(parse_chunk(chunk, layout, False, before))]


def outcome(read, path, layout):
    try:
        return sorted(read(path, layout), key=lambda utterance: utterance[0])
    except InputError as error:
        return str(error).split(" ")[-1]


@pytest.fixture(params=[streaming.KEPT_BYTES, 0], ids=["small", "large"], scope="module")
def size(request):
    with mock.patch.object(streaming, "KEPT_BYTES", request.param):
        yield


@given(
    id_name=st.sampled_from(["dialogue_id", "conversation_id", "Session", "batch"]),
    names=st.sampled_from([("speaker", "text"), ("Role", "Utterance"), ("who", "text")]),
    id_length=st.sampled_from([1, 49, 200]),
    seed=st.integers(0, 99),
    order=st.sampled_from([None, "turn"]),
    suffix=st.sampled_from([".csv", ".jsonl", ".parquet"]),
)
def test_streamed_and_whole_reading_agree(size, id_name, names, id_length, seed, order, suffix):
    rows = [
        ("x" * id_length + str(call), "ab"[turn % 2], f"we say {call} {turn} " * (1 + turn), turn)
        for call in range(3)
        for turn in range(8)
    ]
    frame = pd.DataFrame(rows, columns=[id_name, *names, "turn"])
    if seed % 3 == 0:
        frame = frame.iloc[np.random.default_rng(seed).permutation(len(frame))]
    with tempfile.TemporaryDirectory() as folder:
        path, layout = Path(folder, "a" + suffix), Layout(order=order)
        if suffix == ".jsonl":
            frame.to_json(path, orient="records", lines=True)
        else:
            getattr(frame, f"to_{suffix[1:]}")(path, index=False)
        assert outcome(streamed, path, layout) == outcome(whole, path, layout)


@pytest.mark.parametrize("length", [49, 200])
def test_a_long_id_under_a_usual_name_is_found(size, tmp_path, length):
    ids = ["x" * length + str(row // 6) for row in range(18)]
    frame = pd.DataFrame({"conversation_id": ids, "turn": [*range(6)] * 3, "speaker": [*"ab"] * 9})
    frame.assign(text=[f"word {n}" for n in range(18)]).to_csv(tmp_path / "a.csv", index=False)
    assert len({key for key, _, _ in streamed(tmp_path / "a.csv", Layout())}) == 3


def test_a_column_has_one_type_in_every_chunk(tmp_path):
    numbers = pd.array([None] * 3 + [7] * 3, "Int64")
    frame = pd.DataFrame({"speaker": [*"ab"] * 3, "text": "hi", "n": numbers})
    frame.assign(length=pd.Timedelta(minutes=65)).to_parquet(tmp_path / "a.parquet")
    frame[:2].drop(columns="n").to_csv(tmp_path / "b.csv", index=False)
    chunks = [x.frame for x in read_chunks(tmp_path, layout=Layout(), rows=2)]
    assert {(x["n"].dtype.kind, x["length"].dtype.kind) for x in chunks} == {("i", "m")}
