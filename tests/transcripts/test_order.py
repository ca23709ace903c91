"""Tables that a column says are not in spoken order."""

import numpy as np
import pandas as pd
import pytest
from small_tables import CLEAN, calls, dialogues, read, turns

from role_slu import InputError, read_transcripts

TURN = turns(calls())
WHEN = pd.Timestamp("2026-01-31 09:58") + pd.to_timedelta(TURN * 47, "s")
VALUES = {
    "numbers as text": TURN.astype(str),
    "seconds": TURN * 1.7,
    "decimal commas": (TURN * 1.75).map("{:.2f}".format).str.replace(".", ","),
    "clock": WHEN.dt.strftime("%H:%M:%S").str.lstrip("0"),
    "twelve hours": (WHEN + pd.Timedelta(hours=3)).dt.strftime("%I:%M:%S %p"),
    "past midnight": (WHEN + pd.Timedelta(hours=14)).dt.strftime("%H:%M:%S"),
    "dates": WHEN,
    "ids": calls()["dialogue_id"] + "_u" + TURN.astype(str),
    "frames": WHEN.dt.strftime("%H:%M:%S:12"),
    "spans": WHEN.dt.strftime("%H:%M:%S - %H:%M:59"),
    "day first": (WHEN + pd.Timedelta(hours=14)).dt.strftime("%d/%m/%Y %H:%M:%S"),
    "written": WHEN.dt.strftime("%b %d, %Y %I:%M:%S %p"),
    "milliseconds": WHEN.astype("int64") // 10**6,
}
SORTED = {
    "newest first": lambda frame: frame[::-1],
    "by speaker": lambda frame: frame.sort_values("speaker", kind="stable"),
    "by label": lambda frame: frame.sort_values(["dialogue_id", "labels"], ascending=False),
}


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("name", ["timestamp", "Zeitpunkt"])
def test_a_sorted_table_stops_whatever_the_column_is_called(values, name):
    frame = calls().assign(**{name: VALUES[values]})
    assert dialogues(read(frame)) == CLEAN
    for sort in SORTED.values():
        with pytest.raises(InputError, match=f"--order '{name}'.*--keep-order"):
            read(sort(frame))
    assert dialogues(read(frame.sample(frac=1, random_state=0), order=name)) == CLEAN


@pytest.mark.parametrize("values", VALUES)
def test_a_shuffled_table_stops(values):
    # Without a telling name, shuffled seconds are like any other measurement.
    for name in ["start"] if values in ("seconds", "decimal commas") else ["start", "Zeitpunkt"]:
        with pytest.raises(InputError, match=f"--order '{name}'"):
            read(calls(8, 10).assign(**{name: VALUES[values]}).sample(frac=1, random_state=0))


def test_a_sort_by_label_that_is_not_stable():
    frame = calls().assign(labels=np.resize([*"adbec"], 80), x=VALUES["seconds"])
    with pytest.raises(InputError, match="--order 'x'"):
        read(frame.sample(frac=1, random_state=0).sort_values("labels"))


def test_numbers_sorted_as_text_stop():
    frame = calls().assign(n=TURN.astype(str)).sort_values(["dialogue_id", "n"])
    with pytest.raises(InputError, match="--order 'n'"):
        read(frame)


def test_keep_order_takes_the_rows_as_they_are():
    backwards = calls().assign(turn=TURN)[::-1]
    assert read(backwards, keep_order=True).text.tolist() == backwards["text"].tolist()
    with pytest.raises(InputError, match="Give one of them"):
        read(backwards, keep_order=True, order="turn")


@pytest.mark.parametrize(
    "columns",
    [
        {"start": TURN - 1.5 * (TURN % 4 == 0)},  # the caller interrupts
        {"confidence": np.random.default_rng(0).random(80)},
        {"words": np.random.default_rng(0).integers(1, 9, 80)},
        {"sentence": 1},
        {"spoke_for": [f"0:{x:02}" for x in np.random.default_rng(0).integers(1, 59, 80)]},
        {"account": np.random.default_rng(0).integers(10**9, 2 * 10**9, 80)},
        {"date": "2026-01-31"},
        {"annotated_at": WHEN[::-1].to_numpy()},
        {"turn": TURN, "turns_left": 10 - TURN},
    ],
    ids=lambda columns: [*columns][-1],
)
def test_ordinary_columns_pass(columns):
    assert dialogues(read(calls().assign(**columns))) == CLEAN


def test_equal_times_in_a_table_that_is_newest_first():
    assert dialogues(read(calls().assign(minute=TURN // 2)[::-1], order="minute")) == CLEAN


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["3", "", "1", "2"], "index 1: the 'when' cell is empty"),
        (["3", "soon", "1", "2"], "index 1: the 'when' cell holds 'soon'"),
        (["01/02/2026", "02/01/2026", "03/03/2026", "04/04/2026"], "two ways"),
    ],
)
def test_cells_that_cannot_order(cells, message):
    with pytest.raises(InputError, match=message):
        read(calls(1, 4).assign(when=cells), order="when")


def test_a_file_remembers_its_order_option(tmp_path):
    backwards = calls().assign(turn=TURN)[::-1]
    backwards.to_csv(tmp_path / "a.csv", index=False)
    frame = read_transcripts(tmp_path, order="turn")
    assert frame["text"].tolist() == backwards["text"].tolist()
    assert dialogues(read(frame)) == CLEAN


@pytest.mark.parametrize("cells", [[0, 1], ["ch1", "ch2"]])
def test_a_number_for_each_speaker_says_nothing_of_the_order(cells):
    assert dialogues(read(calls().assign(channel=np.resize(cells, 80)))) == CLEAN


def test_ids_that_count_each_speakers_own_rows_say_nothing_of_the_order():
    frame = calls()
    own = frame.groupby(["dialogue_id", "speaker"]).cumcount() + 20 * (frame["speaker"] == "agent")
    assert dialogues(read(frame.assign(utterance=frame["speaker"] + own.astype(str)))) == CLEAN


@pytest.mark.parametrize("name", ["tmin", "Begin Time - ss.msec"])
def test_shuffled_rows_are_found_by_annotation_tools_times(name):
    with pytest.raises(InputError, match="--order"):
        read(calls().assign(**{name: TURN * 1.7}).sample(frac=1, random_state=0))
