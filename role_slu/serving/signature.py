"""`serving_default`: raw strings in, label names out."""

import re
from collections.abc import Callable

import tensorflow as tf

from role_slu.config import Config
from role_slu.serving.guards import Tensors
from role_slu.serving.request import RequestReader, request_specs
from role_slu.transcripts import Schema


class Signature:
    def __init__(self, config: Config, schema: Schema) -> None:
        self.schema, self.separator = schema, config.label_separator
        self.specs, self.reader = request_specs(config, schema), RequestReader(config, schema)

    def respond(self, network: Callable[[Tensors], Tensors], request: Tensors) -> Tensors:
        inputs, distance = self.reader(request)
        outputs = network(inputs)
        cells = self._cells(tf.concat([outputs["chosen"][:, None], outputs["next_chosen"]], 1))
        attention = tf.zeros_like(distance, tf.float32)
        if "attention" in outputs:
            by_distance = tf.pad(outputs["attention"], [[0, 0], [1, 0]])
            attention = tf.gather(by_distance, distance, batch_dims=1)
        names = ("scores", "confidence", "next_scores", "next_confidence")
        return {name: outputs[name] for name in names} | {
            "labels": cells[:, 0],
            "next_labels": cells[:, 1:],
            "attention": attention,
        }

    def _cells(self, chosen: tf.Tensor) -> tf.Tensor:
        """Each group's chosen labels, joined as in a table's cell."""
        names = [self.separator + label for group in self.schema.groups for label in group.labels]
        parts = tf.where(chosen, names, "")
        sizes = [len(group.labels) for group in self.schema.groups]
        cells = [tf.strings.reduce_join(group, axis=2) for group in tf.split(parts, sizes, axis=2)]
        leading = "^" + re.sub(r"(?a)\W", lambda c: f"\\x{{{ord(c[0]):x}}}", self.separator)
        return tf.strings.regex_replace(tf.stack(cells, axis=2), leading, "", replace_global=False)
