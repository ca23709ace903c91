"""Exports for TF Serving, and clients that call them. Importing this imports no TensorFlow."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, so that commands start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
