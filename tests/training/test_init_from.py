"""What a model that starts from an earlier one keeps of it."""

import numpy as np
import pandas as pd
import pytest
import zoo
from tiny_models import (
    GROUPS,
    TINY,
    assert_same,
    briefly_trained,
    eagerly,
    shaken,
    transcript,
    untrained,
)

from role_slu import Config, InputError, Tagger
from role_slu.layers import Tokenizer
from role_slu.model.default import default_network
from role_slu.model.network import Given
from role_slu.training.design import Design
from role_slu.training.start import new_model
from role_slu.training.transfer import NEW_LABEL_LOGIT, Source
from role_slu.transcripts import parse


def weights(tagger, layer):
    return tagger.model.get_layer(layer).get_weights()


@pytest.mark.parametrize("name", ["both", "sem-role"])
def test_with_the_same_labels_every_weight_is_kept(name):
    old = zoo.model(name)
    settings = {"preset": old.config.preset, "history": old.config.history, "labels": GROUPS}
    new = untrained(init_from=old, seed=1, **settings)
    for layer in old.model.layers:
        if layer.trainable_weights:
            kept = new.model.get_layer(layer.name).trainable_weights
            for found, expected in zip(kept, layer.trainable_weights, strict=True):
                assert_same(found.numpy()[: expected.shape[0]], expected)


def test_labels_roles_and_words_are_matched_by_name():
    old, frame = zoo.model("text"), transcript()
    frame["labels"] = frame["labels"].str.replace("thank", "aaa")
    frame["speaker"] = frame["speaker"].replace("guide", "waiter")
    frame["text"] += " zebra"
    new = untrained(frame, init_from=old, labels=GROUPS, seed=1)

    def next_action_biases(tagger):
        schema = tagger.manifest.schema
        labels = [label for group in schema.groups for label in group.labels]
        names = [(role, label) for role in schema.roles for label in labels]
        return dict(zip(names, weights(tagger, "next_action")[1], strict=True))

    before, after = next_action_biases(old), next_action_biases(new)
    assert ("tourist", "aaa") in after and ("tourist", "greet") in before
    assert after == {name: before.get(name, NEW_LABEL_LOGIT) for name in after}
    for layer in ("sentence_encoder", "history_tourist"):
        assert_same(weights(new, layer)[1], weights(old, layer)[1])

    def vectors(tagger):
        ids, _ = tagger.model.get_layer("tokenizer")(np.array([transcript()["text"][0]], object))
        return tagger.model.get_layer("words")(ids)

    assert_same(vectors(new), vectors(old))
    assert "zebra" in new.model.get_layer("tokenizer").vocabulary


def test_inherited_weights_change_slowly_unless_the_labels_are_new():
    old, frame = zoo.model("text"), transcript()
    renamed = frame.assign(length=frame["length"] + "er", labels=frame["labels"].str[::-1])

    def change(table):
        new = briefly_trained(table, init_from=old, labels=GROUPS)
        return np.linalg.norm(weights(new, "gist")[0] - weights(old, "gist")[0])

    assert 0 < change(frame) < 0.75 * change(renamed)


def test_another_encoder_is_refused():
    with pytest.raises(InputError, match="has the encoder 'cnn', but this one has 'blstm'"):
        untrained(init_from=zoo.model("text"), encoder="blstm")


@pytest.mark.parametrize("cross_validate", [False, True])
def test_dialogues_that_the_earlier_model_learned_do_not_validate(cross_validate):
    old, new = transcript(20), transcript(6, seed=1)
    both = pd.concat([old, new.assign(dialogue_id="new " + new["dialogue_id"])], ignore_index=True)
    tagger = briefly_trained(both, init_from=untrained(old), cross_validate=cross_validate)
    assert 0 < tagger.validation["utterances"] <= len(new)
    assert tagger.manifest.training["utterances"] >= len(both) - len(new) / 2


@pytest.mark.parametrize("given", [False, True])
def test_where_every_row_was_learned_there_is_no_score(given, capsys, tmp_path):
    frame = transcript(6)
    old = shaken(untrained(frame))
    train, valid = (frame[:20], frame[frame["dialogue_id"] == frame["dialogue_id"].iloc[-1]])
    with eagerly():
        new = Tagger(Config(epochs=2)).fit(train, valid if given else None, init_from=old)
    assert new.validation is None
    assert new.manifest.agreement == []
    assert not [name for name in new.history if name.startswith("val")]
    said, card = capsys.readouterr().err, (new.save(tmp_path / "model") / "README.md").read_text()
    for text in (said, card):
        assert "train afresh" in text
        assert "F1" not in text
    assert "with labels on 20 utterances.\nEpoch 2 of 2" in card
    for ours, theirs in zip(weights(new, "decoder"), weights(old, "decoder"), strict=True):
        assert_same(ours, theirs)


