"""Imports TensorFlow without its start-up logging."""

import os
import sys
from importlib import import_module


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
    try:
        tensorflow = import_module("tensorflow")
        tensorflow.config.list_physical_devices()
    finally:
        os.dup2(terminal, 2)
        os.close(terminal)
        os.close(nowhere)
    tensorflow.get_logger().setLevel("ERROR")
