"""How TensorFlow is run: as Keras's backend whatever the user's is, and on every core."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from typing import Any

SETTING = "KERAS_BACKEND"  # which wins over ~/.keras/keras.json
MOST_THREADS = 8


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


def side_by_side(function: Callable[[Any], Any], batches: Iterable) -> Iterator:
    """`map`, with a batch on each core. That is quicker than splitting each small operation."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MOST_THREADS))
    try:
        yield from pool.map(function, batches)
    finally:
        pool.shutdown(cancel_futures=True)
