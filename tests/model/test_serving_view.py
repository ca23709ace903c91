"""`tagger.serving_model`, in which each example carries its own history."""

import keras
import numpy as np
import pytest
import zoo
from tiny_models import GROUPS, WINDOW, assert_same, eagerly, scores, transcript

FRAME = transcript(2, seed=5)


def examples():
    by_dialogue = FRAME.groupby("dialogue_id")

    def earlier(columns):
        shifts = [by_dialogue[columns].shift(back, fill_value="") for back in range(WINDOW, 0, -1)]
        return np.stack([x.to_numpy(object) for x in shifts], axis=1)

    return {
        "utterance": FRAME["text"].tolist(),
        "speaker": FRAME["speaker"].to_numpy(str),
        "known_labels": FRAME[list(GROUPS)],
        "history_utterances": earlier("text"),
        "history_speakers": earlier("speaker").tolist(),
        "history_labels": earlier(list(GROUPS)),
    }


@pytest.mark.parametrize("batch_size", [1, 5, 100])
def test_any_batch_size_gives_the_answers_of_predict(batch_size):
    tagger = zoo.model("both")
    answer = tagger.serving_model.predict(examples(), batch_size=batch_size, verbose=0)
    assert_same(answer["scores"], scores(tagger, FRAME)[0])
    expected = tagger.predict(FRAME)[[f"predicted_{group}" for group in GROUPS]]
    assert np.char.decode(answer["labels"].astype(bytes)).tolist() == expected.to_numpy().tolist()


def test_it_shares_the_model_s_weights():
    tagger = zoo.model("text")
    assert set(map(id, tagger.serving_model.weights)) == set(map(id, tagger.model.weights))


def test_it_is_saved_and_opened_like_any_model(tmp_path):
    tagger = zoo.model("both")
    tagger.serving_model.save(tmp_path / "serving.keras")
    with eagerly():
        answer = keras.saving.load_model(tmp_path / "serving.keras").predict(examples(), verbose=0)
    assert_same(answer["scores"], scores(tagger, FRAME)[0])


def test_the_summary_reads_from_the_text_through_the_encoder_and_branches():
    names = [layer.name for layer in zoo.model("text").model.layers]
    assert len(names) <= 32
    path = ["text", "words", "sentence_encoder", "window_guide", "time_decay_guide"]
    path += ["history_guide", "summary_of_history", "context", "understanding", "decoder"]
    assert [name for name in names if name in path] == path
