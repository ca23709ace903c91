"""What a user is told while a model trains."""

import re

import keras
import pytest
from tiny_models import TINY, eagerly, transcript, untrained

from role_slu import Config, InputError, Tagger, layers
from role_slu.training import progress


def test_without_a_terminal_plain_lines_follow_the_whole_job(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SILENCE", 0)
    with eagerly():
        Tagger(Config(**TINY | {"epochs": 2, "cross_validate": True})).fit(transcript(4))
    said = capsys.readouterr().err
    assert any(line.startswith("Training on the ") for line in said.splitlines())
    shares = [int(share) for share in re.findall(r"(\d+)% done, with about \d+ s left", said)]
    assert shares == sorted(shares) and shares[0] < 50 < shares[-1] <= 100


def test_mixed_precision_is_refused_clearly():
    keras.config.set_dtype_policy("mixed_float16")
    try:
        with pytest.raises(InputError, match="only in float32"):
            untrained()
    finally:
        keras.config.set_dtype_policy("float32")


def test_a_model_that_is_cut_out_of_ours_declines_xla():
    text = keras.Input((), dtype="string")
    model = keras.Model(text, layers.Tokenizer(["a"])(text))
    with pytest.warns(UserWarning, match="jit_compile"):
        model.compile(jit_compile=True)
    assert model.jit_compile is False
