"""A real local Spark, with two executor processes."""

import datetime
import shutil
import sys
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
from tiny_models import GROUPS, assert_same_table, briefly_trained, shaken, transcript

from role_slu import InputError, Tagger

pyspark = pytest.importorskip("pyspark")

from pyspark.sql import SparkSession  # noqa: E402
from pyspark.sql import functions as sql  # noqa: E402

from role_slu.spark import predict, worker  # noqa: E402
from role_slu.spark.arranging import in_spoken_order  # noqa: E402

QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.extraJavaOptions": QUICK_START,
    "spark.executor.extraJavaOptions": QUICK_START,
    "spark.sql.codegen.wholeStage": "false",
    "spark.task.maxFailures": "1",
    "spark.scheduler.minRegisteredResourcesRatio": "1",
    "spark.cores.max": "2",
    "spark.sql.shuffle.partitions": "4",
    "spark.sql.adaptive.enabled": "false",  # it would put so few rows in one partition
    "spark.sql.execution.arrow.maxRecordsPerBatch": "17",  # dialogues run across batches
}


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("SPARK_HOME", pyspark.__path__[0])
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.chdir(tmp_path_factory.mktemp("spark"))
        builder = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=SETTINGS)
        with builder.getOrCreate() as session:
            session.sparkContext.setLogLevel("OFF")
            yield session


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    """It reads earlier rows' text and labels, and a feature. Only the guide has a `length`."""
    frame = transcript().assign(pause=lambda x: x.index % 5 / 2)
    frame.loc[frame["speaker"] == "tourist", "length"] = ""
    tagger = shaken(briefly_trained(frame, labels=GROUPS, history="both", features="pause"))
    folder = tmp_path_factory.mktemp("trained")
    return tagger.export(folder / "export").parent


def frame_of(spark, table):
    rows = table.astype(object).where(table.notna(), None).to_numpy().tolist()
    return spark.createDataFrame(rows, list(table.columns))


def three_rows(spark, ids=("a", "a", "a"), turns=(1, 2, 3), speaker="guide"):
    rows = [(name, turn, speaker, "okay") for name, turn in zip(ids, turns, strict=True)]
    return spark.createDataFrame(rows, "dialogue_id string, turn int, speaker string, text string")


def test_two_executors_give_what_predict_gives(spark, export, tmp_path):
    table = transcript(24, seed=1).rename(columns={"speaker": "who"})
    table["turn"] = range(len(table))
    table["pause"] = table["turn"] % 7 / 3
    table.loc[3, "text"] = table.loc[5, "labels"] = table.loc[6, "pause"] = None
    table.loc[2, "dialogue_id"] += "\u00a0 "
    options = {"scores": True, "review_below": 0.6}
    expected = Tagger.load(export, speaker="who").predict(table, **options)
    assert expected["confidence_length"].isna().any()

    copy = shutil.copytree(export, tmp_path / "export")
    shuffled = frame_of(spark, table.sample(frac=1, random_state=0))
    tagged = predict(shuffled, copy, "turn", speaker="who", **options)
    shutil.rmtree(copy)  # so the executors can only have been sent it
    found = pd.DataFrame(tagged.collect(), columns=tagged.columns)
    assert_same_table(found.sort_values("turn", ignore_index=True), expected)
    executors = spark.sparkContext._jsc.sc().statusTracker().getExecutorInfos()
    assert len(executors) == 3  # the driver is listed too


def test_the_users_columns_come_back_unchanged(spark, export):
    schema = (
        "dialogue_id long not null, at timestamp, n int, speaker string, text string, "
        "`a.b c` decimal(20, 2), big long, ratio float, tags array<string>, "
        "meta map<string, int>, raw binary, predicted_labels int"
    )
    at, big = datetime.datetime(2024, 3, 1, 9, 30), 2**62 + 1
    rows = [
        (big, at, 1, "guide", "hello", Decimal("1.10"), big, 0.5, ["x", None], {"k": 1}, b"\0", 7),
        (big, at, 2, "tourist", None, None, None, None, None, None, None, None),
        (big + 1, at, 1, "tourist", "yes", None, None, float("inf"), [], {}, b"", None),
    ]
    frame = spark.createDataFrame(rows, schema)
    tagged = predict(frame, export, ["at", "n"])
    own = frame.drop("predicted_labels")
    assert tagged.schema.fields[:11] == own.schema.fields
    assert tagged.columns[11:] == [
        f"{kind}_{group}" for group in GROUPS for kind in ("predicted", "confidence", "forecast")
    ]
    found = sorted(tagged.collect(), key=lambda row: (row.dialogue_id, row.n))
    assert [row[:11] for row in found] == [row[:11] for row in rows]
    assert [bool(row.forecast_labels) for row in found] == [False, True, False]
    assert found[1].confidence_length is None


def test_the_same_id_in_two_files_is_two_dialogues(spark, export):
    frame = three_rows(spark).withColumn("transcript_file", (sql.col("turn") > 2).cast("string"))
    found = sorted(predict(frame, export, "turn").collect(), key=lambda row: row.turn)
    assert [bool(row.forecast_labels) for row in found] == [False, True, False]


def spoken(spark, *values):
    """The values in the order that Spark gives them, starting from the reverse."""
    frame = spark.createDataFrame([("a", x) for x in reversed(values)], "id string, at string")
    return tuple(row.at for row in in_spoken_order(frame.coalesce(1), ["id"], [], ["at"]).collect())


