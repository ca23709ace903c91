"""Dialogue acts and next actions, from who said what and how long ago."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from role_slu.config import Config
    from role_slu.cross_validation import cross_validate
    from role_slu.errors import InputError
    from role_slu.tagger import Tagger
    from role_slu.transcripts import read_transcripts

__all__ = ["Config", "InputError", "Tagger", "cross_validate", "read_transcripts"]

# Imported on first use, so that `--help`, `check` and the REST client start without TensorFlow.
_MODULES = {
    "Config": "config",
    "InputError": "errors",
    "Tagger": "tagger",
    "cross_validate": "cross_validation",
    "read_transcripts": "transcripts",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'role_slu' has no attribute {name!r}")
    return getattr(import_module(f"role_slu.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
