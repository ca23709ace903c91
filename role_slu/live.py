"""Answers a conversation's requests in this process, encoding each utterance once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import keras
import numpy as np
import tensorflow as tf

from role_slu.inference.conversation import Request
from role_slu.saving.manifest import Manifest
from role_slu.serving.errors import refusal_in
from role_slu.serving.guards import Tensors
from role_slu.serving.signature import Signature
from role_slu.tracing import Part


class LiveModel:
    """The export's signature, with the model split after its sentence encoder. Traced once."""

    def __init__(self, model: keras.Model, manifest: Manifest) -> None:
        self._signature, self._window = (
            Signature(manifest.config, manifest.schema),
            manifest.config.reach,
        )
        inputs, self._encoder, self._size = model.input, None, 0
        if any(layer.name == "sentence_encoder" for layer in model.layers):
            encoded = model.get_layer("sentence_encoder").output
            self._encoder, self._size = keras.Model(model.input["text"], encoded), encoded.shape[-1]
            inputs = model.input | {"encoded": encoded}
        self._rest = Part(inputs, model.output)
        specs = [self._signature.specs, tf.TensorSpec([None, self._size])]
        self._step = tf.function(self._respond, input_signature=specs, autograph=False)

    def _respond(self, request: Tensors, earlier: tf.Tensor) -> tuple[Tensors, tf.Tensor]:
        encoded = earlier
        if self._encoder is not None:
            encoded = tf.concat([earlier, self._encoder(request["utterance"])], axis=0)
        kept = encoded[tf.maximum(tf.shape(encoded)[0] - self._window, 0) :]
        rest = self._rest
        return self._signature.respond(lambda x: rest(x | {"encoded": encoded}), request), kept

    def new_call(self) -> Callable[[Request], Tensors]:
        """An `answer` for one `Conversation`. It keeps the vectors of that one's window."""
        earlier = np.zeros((0, self._size), np.float32)

        def answer(request: Request) -> Tensors:
            nonlocal earlier
            with refusals_as_input_errors():
                strings = {name: tf.constant(x, tf.string) for name, x in request.items()}
                outputs, earlier = self._step(strings, earlier)
            return outputs

        return answer


@contextmanager
def refusals_as_input_errors() -> Iterator[None]:
    """The graph checks each request. Its message comes wrapped in a stack trace."""
    try:
        yield
    except tf.errors.InvalidArgumentError as error:
        if refusal := refusal_in(error.message):
            raise refusal from None
        raise
