"""A table that was read is a plain DataFrame, and means the same after pandas has handled it."""

import io
import pickle

import pandas as pd
import pyarrow.parquet as pq
import pytest
from commands import succeeds
from small_tables import CLEAN, KEEP, calls, dialogues, layout_of, read, trained, turns

from role_slu import InputError, read_transcripts
from role_slu.transcripts.origin import options_of

CALLS = calls()
NAMES = {"agent": "Ms Lee", "caller": "Bo"}
SWAP = {"ask": "inform", "inform": "ask"}
# Each is the same talk, written in a way that takes these options.
UNTIDY = {
    "maps": (
        CALLS.replace(NAMES | {"ask": "q"}),
        {"role_map": {"Ms Lee": "agent", "*": "caller"}, "label_map": {"q": "ask"}},
    ),
    "swapped labels": (CALLS.replace(SWAP), {"label_map": SWAP}),
    "other columns": (
        CALLS.assign(said=CALLS["text"], text="a summary", move=CALLS["labels"], labels="old"),
        {"text": "said", "labels": "move"},
    ),
    "order": (CALLS.assign(turn=turns(CALLS))[::-1], {"order": "turn"}),
    "no speakers": (
        CALLS.drop(columns="speaker"),
        {"speakers": "alternate", "role_map": {"first": "agent", "second": "caller"}},
    ),
    "separator": (CALLS.replace({"ask": "ask,ask"}), {"label_separator": ","}),
    "indicators": (
        CALLS.drop(columns="labels").join(CALLS["labels"].str.get_dummies()),
        {"indicators": ["ask", "inform"]},
    ),
}
TEAMS = pd.DataFrame({"dialogue_id": CALLS["dialogue_id"].unique(), "team": "north"})
STEPS = {
    "merge": lambda x: x.merge(TEAMS),
    "merge the other way": lambda x: TEAMS.merge(x),
    "concat": lambda x: pd.concat([x[:30], x[30:]], ignore_index=True),
    "filter and copy": lambda x: x[x["dialogue_id"] != ""].copy().assign(note=""),
    "the file's columns": lambda x: x.filter(regex="^(?!role_slu)"),
    "pickle": lambda x: pickle.loads(pickle.dumps(x)),
    "csv": lambda x: pd.read_csv(io.StringIO(x.to_csv(index=False))),
    "parquet": lambda x: pd.read_parquet(io.BytesIO(x.to_parquet())),
}


def opened(frame, path, **options):
    frame.to_csv(path, index=False)
    return read_transcripts(path, **options)


@pytest.mark.parametrize("case", UNTIDY)
def test_no_step_changes_what_the_table_says(tmp_path, case):
    written, options = UNTIDY[case]
    frame = opened(written, tmp_path / "calls.csv", **options)
    assert type(frame) is pd.DataFrame
    assert dialogues(read(frame, **options)) == CLEAN
    for name, step in STEPS.items():
        assert dialogues(read(step(frame))) == CLEAN, name
    assert dialogues(read(opened(frame, tmp_path / "saved.csv"))) == CLEAN
    assert dialogues(read(opened(frame, tmp_path / "saved.csv", **options))) == CLEAN
    assert "inform 40" in " ".join(succeeds("check", tmp_path / "saved.csv", *KEEP).out.split())


def test_maps_are_in_the_cells_and_a_model_still_learns_them(tmp_path):
    written, options = UNTIDY["maps"]
    frame = opened(written, tmp_path / "calls.csv", **options)
    before = {"role_slu_name": written["speaker"], "role_slu_original_labels": written["labels"]}
    assert (
        frame.to_dict()
        == CALLS.assign(**before, transcript_file=str(tmp_path / "calls.csv")).to_dict()
    )
    assert layout_of(frame[:5]).role_of("Ms Lee") == "agent"
    assert read(frame).where(1).endswith("calls.csv, line 3")
    assert list(read(frame).name) == list(written["speaker"])


def test_training_says_when_the_model_can_no_longer_learn_a_map(tmp_path, capsys):
    written, options = UNTIDY["maps"]
    frame = opened(written, tmp_path / "calls.csv", **options)
    trained(frame)
    trained(TEAMS.merge(frame), **options)
    assert "was lost" not in capsys.readouterr().err
    trained(TEAMS.merge(frame))
    assert capsys.readouterr().err.count("was lost") == 2


def test_parquet_gets_no_name_or_path_that_the_cells_lack(tmp_path):
    written, options = UNTIDY["maps"]
    opened(written, tmp_path / "calls.csv", **options)[["text"]].to_parquet(tmp_path / "a.parquet")
    saved = str(pq.read_schema(tmp_path / "a.parquet").metadata).lower()
    assert "lee" not in saved and "calls.csv" not in saved


