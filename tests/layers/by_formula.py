"""Plain numpy calculations to compare the layers with."""

import numpy as np


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def randomise(layer, scale=0.5):
    for seed, weight in enumerate(layer.trainable_weights):
        weight.assign(scale * normal(*weight.shape, seed=seed))


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x) / np.exp(x).sum(axis=-1, keepdims=True)


def last_state(lstm, steps):
    kernel, recurrent_kernel, bias = lstm.get_weights()
    h = c = np.zeros(len(recurrent_kernel))
    for x in steps:
        write, keep, new, show = np.split(x @ kernel + h @ recurrent_kernel + bias, 4)
        c = sigmoid(keep) * c + sigmoid(write) * np.tanh(new)
        h = sigmoid(show) * np.tanh(c)
    return h


def both_directions(layer, steps):
    forward = last_state(layer.forward_layer, steps)
    return np.concatenate([forward, last_state(layer.backward_layer, steps[::-1])])
