"""Imports TensorFlow quickly, and without its start-up logging."""

import gc
import os
import sys
from importlib import import_module

from role_slu.plumbing.backend import import_keras


def import_tensorflow(small_operations: bool = False) -> None:
    """Some logging is written before any setting is read, straight to the file descriptor.

    `small_operations` are quicker run side by side than each split between threads.
    """
    if small_operations:
        os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    sys.stderr.flush()
    terminal, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    gc.disable()
    try:
        import_keras()
        tensorflow = import_module("tensorflow")
        tensorflow.config.list_physical_devices()
    finally:
        # Its million objects live for ever, and looking them over halves the speed of reading rows.
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()
        os.dup2(terminal, 2)
        os.close(terminal)
        os.close(nowhere)
    tensorflow.get_logger().setLevel("ERROR")
