"""Which labels a row can have, and how many, belong to its speaker's role."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from tiny_models import shaken, untrained

from role_slu import Config, Tagger
from role_slu.errors import InputError
from role_slu.layers import Decoder
from role_slu.scoring import Baselines
from role_slu.training.label_rules import with_codebook_roles, with_earlier_names
from role_slu.transcripts import Schema, parse
from role_slu.transcripts.group import RoleLimits

CLIENT = ["change", "sustain", "neutral"]
THERAPIST = ["ask", "reflect", "ask;reflect"]


def table(client, therapist):
    """The two take turns, for as long as both have cells."""
    rows = [(2 * n, "client", cell) for n, cell in enumerate(client)]
    rows += [(2 * n + 1, "therapist", cell) for n, cell in enumerate(therapist)]
    frame = pd.DataFrame(sorted(rows), columns=["place", "speaker", "labels"])
    text = [f"this is remark {n} on {n % 7} things" for n in range(len(frame))]
    return frame.assign(dialogue_id=frame.pop("place") // 20, text=text)


def learned(frame, **settings):
    config = Config(**settings)
    corpus = parse(frame, config, need_labels=True)
    return with_codebook_roles(Schema.learn(corpus, config), corpus, config)


def limits(frame, **settings):
    return learned(frame, **settings).groups[0].limits


def codebook(**roles):
    return [{"label": x, "definition": x, "role": role} for x, role in roles.items()]


def test_roles_with_schemes_of_their_own_keep_to_them_rare_labels_too():
    schema = learned(table(CLIENT * 20, [*THERAPIST * 20, "warn"]))
    assert schema.groups[0].limits == (
        RoleLimits("one", ("ask", "reflect", "warn")),
        RoleLimits("some", ("change", "neutral", "sustain")),
    )
    assert schema.possible.astype(int).tolist() == [[0, 1, 1, 0, 1, 0], [1, 0, 0, 1, 0, 1]]
    assert Schema.from_dict(schema.to_dict()) == schema


def test_nothing_is_ruled_out_where_the_rows_are_too_few_to_tell():
    assert limits(table(CLIENT * 2, THERAPIST * 30)) == (RoleLimits("some"),) * 2


def test_in_a_shared_scheme_only_a_telling_absence_rules_a_label_out():
    shared = ["tell", "agree"] * 150
    client, _ = limits(table(shared, [*shared, *["advise"] * 20, *["warn"] * 4]))
    assert client.ruled_out == ("advise",)
    assert limits(table(shared[:100], [*shared[:100], *["advise"] * 20]))[0].ruled_out == ()


def test_a_slip_or_two_leaves_a_role_with_one_label_a_row():
    assert limits(table([*CLIENT * 40, "change;sustain"], THERAPIST * 40))[0].kind == "one"
    assert limits(table([*CLIENT * 40, *["change;sustain"] * 3], THERAPIST * 40))[0].kind == "some"


def test_a_role_whose_rows_have_no_label_or_one_never_gets_two():
    client, therapist = limits(table([*CLIENT, ""] * 10, THERAPIST * 14), empty_labels="none")
    assert (client.kind, therapist.kind) == ("up_to_one", "some")
    group = {"size": 2, "kind": "any", "optional": False, "used_by": [True], "kinds": [client.kind]}
    decoded = Decoder([group])([np.array([[1.0, 2.0], [-1.0, -2.0]])], np.ones((2, 1)))
    assert decoded["chosen"].numpy().tolist() == [[False, True], [False, False]]


def test_the_codebook_decides_however_many_the_rows():
    codes = codebook(ask="Therapist", reflect="", change="C")
    settings = {"codebook": codes, "role_map": {"c": "client"}}
    few = limits(table(CLIENT * 2, THERAPIST * 2), **settings)
    assert [x.ruled_out for x in few] == [("ask",), ("change",)]
    assert limits(table(CLIENT * 20, THERAPIST * 20), **settings)[0].ruled_out == ("ask",)


def test_rows_that_contradict_the_codebook_are_named_and_many_stop(capsys):
    codes = codebook(ask="therapist")
    limits(table([*CLIENT * 5, "ask"], THERAPIST * 5), codebook=codes)
    assert "'ask' only to other roles, but 'client' has that in 1 row." in capsys.readouterr().err
    with pytest.raises(InputError, match=r"codebook gives .* only to other roles"):
        limits(table([*CLIENT, "ask"] * 5, THERAPIST * 5), codebook=codes)


def test_a_role_that_the_table_lacks_restricts_nothing(capsys):
    found = limits(table(CLIENT * 2, THERAPIST * 2), codebook=codebook(ask="counsellor"))
    assert [x.ruled_out for x in found] == [(), ()]
    assert "labels for 'counsellor'" in capsys.readouterr().err


def test_an_earlier_model_s_limits_hold_until_new_rows_go_beyond_them():
    earlier, frame = learned(table(CLIENT * 20, THERAPIST * 20)), table(["ask"], THERAPIST)
    corpus = parse(frame, Config(), need_labels=True)
    client, therapist = (
        with_earlier_names(learned(frame), earlier, corpus, Config()).groups[0].limits
    )
    assert client == RoleLimits("one", ("reflect",))
    assert therapist == earlier.groups[0].limits[1]


def test_the_decoder_on_paper():
    group = {"size": 3, "kind": "some", "optional": False, "used_by": [True, True]}
    group |= {"kinds": ["one", "some"], "ruled_out": [[2], []]}
    logits = np.array([[1.0, 0.5, 3.0]] * 3, "float32")
    roles = np.array([[1, 0], [0, 1], [0.5, 0.5]], "float32")  # the last speaker is unnamed
    decoded = Decoder([group])([logits], roles)
    assert decoded["chosen"].numpy().astype(int).tolist() == [[1, 0, 0], [1, 1, 1], [1, 1, 1]]
    allowed = expit([1.0, 0.5])
    np.testing.assert_allclose(decoded["scores"][0], [*allowed / allowed.sum(), 0], rtol=1e-5)
    np.testing.assert_allclose(decoded["scores"][1], expit(logits[1]), rtol=1e-5)


def test_the_model_its_export_and_the_baseline_all_keep_to_the_limits(tmp_path):
    frame = table(CLIENT * 20, THERAPIST * 20)
    tagger = shaken(untrained(frame))
    exported = Tagger.load(tagger.export(tmp_path))
    for tagged in (tagger.predict(frame), exported.predict(frame)):
        client = tagged[tagged["speaker"] == "client"]
        assert set(client["predicted_labels"]) <= set(CLIENT)
        assert set(client["forecast_labels"]) <= {*CLIENT, ""}
        assert set(tagged.drop(client.index)["predicted_labels"]) <= set(THERAPIST)
    assert exported.conversation().hear("client", "Why is that?").labels["labels"] in CLIENT

    corpus, schema = parse(frame, Config(), need_labels=True), tagger.manifest.schema
    chosen = Baselines.fit(corpus, schema).predict(corpus)["tfidf"]["understanding"]
    assert not (chosen & ~schema.possible[schema.speaker_ids(corpus)]).any()
    assert (chosen[corpus.speaker == "client"].sum(axis=1) == 1).all()
