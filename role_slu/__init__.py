"""Dialogue acts and next actions, from who said what and how long ago."""

from typing import Any

import lazy_loader

from role_slu.plumbing.backend import import_keras

# __init__.pyi lists the names. Each is imported on first use, so that commands start quickly.
_find, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    if name in ("Tagger", "cross_validate"):
        import_keras()
    return _find(name)
