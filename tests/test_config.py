import re
from dataclasses import fields
from inspect import getdoc

import pytest

from role_slu import Config, InputError
from role_slu.config import MODEL_CHOICES
from role_slu.layout import Layout
from role_slu.presets import PRESETS


def test_a_setting_given_beside_a_preset_wins():
    config = Config(preset="sem-role", attention="time")
    assert (config.history, config.history_units, config.attention) == ("labels", 128, "time")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"preset": "best"}, "no preset 'best'.*blstm, sem, sem-role, nl, nl-role, nl-role-guided"),
        ({"windwo": 3}, "Did you mean 'window'"),
        ({"history": "all"}, "`history` is 'all'; use one of text, labels, both, none"),
        ({"epochs": 0}, "`epochs` is 0; use a whole number from 1"),
        ({"dropout": float("nan")}, "`dropout` is nan"),
        ({"learn_decay": "no"}, "true or false"),
        ({"window": 2, "history_size": 3}, "no more than `window`"),
        ({"preset": "nl", "encoder": "some/bert"}, "can't be combined"),
    ],
)
def test_a_bad_setting_is_explained(settings, message):
    with pytest.raises(InputError, match=message):
        Config(**settings)


def documented():
    """The description of each setting in the `Attributes` sections of Config's docstring."""
    entries = re.findall(r"^    (\w+): (.*(?:\n        .*)*)", getdoc(Config), re.MULTILINE)
    return {name: " ".join(text.split()) for name, text in entries if name != "InputError"}


OWN_SETTINGS = fields(Config)[len(fields(Layout)) :]


def test_the_docstring_has_every_setting_in_order():
    assert list(documented()) == [setting.name for setting in OWN_SETTINGS]


@pytest.mark.parametrize("setting", OWN_SETTINGS, ids=lambda setting: setting.name)
def test_the_docstring_has_the_true_default_and_range_or_choices(setting):
    def written(value):
        if isinstance(value, str):
            return f'"{value}"'
        return f"{value:,.12g}" if type(value) in (int, float) else str(value)

    text, default = documented()[setting.name], getattr(Config(), setting.name)
    if default in ((), {}):
        assert "By default" in text
    elif "range" in setting.metadata:
        low, high = map(written, setting.metadata["range"])
        assert text.endswith(f"Default: {written(default)}, from {low} to {high}.")
    else:
        assert text.endswith(f"Default: {written(default)}.")
    choices = (MODEL_CHOICES | {"preset": PRESETS}).get(setting.name, ())
    assert [choice for choice in choices if written(choice) not in text] == []
