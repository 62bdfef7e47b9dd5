"""Call a served model, on our server or on TF Serving. Needs only grpcio and protobuf."""

from grpc import StatusCode

from .client import Client
from .errors import ServingError
from .one_shot import recommend, topics
from .queries import History, Query
from .results import Embedding, Explanation, Ranking, Scored, Topics
from .transport import Tls

__all__ = [
    "Client",
    "Embedding",
    "Explanation",
    "History",
    "Query",
    "Ranking",
    "Scored",
    "ServingError",
    "StatusCode",
    "Tls",
    "Topics",
    "recommend",
    "topics",
]
