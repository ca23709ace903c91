"""Where a model is trained."""

import os
import shutil

import tensorflow as tf

from role_slu.config import Config
from role_slu.inference.keras_network import KerasNetwork
from role_slu.training.start import compile_model
from role_slu.transcripts import Schema


def on_one_device(network: KerasNetwork, config: Config, schema: Schema) -> KerasNetwork:
    """A model that was trained on several devices, as an ordinary one."""
    if not isinstance(network.model.distribute_strategy, tf.distribute.MirroredStrategy):
        return network
    plain = type(network.model).from_config(network.model.get_config())
    plain.set_weights(network.model.get_weights())
    compile_model(plain, config, schema)
    return KerasNetwork(plain, config, schema)


def default_strategy() -> tf.distribute.Strategy:
    if not tf.distribute.has_strategy() and len(tf.config.list_logical_devices("GPU")) > 1:
        return tf.distribute.MirroredStrategy()
    return tf.distribute.get_strategy()


def device_name(strategy: tf.distribute.Strategy) -> str:
    """For the user. A GPU's owner who lacks CUDA would otherwise get the CPU unawares."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        has_driver = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") is None
        advice = '. To use an NVIDIA GPU on Linux, install role-slu with `pip install ".[gpu]"`'
        return "the CPU" + (advice if has_driver else "")
    if strategy.num_replicas_in_sync > 1:
        return f"{strategy.num_replicas_in_sync} GPUs"
    details = tf.config.experimental.get_device_details(gpus[0])
    return f"the GPU ({details.get('device_name', gpus[0].name)})"
