"""Tables that a column says are not in spoken order."""

import numpy as np
import pandas as pd
import pytest
from small_tables import CLEAN, advised, calls, dialogues, read, turns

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


PLAIN = ("seconds", "decimal commas")  # without a telling name, these are like any measurement


@pytest.mark.parametrize("values", VALUES)
@pytest.mark.parametrize("name", ["timestamp", "generated_at"])
def test_a_sorted_table_stops_whatever_the_column_is_called(values, name):
    frame = calls().assign(**{name: VALUES[values]})
    assert dialogues(read(frame)) == CLEAN
    for sort in SORTED.values():
        if name == "timestamp" or values not in PLAIN:
            assert advised(sort(frame)) == CLEAN
    assert dialogues(read(frame.sample(frac=1, random_state=0), order=name)) == CLEAN


@pytest.mark.parametrize("values", VALUES)
def test_a_shuffled_table_stops(values):
    for name in ["start", "end_time"] if values in PLAIN else ["start", "kiedy"]:
        frame = calls().assign(**{name: VALUES[values]})
        assert advised(frame.sample(frac=1, random_state=0)) == CLEAN


@pytest.mark.parametrize("values", ["numbers as text", "seconds", "dates"])
@pytest.mark.parametrize("moved", [1, 3])
def test_the_last_rows_moved_first(values, moved):
    frame = calls().assign(**{"turn" if "numbers" in values else "start": VALUES[values]})
    assert advised(frame.iloc[np.r_[80 - moved : 80, : 80 - moved]]) == CLEAN


def test_turns_with_gaps_that_were_sorted_as_text():
    frame = calls().assign(turn=(TURN * 3).astype(str))
    assert advised(frame.sort_values(["dialogue_id", "turn"])) == CLEAN


def test_a_fresh_count_does_not_excuse_times_that_run_backwards():
    frame = calls().assign(sent=WHEN)[::-1]
    assert advised(frame.assign(turn=turns(frame))) == CLEAN


@pytest.mark.parametrize("form", ["%I:%M", "%I:%M:%S"])
@pytest.mark.parametrize("minutes", [1, 45])
def test_a_clock_that_passes_noon(form, minutes):
    when = pd.Timestamp("2026-01-31 13:00") + pd.to_timedelta((TURN - 5) * minutes, "min")
    frame = calls().assign(time=when.dt.strftime(form))
    assert dialogues(read(frame)) == dialogues(read(frame, order="time")) == CLEAN


def test_turns_that_are_numbered_as_an_outline():
    frame = calls().assign(turn="1." + (TURN + 4).astype(str))
    assert dialogues(read(frame)) == advised(frame[::-1]) == CLEAN


def test_each_speaker_s_rows_together_need_no_column_to_be_noticed():
    frame = calls().sort_values(["dialogue_id", "speaker"], kind="stable")
    with pytest.raises(InputError, match="sorted by speaker"):
        read(frame)
    assert len(read(frame, keep_order=True)) == len(read(frame.assign(turn=turns(frame)))) == 80


def test_numbers_sorted_as_text_stop():
    frame = calls().assign(n=TURN.astype(str)).sort_values(["dialogue_id", "n"])
    with pytest.raises(InputError, match="--order n "):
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
        {"turns_left": 10 - TURN},
        {"budget": 500 - 7.5 * TURN},
        {"page": (TURN + 3) // 4, "line": (TURN + 3) % 4 + 1},
        {"turn": (TURN + 1) // 2, "sentence_number": (TURN + 1) % 2},
        {"worked_on": (WHEN - pd.to_timedelta(TURN % 3, "D")).dt.date},
        {"time": np.random.default_rng(0).uniform(0.5, 9, 80).round(2)},
        {"timestamp": WHEN.mask(TURN.isin([5, 9, 10]), WHEN[0] + pd.Timedelta(seconds=1))},
        {"day": (WHEN + pd.to_timedelta(TURN // 4, "D")).dt.date, "start": TURN % 4 * 600},
        {"order": np.random.default_rng(0).integers(1, 9999, 80)},
        {"sent": np.random.default_rng(0).integers(-1, 2, 80)},
        {"edited": WHEN.sample(frac=1, random_state=0).to_numpy()},
        {"last_login": np.resize(["2026-01-31 09:00", "2025-12-01 17:30"], 80)},
        {"shelf": np.tile([4, 9, 1, 7, 2, 10, 5, 3, 8, 6], 8)},
        {"timestamp": WHEN, "retries": 10 - TURN},
        {"departs": TURN.map({3: "17:45", 4: "17:45", 5: "9:10", 6: "9:10", 7: "9:10"})},
        {"closed_on": ["9999-12-31", "2026-01-31"] * 40},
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
