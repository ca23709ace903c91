"""Agreement between annotators, and between a model and annotators."""

import json

import numpy as np
import pandas as pd
import pytest
from commands import succeeds
from made_up_model import MadeUpModel, simulated

from role_slu import read_transcripts
from role_slu.analysis.reliability import coder_agreement, icc
from role_slu.transcripts import Layout, parse


def rows_of(answers, length=1000):
    """A row for each annotator of each utterance. "." is no answer."""
    rows = [
        (f"d{n // length}", n, coder, "ab"[n % 2], f"words {n}", str(label).strip("."))
        for coder, labels in enumerate(answers)
        for n, label in enumerate(labels)
    ]
    return pd.DataFrame(rows, columns=["dialogue_id", "unit", "who", "speaker", "text", "labels"])


def agreement(answers, length=1000):
    layout = Layout(utterance_id="unit", coder="who", keep_order=True)
    return coder_agreement(parse(rows_of(answers, length), layout, True)).set_index("label")


def test_alpha_of_krippendorffs_example_with_four_annotators_and_gaps():
    found = agreement(["123321412...", "1233224125.3", ".3332342251.", "12332441251."])
    assert found.loc["(all)", ["alpha", "coders", "rows"]].tolist() == [0.7434, 4, 11]
    assert "kappa" not in found


def test_kappa_and_alpha_of_two_annotators_on_paper():
    """They agree on 20 + 15 of 50 rows, and would on 25 by chance: kappa is 10 / 25. For alpha,
    there are 55 y and 45 n in all, and 30 ordered pairs differ: 1 - 99 * 30 / (2 * 55 * 45)."""
    found = agreement(["y" * 25 + "n" * 25, "y" * 20 + "n" * 5 + "y" * 10 + "n" * 15])
    assert found[["agreement", "kappa", "alpha"]].to_numpy().tolist() == [[0.7, 0.4, 0.4]] * 3


def test_icc_of_shrout_and_fleisss_example():
    x = np.array(
        [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    )
    assert icc(x) == pytest.approx(0.29, abs=0.005)


def test_intervals_cover_where_some_dialogues_are_harder_than_others():
    """Each gives the true label with a chance of 0.5 to 1, whose mean square is 7 / 12."""
    random, held = np.random.default_rng(0), []
    for _ in range(60):
        truth, care = random.integers(3, size=144), random.uniform(0.5, 1, 12).repeat(12)
        answers = np.where(random.random((2, 144)) < care, truth, random.integers(3, size=(2, 144)))
        found = agreement(answers, length=12)
        held += [
            (found[f"{x}_low"] < 7 / 12) & (found[f"{x}_high"] > 7 / 12) for x in ("alpha", "kappa")
        ]
    assert 0.91 < np.mean(held) < 0.99


@pytest.mark.parametrize(
    "options", [["--coder", "who"], ["--utterance-id", "unit"], ["--coder", "transcript_file"]]
)
def test_check_shows_the_annotators_agreement(tmp_path, options):
    rows = rows_of(["y" * 25 + "n" * 25, "y" * 20 + "n" * 5 + "y" * 10 + "n" * 15])
    files = (
        rows.groupby("who")
        if "transcript_file" in options
        else [("all", rows.sort_values(["unit", "who"]))]
    )
    for name, own in files:
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    assert "Agreement between annotators" in succeeds("check", tmp_path, *options).out
    report = json.loads(succeeds("check", tmp_path, *options, "--json").out)
    assert (report["utterances"], report["coder_agreement"][0]["kappa"]) == (50, 0.4)
    assert len(read_transcripts(tmp_path)) == 100


def test_training_s_agreement_stands_in_and_marks_poor_labels_in_every_table():
    validation = simulated(30)
    thanks = validation["labels"] == "thank"
    validation.loc[thanks, "text"] = validation["text"][~thanks].iloc[: thanks.sum()].to_numpy()
    model = MadeUpModel.of().validated_on(validation)
    new = simulated(4, 1).assign(labels="", team=["a", "b"] * 20 + ["a"] * 40)
    analysis = model.analyse(
        new.assign(team=new["dialogue_id"] < "d1-2"), "team", ratios="thank/ask"
    )
    assert set(analysis.agreement["source"]) == {"training"}
    for table in (analysis.totals, analysis.counts, analysis.comparison, analysis.agreement):
        marked = table.groupby(table["label"].astype(str))["poor"].all()
        assert (marked["thank"], marked["ask"]) == (True, False)
    assert analysis.ratios["poor"].all() and "thank †" in repr(analysis)
    for table in (analysis.transitions, analysis.dialogue_transitions):
        assert table["poor"][table["to_label"] == "thank"].all()
    assert analysis.counts.query("label == 'ask'")["icc"].between(0.2, 0.9).all()


def test_a_label_that_is_rare_in_the_table_has_the_same_mark_in_every_table():
    model, new = MadeUpModel.of().validated_on(simulated(30)), simulated(1, 1)
    sure = {"ask": "90 5 5 what", "tell": "5 90 5 well", "thank": "5 5 90 thanks"}
    new["text"] = new["labels"].map(sure)
    analysis = model.analyse(new)
    agreement = analysis.agreement.set_index("label").loc["thank"]
    assert agreement["kappa"] == 1 and agreement["poor"]
    assert analysis.totals.query("label == 'thank'")["poor"].all()


def test_a_single_disagreement_gives_a_narrow_interval():
    first = ["a", "b"] * 50
    found = agreement([first, ["b", *first[1:]]], length=10).loc["a"]
    assert 0.7 < found["kappa_low"] < found["kappa"] < found["kappa_high"] < 1


def test_icc_is_of_summed_probabilities_in_wholly_labelled_dialogues():
    model, frame = MadeUpModel.of(), simulated(30)
    said = pd.Series(model.predict(model.parsed(frame)).understanding.scores[:, 0])
    x = np.column_stack(
        [y.groupby(frame["dialogue_id"]).sum() for y in (frame.labels == "ask", said)]
    )
    found = model.analyse(frame).agreement.set_index("label").loc["ask"]
    assert found["icc"] == pytest.approx(icc(x), abs=1e-3)
    assert model.analyse(frame[20:]).agreement["icc"].isna().all()  # too few dialogues
    older = [x | {"icc_dialogues": None} for x in model.validated_on(frame).manifest.agreement]
    assert (
        model.remembering(agreement=older)
        .analyse(frame.assign(labels=""))
        .counts["icc"]
        .isna()
        .all()
    )
