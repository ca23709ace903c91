"""One conversation in two files, such as coded units in one and whole turns in the other."""

from unittest import mock

import pandas as pd
import pytest
from small_tables import calls, dialogues, read

from role_slu import InputError, read_transcripts
from role_slu.inference.parsing import parse_stream
from role_slu.transcripts import Layout, read_chunks
from role_slu.transcripts.read import streaming

UNITS = calls(4, 20).assign(speaker=["agent", "agent", "caller", "caller"] * 20)
UNITS["text"] = [f"Words {n}a {n}b {n}c and then {n}d {n}e {n}f {n}g." for n in range(80)]
TURNS = UNITS.groupby(UNITS.index // 2).agg(
    {"dialogue_id": "first", "speaker": "first", "text": " ".join}
)


@pytest.fixture
def files(tmp_path):
    def write(*frames):
        paths = [tmp_path / f"{number}.csv" for number in range(len(frames))]
        for frame, path in zip(frames, paths, strict=True):
            frame.to_csv(path, index=False)
        return paths

    return write


def test_the_coded_copy_is_used_in_either_order_although_its_typing_was_corrected(files, capsys):
    coded = UNITS[:40].replace({"text": {"3b": "3B.", "7c": "corrected"}}, regex=True)
    expected = dialogues(read(pd.concat([coded, TURNS[20:]])))
    for frames in ((coded, TURNS), (TURNS, coded)):
        assert dialogues(read(read_transcripts(files(*frames)))) == expected
        assert "2 dialogues in more than one file" in capsys.readouterr().err


def test_coded_turns_win_over_units_and_units_over_uncoded_turns(files):
    units, turns = UNITS.drop(columns="labels"), TURNS.assign(labels=["ask"] * 10 + [""] * 30)
    corpus = read(read_transcripts(files(units, turns)))
    assert (len(corpus), corpus.labelled.sum()) == (70, 10)


@pytest.mark.parametrize("kept_bytes", [streaming.KEPT_BYTES, 0], ids=["small", "large"])
def test_a_stream_uses_the_coded_copy_too_with_the_other_s_group(files, kept_bytes):
    paths = files(TURNS.assign(site=TURNS["dialogue_id"].str[-1], start=range(40)), UNITS[:40])
    with mock.patch.object(streaming, "KEPT_BYTES", kept_bytes):
        chunks = read_chunks(*paths, layout=Layout(), rows=10)
        (chunk,) = parse_stream(chunks, lambda _: Layout(), find_unlabelled=True)
    assert dialogues(chunk.corpus) == dialogues(read(read_transcripts(paths)))
    coded = chunk.frame.iloc[chunk.corpus.row[chunk.corpus.labelled]]
    assert coded["site"].tolist() == ["0"] * 20 + ["1"] * 20 and set(coded["start"]) == {""}


def test_equal_ids_alone_make_no_copy_and_such_files_are_streamed(files):
    other = UNITS.assign(text=[f"Words {n}v {n}w and then {n}x {n}y {n}z" for n in range(80)])
    assert len(read(read_transcripts(files(UNITS, other)))) == 160
    assert len(list(read_chunks(*files(UNITS, other), layout=Layout(), rows=20))) == 8


def test_one_scripted_call_that_is_alike_by_chance_is_no_copy(files):
    other = UNITS.assign(text=UNITS["text"].where(UNITS.index < 20, "Something else"))
    assert len(read(read_transcripts(files(UNITS, other)))) == 160


def test_a_copy_of_part_of_a_conversation_stops(files):
    with pytest.raises(InputError, match=r"1.csv, line 2 and .*0.csv, line 2 .* only part of it"):
        read(read_transcripts(files(TURNS, UNITS[:10])))


def test_two_coders_files_stop_with_the_option_that_reads_them(files):
    paths = files(UNITS, UNITS.assign(labels="ask"))
    with pytest.raises(InputError, match=r"different labels.*--coder transcript_file"):
        read(read_transcripts(paths))
    assert len(read(read_transcripts(paths, coder="transcript_file"))) == 80


def test_files_that_are_part_of_the_id_have_no_copies(files):
    table = read_transcripts(files(UNITS, UNITS), dialogue=("transcript_file", "dialogue_id"))
    assert len(read(table)) == 160


def test_a_sheet_of_units_stands_in_for_the_turns_that_they_were_cut_from(files):
    sheet = UNITS[:20].assign(review_place=range(1, 21), review_status="sheet")
    corpus = read(read_transcripts(files(TURNS, sheet)))
    assert (len(corpus), corpus.labelled.sum()) == (50, 20)


def test_a_third_file_does_not_hide_that_two_others_are_copies(files):
    corpus = read(read_transcripts(files(UNITS.drop(columns="labels"), UNITS[:60], TURNS)))
    assert (len(corpus), corpus.labelled.sum()) == (80, 60)
