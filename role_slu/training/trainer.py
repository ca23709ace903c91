"""The part of the model that gradient descent sees, with its losses."""

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from role_slu.config import Config
from role_slu.model.network import label_groups
from role_slu.tracing import Part
from role_slu.training.loss import group_loss
from role_slu.training.optimizer import make_optimizer
from role_slu.training.plan import Plan
from role_slu.transcripts import Schema


class Trainer(Part):
    """The model from token ids to logits, compiled for `fit`. It shares the model's weights."""

    def __init__(
        self,
        model: keras.Model,
        config: Config,
        schema: Schema,
        plan: Plan,
        inherited: Sequence[keras.Variable],
    ) -> None:
        ids, lengths = model.get_layer("tokenizer").output
        inputs = {name: x for name, x in model.input.items() if name != "text"}
        layers = {layer.name: layer for layer in model.layers}
        shares = {
            "understanding": 1.0,
            "next_action": config.next_action_weight,
            "guidance": config.guidance,
            "linear_path": 1.0,
        }
        shares = {head: share for head, share in shares.items() if head in layers and share}
        outputs = {head: layers[head].output for head in shares}
        super().__init__(inputs | {"ids": ids, "lengths": lengths}, outputs)
        self.shares = tuple(shares.items())
        self.group_loss = group_loss(label_groups(schema, config.softmax))
        self.mean_loss = keras.metrics.Mean(name="loss")
        optimizer = make_optimizer(self, config, plan.epochs * plan.steps, inherited)
        # Batches differ in size, and XLA is slower on a CPU.
        self.compile(optimizer, jit_compile=False)

    @property
    def metrics(self) -> list[keras.metrics.Metric]:
        return [self.mean_loss]

    def train_step(self, data: tuple[dict, dict]) -> dict[str, tf.Tensor]:
        inputs, targets = data
        with tf.GradientTape() as tape:
            logits = self(inputs, training=True)
            losses = [share * self.group_loss(targets[x], logits[x]) for x, share in self.shares]
            loss = tf.add_n(losses)
            own_share = loss / self.distribute_strategy.num_replicas_in_sync
        weights = self.trainable_weights
        self.optimizer.apply(tape.gradient(own_share, weights), weights)
        self.mean_loss.update_state(loss)
        return {"loss": self.mean_loss.result()}

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Everything is built already. Keras's own averages the replicas' unequal batches."""

    def make_train_function(self, force: bool = False) -> None:
        """Traces the step once. Keras's own traces it again until it has seen every shape vary."""
        strategy = self.distribute_strategy

        @tf.function(autograph=False)
        def step(iterator: Any) -> dict[str, tf.Tensor]:
            train_step = tf.autograph.experimental.do_not_convert(self.train_step)
            logs = strategy.run(train_step, args=(next(iterator),))
            return strategy.experimental_local_results(logs)[0]

        self.train_function = step
