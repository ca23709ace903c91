"""The model is made of TensorFlow's string ops, whichever backend Keras has for other work."""

import os
import sys
from importlib import import_module

SETTING = "KERAS_BACKEND"  # which wins over ~/.keras/keras.json


def import_keras() -> None:
    """Keras reads its backend once, on import. Programs started later get the user's own again."""
    if "keras" in sys.modules:
        return
    own, os.environ[SETTING] = os.environ.get(SETTING), "tensorflow"
    try:
        import_module("keras")
    finally:
        del os.environ[SETTING]
        if own is not None:
            os.environ[SETTING] = own
