"""Answers requests as TF Serving would. Standard input has a list of them for each export."""

import json
import sys

import numpy as np
import tensorflow as tf


def answers(folder, requests):
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        graph = tf.compat.v1.saved_model.load(session, ["serve"], folder)
        signature = graph.signature_def["serving_default"]
        fetches = {name: tensor.name for name, tensor in signature.outputs.items()}
        for request in requests:
            feed = {
                tensor.name: np.array(request[name]["values"], object).reshape(
                    request[name]["shape"]
                )
                for name, tensor in signature.inputs.items()
            }
            yield {name: values.tolist() for name, values in session.run(fetches, feed).items()}


if __name__ == "__main__":
    results = {
        folder: list(answers(folder, asked)) for folder, asked in json.load(sys.stdin).items()
    }
    assert "role_slu" not in sys.modules
    json.dump(results, sys.stdout, default=bytes.decode)