def test_blank_speakers_are_filled_in_before_rows_can_be_dropped(tmp_path):
    written = CALLS.assign(speaker=["agent", "", "caller", "", ""] * 16)
    frame = opened(written, tmp_path / "calls.csv", blank_speakers="same")
    assert list(frame["speaker"][1:5]) == ["agent", "caller", "caller", "caller"]


def test_tables_with_different_maps_can_be_joined(tmp_path):
    halves = [
        opened(half.replace({"agent": name}), tmp_path / "a.csv", role_map={name: "agent"})
        for half, name in ((CALLS[:40], "Ann"), (CALLS[40:], "Bo"))
    ]
    assert dialogues(read(pd.concat(halves))) == CLEAN


@pytest.mark.parametrize("ids", [[], ["dialogue_id"]])
def test_files_of_one_dialogue_with_their_own_maps_stay_apart(tmp_path, ids):
    tables = []
    for name in ("Ann", "Bo"):
        written = calls(1, word=f"{name} says {name}").replace({"agent": name}).drop(columns=ids)
        tables.append(opened(written, tmp_path / f"{name}.csv", role_map={name: "agent"}))
    assert len(dialogues(read(pd.concat(tables, ignore_index=True)))) == 2


@pytest.mark.parametrize("ids", [[], ["dialogue_id"]])
def test_files_of_one_dialogue_that_concat_runs_together_stop(tmp_path, ids):
    files = [opened(calls(1, word=x).drop(columns=ids), tmp_path / f"{x}.csv") for x in "ab"]
    with pytest.raises(InputError, match="from more than one file"):
        read(pd.concat(files, ignore_index=True))


@pytest.mark.parametrize(
    "starts", [(0, 4), (0, 3), (3, 0), (0, 10, 20, 13)], ids=["adjacent", "two", "first", "later"]
)
@pytest.mark.parametrize("dropped", [0, 25])
def test_files_that_share_a_few_ids_stop_and_both_answers_work(tmp_path, starts, dropped):
    tables = [
        opened(
            calls(25, word="abcdefghijklmnopqrstu"[n] * 3)[10 * n : 10 * n + 50],
            tmp_path / f"{n}.csv",
        )
        for n in starts
    ]
    ids = sum(table["dialogue_id"].nunique() for table in tables)
    if starts[1] > starts[0]:
        tables[0] = tables[0][dropped:]
        ids -= dropped // 10
    joined = pd.concat(tables, ignore_index=True)
    with pytest.raises(InputError, match="from more than one file"):
        read(joined)
    apart = pd.concat(table.assign(transcript_file=n) for n, table in enumerate(tables))
    assert len(dialogues(read(apart))) == ids
    together = joined.assign(transcript_file="all")
    assert len(dialogues(read(together, keep_order=True))) == joined["dialogue_id"].nunique()


def test_files_with_their_own_ids_can_be_filtered_and_joined(tmp_path):
    first, second = opened(CALLS[:40], tmp_path / "a.csv"), opened(CALLS[40:], tmp_path / "b.csv")
    assert len(read(pd.concat([first[5:], second], ignore_index=True))) == 75


def test_applying_a_map_repeats_no_warning(tmp_path, capsys):
    CALLS.to_csv(tmp_path / "coded.csv", index=False)
    CALLS.assign(labels="").to_csv(tmp_path / "copy.csv", index=False)
    read(read_transcripts(tmp_path, label_map={"ask": "question"}))
    assert capsys.readouterr().err.count("in more than one file") == 1


def test_files_whose_ids_start_again_stop(tmp_path):
    files = [opened(calls(word=word), tmp_path / f"{word}.csv") for word in ("one", "two")]
    with pytest.raises(InputError, match="from more than one file"):
        read(pd.concat(files, ignore_index=True))
    apart = pd.concat(frame.assign(transcript_file=n) for n, frame in enumerate(files))
    assert len(dialogues(read(apart))) == 16


def test_tables_that_were_read_differently_are_refused(tmp_path):
    first = opened(CALLS[:40], tmp_path / "a.csv", empty_labels="none")
    joined = pd.concat([first, opened(CALLS[40:], tmp_path / "b.csv")])
    with pytest.raises(InputError, match=r"different options: none, and .*empty_labels"):
        read(joined)
    assert dialogues(read(joined.drop(columns="role_slu_options"))) == CLEAN


def test_a_saved_table_gives_its_options_to_the_files_beside_it(tmp_path):
    opened(CALLS[:40], tmp_path / "a.csv", empty_labels="none").to_csv(tmp_path / "a.csv")
    CALLS[40:].to_csv(tmp_path / "b.csv")
    assert options_of(read_transcripts(tmp_path)) == {"empty_labels": "none"}


@pytest.mark.parametrize("cell", ["{", "[1]", '{"window": 3}'])
def test_damaged_options_are_refused(cell):
    with pytest.raises(InputError, match=r"unreadable options.*Drop the column"):
        read(CALLS.assign(role_slu_options=cell))
