"""Dialogue acts and next actions, from who said what and how long ago."""

from typing import TYPE_CHECKING, Any

from role_slu.plumbing.backend import import_keras
from role_slu.plumbing.lazy import lazy_names

if TYPE_CHECKING:
    from role_slu.config import Config
    from role_slu.errors import InputError
    from role_slu.tagger import Tagger, cross_validate
    from role_slu.transcripts import read_transcripts

__all__ = ["Config", "InputError", "Tagger", "cross_validate", "read_transcripts"]

_find = lazy_names(
    __name__,
    {
        "Config": "config",
        "cross_validate": "tagger",
        "InputError": "errors",
        "Tagger": "tagger",
        "read_transcripts": "transcripts",
    },
)


def __getattr__(name: str) -> Any:
    if name in ("Tagger", "cross_validate"):
        import_keras()
    return _find(name)


def __dir__() -> list[str]:
    return __all__
