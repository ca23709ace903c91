"""The SavedModel and its clients. Importing this package doesn't import TensorFlow."""

from typing import TYPE_CHECKING

from role_slu.plumbing.lazy import lazy_names

if TYPE_CHECKING:
    from role_slu.serving.errors import ServerError
    from role_slu.serving.grpc_client import GrpcClient
    from role_slu.serving.rest_client import RestClient

__all__ = ["GrpcClient", "RestClient", "ServerError"]

__getattr__ = lazy_names(
    __name__, {"ServerError": "errors", "GrpcClient": "grpc_client", "RestClient": "rest_client"}
)
