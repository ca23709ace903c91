"""An export, opened without Keras's model."""

from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

from role_slu.storage import reading


class Exported:
    """Runs a SavedModel as TF Serving does: in a graph-mode Session, by signature name."""

    def __init__(self, folder: Path) -> None:
        self.session = tf.compat.v1.Session(graph=tf.Graph())
        with reading(folder / "saved_model.pb"), self.session.graph.as_default():
            loaded = tf.compat.v1.saved_model.load(self.session, ["serve"], str(folder))
        self.signatures = loaded.signature_def

    def call(self, signature: str, inputs: dict[str, Any]) -> dict[str, np.ndarray]:
        """Entries of `inputs` that the signature has no input for are left out."""
        definition = self.signatures[signature]
        feed = {tensor.name: inputs[name] for name, tensor in definition.inputs.items()}
        return self.session.run({name: x.name for name, x in definition.outputs.items()}, feed)
