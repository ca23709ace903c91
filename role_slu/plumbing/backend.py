"""Starts Keras with TensorFlow as its backend, and runs batches on every core."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

SETTING = "KERAS_BACKEND"  # which wins over ~/.keras/keras.json
MOST_THREADS = 8


def import_keras() -> None:
    """Imports Keras with the TensorFlow backend, whichever backend the user has set.

    Keras reads the setting only once. It is then restored, for programs that this one starts.
    """
    if "keras" in sys.modules:
        return
    own = os.environ.get(SETTING)
    os.environ[SETTING] = "tensorflow"
    try:
        import_module("keras")
    finally:
        del os.environ[SETTING]
        if own is not None:
            os.environ[SETTING] = own


def side_by_side(function: Callable[[Any], Any], batches: Iterable) -> Iterator:
    """Does `map` with a batch on each core, which is quicker than splitting small operations."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        yield from pool.map(function, batches)
    finally:
        pool.shutdown(cancel_futures=True)
