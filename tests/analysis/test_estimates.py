import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from made_up_model import LABELS, SCHEMA, StandIn, simulated

from role_slu.analysis.findings import analyse
from role_slu.analysis.record import record_errors

MODEL = StandIn.of().validated_on(simulated(50, seed=100))


def overall(analysis):
    return analysis.totals[analysis.totals["role"] == "(all)"].set_index("label")


def error(figures, frame):
    return (figures - frame["labels"].value_counts()).abs().sum()


def test_a_rare_label_is_not_undercounted_as_tags_undercount_it():
    frame = simulated(200)
    found = overall(MODEL.analyse(frame.drop(columns="labels")))
    assert found.loc["thank", "tagged"] < 0.75 * (frame["labels"] == "thank").sum()
    assert error(found["estimate"], frame) < error(found["tagged"], frame) / 3


def test_a_shift_in_shares_is_followed_further_than_the_probabilities_follow_it():
    frame = simulated(200, shares=(0.3, 0.4, 0.3))
    summed = pd.Series(MODEL.predict(MODEL.parsed(frame)).understanding.scores.sum(0), LABELS)
    found = overall(MODEL.analyse(frame.drop(columns="labels")))
    assert error(found["estimate"], frame) < error(summed, frame) / 2


def test_intervals_cover_totals_and_dialogues():
    totals, dialogues = [], []
    for seed in range(12):
        model, frame = MODEL.validated_on(simulated(25, seed + 50)), simulated(40, seed)
        analysis = model.analyse(frame.drop(columns="labels"))
        found, counts = overall(analysis), analysis.counts
        totals += [*frame["labels"].value_counts()[found.index].between(found.low, found.high)]
        true = frame.groupby(["dialogue_id", "speaker"])["labels"].value_counts().unstack()
        true = true.fillna(0).stack()[pd.MultiIndex.from_frame(counts.iloc[:, [0, 1, 3]])]
        dialogues += [*((counts.low <= true.to_numpy()) & (true.to_numpy() <= counts.high))]
        assert (found["high"] - found["low"]).max() < 0.25 * len(frame)
    assert np.mean(totals) >= 0.9
    assert np.mean(dialogues) >= 0.9


def test_coded_rows_correct_a_model_that_is_wrong_in_a_way_it_cannot_know():
    frame = simulated(200, shares=(0.2, 0.3, 0.5), believed=(0.8, 0.18, 0.02))
    blind = overall(MODEL.analyse(frame.drop(columns="labels")))
    some = frame.assign(labels=frame["labels"].where(frame.index % 7 == 0, ""))
    helped = overall(MODEL.analyse(some))
    assert error(helped["estimate"], frame) < error(blind["estimate"], frame) / 3
    assert frame["labels"].value_counts()[helped.index].between(helped.low, helped.high).all()


def test_picked_rows_are_counted_but_correct_nothing_else():
    frame = simulated(100)
    picked = frame.index % 10 == 0

    def coded_as(label):
        (tagged,) = MODEL.stream(frame.assign(labels=np.where(picked, label, "")))
        tagged = replace(tagged, corpus=replace(tagged.corpus, picked=picked))
        return analyse([tagged], MODEL.manifest)

    one, other = coded_as("ask"), coded_as("tell")
    moved = overall(one)["estimate"] - overall(other)["estimate"]
    assert moved.tolist() == pytest.approx([200, -200, 0], abs=0.05)
    assert one.agreement.empty
    assert "200 coded row(s) were picked" in one.notes[0]


def test_dialogues_add_up_to_roles_and_to_their_own_rows():
    analysis = MODEL.analyse(simulated(30, shares=(0.3, 0.4, 0.3)).drop(columns="labels"))
    counts, totals = analysis.counts, analysis.totals.set_index(["role", "label"])["estimate"]
    added = counts.groupby(["role", "label"], observed=True)["estimate"].sum()
    assert added.to_numpy() == pytest.approx(totals[added.index].to_numpy(), abs=0.2)
    rows = counts.groupby(["dialogue_id", "role"], observed=True)["estimate"].sum()
    assert rows.to_numpy() == pytest.approx(10, abs=0.02)
    assert counts["estimate"].between(counts["low"], counts["high"]).all()


def test_groups_that_differ_are_told_from_groups_that_do_not():
    parts = {"a": (0.6, 0.3, 0.1), "b": (0.6, 0.3, 0.1), "c": (0.3, 0.3, 0.4)}
    frames = {
        x: simulated(80, n, shares).assign(team=x) for n, (x, shares) in enumerate(parts.items())
    }

    def compared(*teams):
        frame = pd.concat([frames[x] for x in teams], ignore_index=True).drop(columns="labels")
        return MODEL.analyse(frame, by="team").comparison.query("team == 'a'")

    same = compared("a", "b")
    assert ((same["difference_low"] < 0) & (same["difference_high"] > 0)).all()
    thanks = compared("a", "c").query("label == 'thank'")
    assert (thanks["difference_high"] < 0).all()
    assert ((thanks["difference_low"] < -0.3) & (thanks["difference_high"] > -0.3)).all()


def test_a_model_without_a_record_still_estimates_and_says_so():
    frame = simulated(100)
    analysis = StandIn.of().analyse(frame.drop(columns="labels"))
    found = overall(analysis)
    assert error(found["estimate"], frame) < error(found["tagged"], frame) / 2
    assert "no record of its errors" in analysis.notes[0]


def test_the_record_is_json_and_leaves_out_picked_rows():
    corpus = replace(MODEL.parsed(simulated(5)), picked=np.arange(100) < 30)
    errors = record_errors(corpus, corpus, SCHEMA, MODEL.predict(corpus))
    assert json.loads(json.dumps(errors)) == errors
    assert (errors["held_rows"], errors["rows"]) == ([70], [[35], [35]])