def test_a_validation_table_is_scored_without_the_dialogues_that_are_trained_on():
    frame = transcript(4)
    learned, trained, _, new = (rows for _, rows in frame.groupby("dialogue_id"))
    config = Config(epochs=1, allow_overlap=True)
    with eagerly():
        tagger = Tagger(config).fit(
            trained, pd.concat([learned, trained, new]), init_from=untrained(learned), quiet=True
        )
    assert tagger.validation["utterances"] == len(new)


def test_a_new_role_and_a_new_label_leave_the_old_logits_as_they_were():
    old, frame = zoo.model("text"), transcript()
    more = transcript(1, seed=1).assign(dialogue_id="new", speaker="driver", labels="aaa")
    new = untrained(pd.concat([frame, more], ignore_index=True), old, labels=GROUPS, seed=1)
    assert new.manifest.schema.roles[0] == "driver"

    def logits(tagger):
        inputs, _ = next(iter(tagger.dataset(frame)))
        names = [label for group in tagger.manifest.schema.groups for label in group.labels]
        return pd.DataFrame(tagger.model(inputs)["understanding"].numpy(), columns=names)

    before = logits(old)
    np.testing.assert_allclose(logits(new)[before.columns], before, atol=1e-4)


def test_settings_are_inherited_unless_they_are_given():
    config = Tagger(Config(dropout=0.05)).build(transcript(), init_from=zoo.model("both")).config
    assert (config.history, config.filters, config.labels) == ("both", TINY["filters"], GROUPS)
    assert config.dropout == 0.05


def test_a_frozen_layer_stays_as_it_was(tmp_path):
    old = Tagger.load(zoo.model("text").save(tmp_path / "model"))
    old.model.get_layer("sentence_encoder").trainable = False
    with eagerly():
        new = Tagger(Config(epochs=1)).fit(transcript(), init_from=old, quiet=True)
    for layer, frozen in (("sentence_encoder", True), ("history_guide", False)):
        assert np.array_equal(weights(new, layer)[0], weights(old, layer)[0]) == frozen


@pytest.mark.parametrize(
    ("settings", "published"),
    [
        ({"learn_decay": False}, [1, 1 / 2, 1 / 3, 1 / 4]),
        ({"decay": "linear"}, [7 / 8, 6 / 8, 5 / 8, 4 / 8]),
    ],
)
def test_a_fixed_curve_and_another_curve_start_at_their_published_values(settings, published):
    assert_same(untrained(init_from=zoo.model("text"), **settings).decay["guide"], published)


def test_an_earlier_word_that_normalises_to_nothing_is_harmless():
    """Format 1 took the mark after a red heart for a word."""
    old = untrained()
    config, schema, words = old.config, old.manifest.schema, ["thanks", "\u2764", "\ufe0f"]
    tokenizer = Tokenizer(words, name="tokenizer")
    model = default_network(config, schema, Given(tokenizer, tokenizer.size))
    train = parse(transcript(), config, need_labels=True)
    new = new_model(config, schema, train, Source(model, config, schema), Design())
    assert_same(*(x.get_layer("words").table[2:5] for x in (new, model)))


def labels_of(tagger):
    return set(tagger.manifest.schema.groups[-1].labels)


def test_labels_and_roles_that_a_few_rows_lack_are_kept_and_named(capsys):
    old, few = zoo.model("text"), transcript()[:6].query("speaker == 'guide'")
    few = few.assign(labels=few["labels"].str.split(";").str[0])
    new = untrained(few, init_from=old, labels=GROUPS, allow_single_rows=True)
    assert new.manifest.schema == old.manifest.schema
    notes = capsys.readouterr().err
    assert "roles that these rows lack: 'tourist'" in notes
    assert "labels in 'labels' that these rows lack: 'accept'" in notes


def test_labels_are_forgotten_when_told_when_mapped_away_and_in_another_task():
    old, few = zoo.model("text"), transcript()[:12]
    used = {label for cell in few["labels"] for label in cell.split(";")}
    assert labels_of(untrained(few, old, labels=GROUPS, keep_labels=False)) == used < labels_of(old)
    mapped = untrained(few, old, labels=GROUPS, label_map={"thank": "greet"})
    assert labels_of(mapped) == labels_of(old) - {"thank"}
    other_task = few.assign(labels=["calm", "cross", "greet"] * 4)
    assert labels_of(untrained(other_task, old, labels=GROUPS)) == {"calm", "cross", "greet"}
