from dataclasses import asdict

from role_slu.config import Config
from role_slu.reproduce.rows import ROWS


def differences(one, other):
    theirs = asdict(other)
    return {name: value for name, value in asdict(one).items() if value != theirs[name]}


def test_time_aware_is_sem_role_with_each_utterance_weighted_by_one_over_its_distance():
    config = Config(preset="time-aware")
    added = differences(config, Config(preset="sem-role"))
    assert added == {"preset": "time-aware", "attention": "time"}
    assert (config.attention_level, config.decay) == ("sentence", "inverse")
    assert not config.normalise_decay


def test_reproduce_scores_the_time_aware_preset_as_it_is():
    assert not differences(Config(**ROWS["time-sentence"].settings), Config(preset="time-aware"))
