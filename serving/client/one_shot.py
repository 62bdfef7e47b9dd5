"""One question on a connection of its own, for scripts. A service should keep a `Client`."""

from collections.abc import Mapping
from itertools import islice

from .client import Client

_MAX_HISTORY = _MAX_K = 10_000  # all that a model reads; these calls cut what a server would refuse


def recommend(
    address: str, model_name: str, history: Mapping[str, float], k: int = 10, timeout: float = 30
) -> list[tuple[str, float]]:
    """The best `k` items and their scores for a history of `item id -> weight`."""
    with Client(address, model_name, timeout=timeout) as client:
        ranking = client.recommend(_cut(history), min(k, _MAX_K))
    return [(item, score) for item, score in ranking.items]


def topics(
    address: str, model_name: str, history: Mapping[str, float], timeout: float = 30
) -> list[tuple[str, float]]:
    """Every topic and its probability, the likeliest first."""
    with Client(address, model_name, timeout=timeout) as client:
        return list(client.topics(_cut(history)).probabilities.items())


def _cut(history: Mapping[str, float]) -> dict[str, float]:
    return dict(islice(history.items(), _MAX_HISTORY))
