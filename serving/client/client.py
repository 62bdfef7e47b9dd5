"""The model's signatures as methods."""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import TypeAlias, TypeVar

from grpc import StatusCode

from . import results
from .errors import ServingError
from .over_grpc import GrpcTransport
from .over_rest import RestTransport
from .queries import History, Id, Query, as_columns, as_examples, as_text
from .results import Embedding, Explanation, Ranking, Row, Topics
from .retries import Deadline, with_retries
from .transport import Model, Tensor, Tls, Transport

Asked = TypeVar("Asked")
Result = TypeVar("Result")
_Request: TypeAlias = tuple[str, Mapping[str, Tensor]]  # a signature and its inputs


class Client:
    """One model on one server. Threads may share it; a forked process needs its own.

    `address` is `host:port` for gRPC, or starts with `http://` or `https://` for REST.
    `timeout` is in seconds, and covers a whole call: all its requests, retries and pauses.
    """

    def __init__(
        self,
        address: str,
        model_name: str = "default",
        *,
        version: int | None = None,
        label: str | None = None,
        timeout: float = 5.0,
        retries: int = 3,
        backoff: float = 0.05,
        batch_size: int = 32,
        tls: Tls | None = None,
    ) -> None:
        if version is not None and label is not None:
            raise ValueError("give a version or a label, not both")
        if batch_size < 1 or retries < 0 or not backoff >= 0:
            raise ValueError("batch_size must be at least 1, and retries and backoff at least 0")
        self._timeout, self._batch_size = _checked(timeout), batch_size
        self._retries, self._backoff = retries, backoff
        version = None if version is None else operator.index(version)  # it goes into a URL
        is_rest = address.lower().startswith(("http://", "https://"))
        connect = RestTransport if is_rest else GrpcTransport
        self._transport: Transport = connect(address, Model(model_name, version, label), tls)

    def recommend(
        self,
        history: History,
        k: int = 10,
        *,
        exclude: Iterable[Id] = (),
        allow: Iterable[Id] | None = None,
        timeout: float | None = None,
    ) -> Ranking:
        """The best `k` items for a history: `item id -> weight`, or ids that each count 1."""
        query = Query(history, k, exclude=exclude, allow=allow)
        return self.recommend_batch([query], timeout=timeout)[0]

    def similar_items(
        self,
        items: History,
        k: int = 10,
        *,
        exclude: Iterable[Id] = (),
        allow: Iterable[Id] | None = None,
        timeout: float | None = None,
    ) -> Ranking:
        """The `k` items most like these items of the catalogue."""
        query = Query(items, k, exclude=exclude, allow=allow)
        return self.similar_items_batch([query], timeout=timeout)[0]

    def embed(self, history: History, *, timeout: float | None = None) -> Embedding:
        return self.embed_batch([history], timeout=timeout)[0]

    def topics(self, history: History, *, timeout: float | None = None) -> Topics:
        """Only a model that was trained with labels has topics."""
        return self.topics_batch([history], timeout=timeout)[0]

    def explain(
        self, history: History, item: Id, k: int | None = None, *, timeout: float | None = None
    ) -> Explanation:
        """What each item of the history, or each of the top `k`, adds to `item`'s score."""
        return self.explain_batch([(history, item)], k, timeout=timeout)[0]

    def recommend_batch(
        self, queries: Iterable[Query], *, timeout: float | None = None
    ) -> list[Ranking]:
        def request(batch: list[Query]) -> _Request:
            if any(query.exclude or query.allow for query in batch):
                return _example_request("serving_default", batch)
            return "recommend", as_columns(batch)  # lighter, as there is nothing to parse

        return self._rank(list(queries), request, timeout)

    def similar_items_batch(
        self, queries: Iterable[Query], *, timeout: float | None = None
    ) -> list[Ranking]:
        return self._rank(list(queries), partial(_example_request, "similar_items"), timeout)

    def embed_batch(
        self, histories: Iterable[History], *, timeout: float | None = None
    ) -> list[Embedding]:
        request = partial(_example_request, "embed")
        return self._ask(map(Query, histories), request, results.read_embedding, timeout)

    def topics_batch(
        self, histories: Iterable[History], *, timeout: float | None = None
    ) -> list[Topics]:
        request = partial(_example_request, "topics")
        return self._ask(map(Query, histories), request, results.read_topics, timeout)

    def explain_batch(
        self,
        pairs: Iterable[tuple[History, Id]],
        k: int | None = None,
        *,
        timeout: float | None = None,
    ) -> list[Explanation]:
        def request(batch: list[bytes]) -> _Request:
            return "explain", as_examples(batch)

        examples = (
            Query(history, k or 0).example(as_text(item), with_k=k is not None)
            for history, item in pairs
        )
        return self._ask(examples, request, results.read_explanation, timeout)

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _rank(
        self,
        queries: list[Query],
        request: Callable[[list[Query]], _Request],
        timeout: float | None,
    ) -> list[Ranking]:
        rankings = self._ask(queries, request, results.read_ranking, timeout)
        for query, ranking in zip(queries, rankings, strict=True):
            if not all(query.permits(item.id) for item in ranking.items):
                raise ServingError(
                    StatusCode.FAILED_PRECONDITION,
                    "the model returned an item that exclude or allow rules out: it was exported "
                    "without filters, or the list is longer than it reads",
                )
        return rankings

    def _ask(
        self,
        rows: Iterable[Asked],
        request: Callable[[list[Asked]], _Request],
        read: Callable[[Row, int | None], Result],
        timeout: float | None,
    ) -> list[Result]:
        deadline = Deadline(self._timeout if timeout is None else _checked(timeout))
        answers = []
        for batch in _batches(iter(rows), self._batch_size):
            attempt = partial(self._transport.predict, *request(batch), deadline)
            outputs, version = with_retries(attempt, deadline, self._retries, self._backoff)
            try:
                for n in range(len(batch)):
                    answers.append(read({name: outputs[name][n] for name in outputs}, version))
            except (LookupError, TypeError, ValueError) as error:
                cause = f"the reply is not that of an implicitce model: {error!r}"
                raise ServingError(StatusCode.INTERNAL, cause) from error
        return answers


def _example_request(signature: str, batch: list[Query]) -> _Request:
    return signature, as_examples(query.example() for query in batch)


def _batches(rows: Iterator[Asked], size: int) -> Iterator[list[Asked]]:
    while batch := list(islice(rows, size)):
        yield batch


def _checked(timeout: float) -> float:
    if not 0 < timeout <= 1e6:  # sockets and gRPC overflow on far larger ones
        raise ValueError(f"timeout must be above 0 and at most 1,000,000 seconds, not {timeout}")
    return timeout
