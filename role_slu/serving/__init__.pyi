from .client import ServerError as ServerError
from .grpc_client import GrpcClient as GrpcClient
from .rest_client import RestClient as RestClient
