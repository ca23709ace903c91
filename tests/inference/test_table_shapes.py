"""Labels, speakers and text as people have them, through training, saving and exporting."""

import pandas as pd
import pytest
from tiny_models import assert_same_table, briefly_trained, shaken

from role_slu import InputError, Tagger

LABELS = ["na", "None", "%", "^q", 'say_"_it', "2", "2.5", "<b>", "007", "é字"]
TEXTS = [
    *("NA", "null", "=1+1", "<script>alert(1)</script>", "two\nlines", '5" wide', "?"),
    *("我想订明天的票", "ÉCOLE école 👍", "one\u2028two\x85three"),
]
ROLE_MAP = {"Ann": "agent", "Zoë": "agent", "Bob": "customer"}


def calls():
    """Agents have one odd `move` a row. Customers have 0, 1 or 3 `needs`."""
    rows = []
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        call, needs = f"{number // 3:03}", ["", "a", "a|b|c"][number % 3]
        rows.append((call, ["Ann", "ZOË"][number % 2], text, label, ""))
        rows.append((call, "Bob", TEXTS[-number], "", needs))
    return pd.DataFrame(rows, columns=["call", "who", "said", "move", "needs"])


@pytest.fixture(scope="module")
def tagger():
    columns = {"dialogue": "call", "speaker": "who", "text": "said", "labels": ("move", "needs")}
    cells = {"role_map": ROLE_MAP, "label_separator": "|", "empty_labels": "none"}
    return shaken(briefly_trained(calls(), history="both", **columns, **cells))


@pytest.fixture(scope="module")
def folder(tagger, tmp_path_factory):
    return tagger.save(tmp_path_factory.mktemp("odd") / "model")


def test_the_table_comes_back_with_its_cells_and_index(tagger):
    frame = calls().set_axis([5] * 10 + list(range(10, 0, -1)))
    tagged = tagger.predict(frame, review_below=0.2)
    pd.testing.assert_frame_equal(tagged[frame.columns], frame)
    added = [f"{x}_{y}" for y in ("move", "needs") for x in ("predicted", "confidence", "forecast")]
    assert list(tagged.columns) == [*frame.columns, "mapped_role", *added, "needs_review"]
    lowest = tagged[["confidence_move", "confidence_needs"]].min(axis=1)
    assert tagged["needs_review"].tolist() == (lowest < 0.2).tolist()
    assert set(tagged.groupby("call").head(1)["forecast_move"]) == {""}


def test_a_group_stays_empty_for_a_role_that_never_uses_it(tagger):
    tagged = tagger.predict(calls())
    agent, customer = tagged[tagged["who"] != "Bob"], tagged[tagged["who"] == "Bob"]
    assert set(agent["predicted_move"]) <= set(LABELS)
    for rows, group in ((agent, "needs"), (customer, "move")):
        assert {*rows[f"predicted_{group}"], *rows[f"forecast_{group}"]} == {""}
        assert rows[f"confidence_{group}"].isna().all()


def test_rows_with_any_number_of_labels_are_scored(tagger):
    rows = tagger.predict(calls()).query("who == 'Bob'")
    truth, chosen = (
        rows[name].str.get_dummies("|").reindex(columns=list("abc"), fill_value=0).to_numpy()
        for name in ("needs", "predicted_needs")
    )
    expected = 2 * (truth * chosen).sum() / (truth.sum() + chosen.sum())
    assert tagger.evaluate(calls()).f1(role="customer") == pytest.approx(expected)


def test_odd_labels_text_and_mapped_names_survive_saving_and_exporting(tagger, folder, tmp_path):
    tagged, reloaded = tagger.predict(calls(), scores=True), Tagger.load(folder)
    assert {f"score_move_{label}" for label in LABELS} <= set(tagged.columns)
    exported = Tagger.load(reloaded.export(tmp_path))
    assert_same_table(exported.predict(calls(), scores=True), tagged)
    for _, rows in tagged.groupby("call"):
        call = exported.conversation()
        for _, row in rows.iterrows():
            reply = call.hear(row["who"], row["said"], {x: row[x] for x in ("move", "needs")})
            assert reply.labels == {x: row[f"predicted_{x}"] for x in ("move", "needs")}
            expected = {label: row[f"score_move_{label}"] for label in LABELS}
            assert reply.scores["move"] == pytest.approx(expected, abs=1e-4)


def test_validation_rows_are_not_all_of_a_role_that_has_no_labels():
    frame = calls().head(12).assign(labels=["ask", "", "", ""] * 3)
    frame = pd.concat([frame, frame.tail(1).assign(said="bye")], ignore_index=True)
    columns = {"dialogue": "call", "speaker": "who", "text": "said", "role_map": ROLE_MAP}
    tagger = briefly_trained(frame, empty_labels="none", **columns)
    assert tagger.manifest.training["valid_utterances"] == 3


def test_new_names_and_columns_can_be_given_on_loading(tagger, folder):
    frame = calls().replace({"who": {"Bob": "Cy"}})
    with pytest.raises(InputError, match=r"'Cy' is not one of the model's roles"):
        tagger.predict(frame)
    adjusted = Tagger.load(folder, role_map={"cy": "customer"}, text="words")
    found = adjusted.predict(frame.rename(columns={"said": "words"}))
    assert_same_table(found.iloc[:, 3:], tagger.predict(calls()).iloc[:, 3:])
    call = adjusted.conversation()
    assert call.hear("CY", "hello") == adjusted.conversation().hear("Bob", "hello")
    with pytest.raises(InputError, match="window is fixed by training"):
        Tagger.load(folder, window=3)
