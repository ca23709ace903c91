"""The SavedModel and its clients. Importing this package doesn't import TensorFlow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from role_slu.serving.errors import ServerError
    from role_slu.serving.grpc_client import GrpcClient
    from role_slu.serving.rest_client import RestClient

__all__ = ["GrpcClient", "RestClient", "ServerError"]

_MODULES = {"GrpcClient": "grpc_client", "RestClient": "rest_client", "ServerError": "errors"}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'role_slu.serving' has no attribute {name!r}")
    return getattr(import_module(f"role_slu.serving.{_MODULES[name]}"), name)
