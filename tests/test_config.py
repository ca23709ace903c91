import pytest

from role_slu import Config, InputError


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
