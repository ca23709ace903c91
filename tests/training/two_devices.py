"""Trains on two logical CPUs, which can only be set up before TensorFlow starts."""

import json
import sys

import pytest
import tensorflow as tf

if __name__ == "__main__":
    (cpu,) = tf.config.list_physical_devices("CPU")
    tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)

    from tiny_models import LEARNING, transcript

    from role_slu import Config, Tagger

    strategy = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
    config = Config(**LEARNING | {"epochs": 4})
    with strategy.scope(), pytest.raises(ValueError, match="strategy=strategy"):
        by_hand = Tagger(config).build(transcript())
        by_hand.model.fit(by_hand.dataset(transcript()))
    tagger = Tagger(config).fit(transcript(50), strategy=strategy, quiet=True)
    tagger.export(sys.argv[1])
    json.dump(tagger.history, sys.stdout)