@pytest.mark.parametrize(
    "values",
    [
        ("-1", "1.25", "1.5", "2", " 10", "1234567890123456788", "1234567890123456789"),
        ("utt_2", "utt_10", "utt_10b", "utt_100"),
        ("9:59 AM", "10:00 AM", "1:00 PM"),
        ("31/01/2026 9:00", "31/01/2026 10:00", "01/02/2026 8:00"),
    ],
)
def test_text_is_ordered_by_what_it_says(spark, values):
    assert spoken(spark, *values) == values


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (("01/02/2026", "02/01/2026"), "can be read in two ways"),
        (("23:59:50", "00:00:10"), "before midnight"),
        (("1", "2", "3", "n/a"), "no number, time or date"),
        (("1", " "), "has a null in order_by"),
    ],
)
def test_text_whose_order_is_in_doubt_is_refused(spark, values, message):
    with pytest.raises(Exception, match=message):
        spoken(spark, *values)


def assert_as_predict(spark, export, table, review_below=None, **layout):
    table = table.assign(turn=[str(x) for x in range(len(table))])
    tagger = Tagger.load(export, order="turn", **layout)
    expected = pd.DataFrame(tagger.predict(table, review_below=review_below))
    shuffled = frame_of(spark, table.sample(frac=1, random_state=0))
    tagged = predict(shuffled, export, order="turn", review_below=review_below, **layout)
    found = pd.DataFrame(tagged.collect(), columns=tagged.columns)
    found = found.sort_values("turn", key=lambda x: x.astype(int), ignore_index=True)
    assert_same_table(found, expected)
    return found


def test_ids_of_two_columns_blank_speakers_and_a_map_for_anyone(spark, export):
    table = transcript(4, seed=1)
    number = table.pop("dialogue_id").factorize()[0]
    table["day"], table["call"] = (
        number // 2,
        [f"{x % 2}{'.0' * (n % 2)}" for n, x in enumerate(number)],
    )
    again = table["speaker"] == table.groupby(number)["speaker"].shift()
    table["speaker"] = table["speaker"].replace("tourist", "Ann").mask(again, "")
    table["needs_review"] = "mine"
    layout = {"dialogue": ["day", "call"], "blank_speakers": "same", "role_map": {"*": "tourist"}}
    found = assert_as_predict(spark, export, table, review_below=0.6, **layout)
    assert again.any() and (found["forecast_labels"] == "").sum() == 4
    assert set(found["needs_review"]) == {"mine"} and "role_slu_needs_review" in found


def test_another_name_for_the_id_no_speakers_and_text_in_a_field(spark, export):
    table = transcript(3, seed=1).rename(columns={"dialogue_id": "conversation_id"})
    table["said"] = [{"words": text} for text in table.pop("text")]
    layout = {"speakers": "alternate", "role_map": {"first": "guide", "second": "tourist"}}
    assert_as_predict(spark, export, table.drop(columns="speaker"), text="said.words", **layout)


def test_a_new_id_on_every_row_is_refused(export):
    rows = [
        {"c0": who, "c1": "okay", worker.KEY: f"{who}{n}", worker.PLACE: str(n)}
        for n in range(worker.ENOUGH_TO_CHECK)
        for who in ("guide", "tourist")
    ]
    job = worker.PredictionTask(
        *worker.packed(export / "1"), {}, {}, {"speaker": 0, "text": 1}, [0, 1]
    )
    with pytest.raises(InputError, match="new id on nearly every row"):
        list(job.run([pa.RecordBatch.from_pylist(rows)]))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"speaker": "Bob"}, r"dialogue 'a', order '1'\): the speaker 'Bob' is not one of"),
        ({"ids": ("a", None, "a")}, r"order '2'\) has no dialogue id"),
        ({"turns": (1, None, 3)}, "has a null in order_by"),
        ({"turns": (1, 2, 2)}, r"dialogue 'a', order '2'\) ties with another"),
    ],
)
def test_a_bad_row_fails_the_job_by_name(spark, export, change, message):
    with pytest.raises(Exception, match=message):
        predict(three_rows(spark, **change), export, "turn").collect()


def test_mistakes_in_the_call_are_reported_before_any_job(spark, export):
    frame = three_rows(spark)
    with pytest.raises(InputError, match=r"no column 'time'.*Give order_by"):
        predict(frame, export, "time")
    with pytest.raises(InputError, match=r"no column 'dialogue_id'.*dialogue="):
        predict(frame.drop("dialogue_id"), export, "turn")
    with pytest.raises(InputError, match="Nothing says in what order"):
        predict(frame, export)
    with pytest.raises(InputError, match="no order to keep"):
        predict(frame, export, keep_order=True)
    with pytest.raises(InputError, match=r"no column 'speaker'.*alternate"):
        predict(frame.drop("speaker"), export, "turn")
    with pytest.raises(InputError, match="'role_slu_options' is not read on Spark"):
        predict(frame.withColumn("role_slu_options", frame["text"]), export, "turn")
    with pytest.raises(InputError, match="Expected a Spark DataFrame"):
        predict(transcript(), export, "turn")


def test_a_worker_loads_once_and_holds_one_batch_at_a_time(export, monkeypatch):
    loads, taken, load = [], [], Tagger.load
    monkeypatch.setattr(Tagger, "load", lambda x, **layout: loads.append(x) or load(x, **layout))
    layout = {"label_separator": "+"}  # which no other test loads it with

    def batches():
        for turn in range(3):
            taken.append(turn)
            row = {"c0": "guide", "c1": "okay", worker.KEY: "a", worker.PLACE: str(turn)}
            yield pa.RecordBatch.from_pylist([row])

    for _ in range(2):  # each task gets its own copy of the job
        taken.clear()
        job = worker.PredictionTask(
            *worker.packed(export / "1"), layout, {}, {"speaker": 0, "text": 1}, [0, 1]
        )
        assert [len(taken) for _ in job.run(batches())] == [1, 2, 3]
    assert len(loads) == 1
