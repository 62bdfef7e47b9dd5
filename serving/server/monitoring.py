"""Prometheus metrics under TF Serving's names, and counters that show a model going stale."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from grpc import StatusCode
from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, generate_latest

UNKNOWN_MODEL = "(unknown)"  # stands for every name that is not configured

_PREFIX = ":tensorflow:serving:"
_REQUEST_COUNT = f"{_PREFIX}request_count"
_SUFFIXED_COUNT = re.compile(f"(?m)^((?:# [A-Z]+ )?{_REQUEST_COUNT})_total".encode())
_MICROSECONDS = 1e6
_WARMUPS_KEPT = 10  # for each base path, where a new version may come every night
_USER_COUNTERS = {
    "users": "Users (rows) answered",
    "users_without_known_item": "Users of whose history the model knew nothing",
    "ids": "Ids in users' histories",
    "unknown_ids": "Ids in users' histories that the model did not know",
}


class Monitor:
    """One server's metrics. Any thread may call its methods, but only one `warmup`.

    A request's labels are kept for good, so none may come unchecked from a client.
    """

    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        slow, queue = _buckets(10, 1.8, 33), _buckets(100, 1.2, 52)  # TF Serving's

        def histogram(name: str, what: str, labels: list[str], buckets: list[float]) -> Histogram:
            text = f"Microseconds {what}"
            return Histogram(_PREFIX + name, text, labels, registry=self._registry, buckets=buckets)

        def counter(name: str, text: str, labels: list[str]) -> Counter:
            return Counter(name, text, labels, registry=self._registry)

        count = counter(_REQUEST_COUNT, "Requests", ["model_name", "status"])
        latency = histogram(
            "request_latency", "to answer a request", ["model_name", "API", "entrypoint"], slow
        )
        runtime = histogram(
            "runtime_latency", "in TensorFlow", ["model_name", "API", "runtime"], slow
        )
        users = [
            counter(f"implicitce_{name}", text, ["model_name"])
            for name, text in _USER_COUNTERS.items()
        ]
        self._warmup = histogram(
            "model_warmup_latency", "to warm a version up", ["model_path", "status"], slow
        )
        self._warmed: defaultdict[Path, list[tuple[str, str]]] = defaultdict(list)  # oldest first
        self._queue = histogram(
            "batching_session:queuing_latency", "waiting for a batch", ["thread_pool_name"], queue
        ).labels("batch_threads")
        # `labels` validates and takes a lock, which would cost more than the count itself.
        self._count = cache(count.labels)
        self._latency = cache(latency.labels)
        self._runtime = cache(runtime.labels)
        self._users = cache(lambda model: [counter.labels(model) for counter in users])

    def request(
        self, model: str, api: str, entrypoint: str, code: StatusCode, seconds: float
    ) -> None:
        self._count(model, code.name).inc()
        if code is StatusCode.OK:
            self._latency(model, api, entrypoint).observe(seconds * _MICROSECONDS)

    def runtime(self, model: str, api: str, seconds: float) -> None:
        # TF Serving calls a Session "TF1", whichever TensorFlow wrote the model.
        self._runtime(model, api, "TF1").observe(seconds * _MICROSECONDS)

    def warmup(self, version: Path, code: StatusCode, seconds: float) -> None:
        labels, kept = (str(version), code.name), self._warmed[version.parent]
        self._warmup.labels(*labels).observe(seconds * _MICROSECONDS)
        kept[:] = [*(other for other in kept if other != labels), labels]
        if len(kept) > _WARMUPS_KEPT:
            self._warmup.remove(*kept.pop(0))

    def queued(self, seconds: float) -> None:
        self._queue.observe(seconds * _MICROSECONDS)

    def users(
        self, model: str, users: int, without_known_item: int, ids: int, unknown_ids: int
    ) -> None:
        amounts = users, without_known_item, ids, unknown_ids
        for counter, amount in zip(self._users(model), amounts, strict=True):
            if amount:
                counter.inc(amount)

    def collect(self) -> Iterator[Metric]:
        """Every metric, less the creation times that the library adds as series of their own."""
        for metric in self._registry.collect():
            metric.samples = [s for s in metric.samples if s.name != f"{metric.name}_created"]
            yield metric

    def page(self) -> bytes:
        """Prometheus's text format."""
        # The library ends every counter's name in `_total`; dashboards made for TF Serving do not.
        return _SUFFIXED_COUNT.sub(rb"\1", generate_latest(self))


def _buckets(first: float, growth: float, count: int) -> list[float]:
    return [float(f"{first * growth**step:g}") for step in range(count)]
