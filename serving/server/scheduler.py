"""Worker threads, and the batches that gather while they are busy."""

import asyncio
import logging
import threading
import time
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from queue import SimpleQueue

from grpc import StatusCode

from implicitce.serving.errors import RequestError
from implicitce.serving.server.config_files import BatchingParameters
from implicitce.serving.server.jobs import RUN_BYTES, Job, Tensors
from implicitce.serving.server.loading import Loaded
from implicitce.serving.server.monitoring import Monitor

_log = logging.getLogger(__name__)

_WORTH_A_THREAD = 12  # rows; a larger batch is hardly cheaper by the row

_Outcome = Tensors | RequestError


@dataclass(slots=True, eq=False)
class _Call:
    loaded: Loaded
    job: Job
    outcome: asyncio.Future[_Outcome]
    queued_at: float
    deadline: float


@dataclass(slots=True, eq=False)
class _Batch:
    lane: Hashable | None
    calls: list[_Call] = field(default_factory=list)
    rows: int = 0
    row_bytes: int = 0
    pace: Hashable | None = None  # its lane, if it is one of those counted in `_running`
    is_due: bool = False  # it is in the workers' queue, where it can still grow


class Scheduler:
    """`run` belongs to the event loop. A batch costs one hop to a worker, and one back."""

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop,
        threads: int,
        parameters: BatchingParameters,
        monitor: Monitor,
    ) -> None:
        self._loop, self._parameters, self._monitor = loop, parameters, monitor
        self._due: SimpleQueue[_Batch | None] = SimpleQueue()
        self._lock = threading.Lock()  # guards the two below, and batches that no worker has taken
        self._open: dict[Hashable, _Batch] = {}
        self._waiting: Counter[Hashable] = Counter()
        self._running: Counter[Hashable] = Counter()
        # The loop needs a core too, and fewer, larger batches cost less.
        self._most_running = max(threads - 1, 1)
        self._workers = [
            threading.Thread(target=self._work, name="predict", daemon=True) for _ in range(threads)
        ]
        for worker in self._workers:
            worker.start()

    async def run(self, loaded: Loaded, job: Job, timeout: float | None) -> Tensors:
        now, future = time.monotonic(), self._loop.create_future()
        call = _Call(loaded, job, future, now, float("inf") if timeout is None else now + timeout)
        batch = self._enqueue(call)
        timer = None if timeout is None else self._loop.call_later(timeout, _expire, future)
        outcome = None
        try:
            outcome = await future
        finally:
            if timer:
                timer.cancel()
            if not isinstance(outcome, dict):
                self._withdraw(batch, call)
        if isinstance(outcome, RequestError):
            # A new one: raising what this frame holds would make a cycle that keeps the version.
            raise RequestError(outcome.code, str(outcome))
        return outcome  # type: ignore[no-any-return]

    def close(self) -> None:
        for _ in self._workers:
            self._due.put(None)
        for worker in self._workers:
            worker.join()

    def _enqueue(self, call: _Call) -> _Batch:
        job, lane, most = call.job, call.job.lane, self._parameters.max_batch_size
        if lane is None:
            batch = _Batch(None, [call])
            self._release(batch)
            return batch
        with self._lock:
            found = self._open.get(lane)
            if found is not None:
                rows = found.rows + job.rows
                if rows > most or rows * max(found.row_bytes, job.row_bytes) > RUN_BYTES:
                    self._release(found)
                    found = None
            batch = found or self._open_batch(lane, call.loaded.runner.has_queue_limit)
            batch.calls.append(call)
            batch.rows += job.rows
            batch.row_bytes = max(batch.row_bytes, job.row_bytes)
        wait, is_foreign = self._parameters.batch_timeout_micros, call.loaded.runner.has_queue_limit
        if batch.rows >= most or (not wait and (is_foreign or batch.rows >= _WORTH_A_THREAD)):
            self._release(batch)
        elif found is None and wait:
            self._loop.call_later(wait / 1e6, self._release, batch)
        elif found is None:  # first, the calls that this turn of the loop has read may join
            self._loop.call_soon(self._offer, lane)
        return batch

    def _open_batch(self, lane: Hashable, is_limited: bool) -> _Batch:
        if is_limited and self._waiting[lane] >= self._parameters.max_enqueued_batches:
            raise RequestError(StatusCode.UNAVAILABLE, "the queue of batches is full")
        self._waiting[lane] += 1
        batch = self._open[lane] = _Batch(lane)
        return batch

    def _release(self, batch: _Batch) -> None:
        if not batch.is_due:
            batch.is_due = True
            self._due.put(batch)

    def _offer(self, lane: Hashable) -> None:
        """Release the lane's open batch, unless enough of the lane are running."""
        with self._lock:
            batch = self._open.get(lane)
            if batch and not batch.is_due and self._running[lane] < self._most_running:
                self._running[lane] += 1
                batch.pace = lane
                self._release(batch)

    def _finish(self, batch: _Batch, calls: list[_Call], outcomes: list[_Outcome]) -> None:
        lane, batch.pace = batch.pace, None
        if lane is not None:
            self._running -= Counter([lane])  # drops it at 0, or it would keep its version
            self._offer(lane)
        _deliver([call.outcome for call in calls], outcomes)

    def _withdraw(self, batch: _Batch, call: _Call) -> None:
        """Free the memory of a call that nobody waits for, even while every worker is busy."""
        call.job.abandoned = True
        with self._lock:
            if call in batch.calls:
                batch.calls.remove(call)
                batch.rows -= call.job.rows

    def _work(self) -> None:
        for batch in iter(self._due.get, None):
            self._loop.call_soon_threadsafe(self._finish, batch, *self._serve(self._take(batch)))

    def _take(self, batch: _Batch) -> list[_Call]:
        with self._lock:
            calls, batch.calls = batch.calls, []
            lane, batch.lane = batch.lane, None
            if lane is not None:
                if self._open.get(lane) is batch:
                    del self._open[lane]
                self._waiting[lane] -= 1
                if not self._waiting[lane]:
                    del self._waiting[lane]
        return calls

    def _serve(self, calls: list[_Call]) -> tuple[list[_Call], list[_Outcome]]:
        started = time.monotonic()
        # Those that are left out are answered by their timers.
        if not (calls := [call for call in calls if call.deadline > started]):
            return [], []
        outcomes = _attempt(calls)
        seconds = time.monotonic() - started
        for call in calls:
            self._monitor.runtime(call.loaded.name, "Predict", seconds)
            if call.job.lane is not None:
                self._monitor.queued(started - call.queued_at)
        return calls, outcomes


def _attempt(calls: list[_Call]) -> list[_Outcome]:
    """Run calls together; if that fails, each alone, so that only the one at fault fails."""
    try:
        return list(calls[0].loaded.runner.run([call.job for call in calls]))
    except RequestError as error:
        fault = RequestError(error.code, str(error))
    except Exception as error:  # a worker must outlive any request
        _log.exception("A request to %s failed", calls[0].loaded.name)
        fault = RequestError(StatusCode.INTERNAL, f"{type(error).__name__}: {error}")
    if len(calls) == 1:
        return [fault]
    return [fault if call.job.abandoned else _attempt([call])[0] for call in calls]


def _deliver(futures: list[asyncio.Future[_Outcome]], outcomes: list[_Outcome]) -> None:
    for future, outcome in zip(futures, outcomes, strict=True):
        if not future.done():
            future.set_result(outcome)


def _expire(future: asyncio.Future[_Outcome]) -> None:
    _deliver([future], [RequestError(StatusCode.DEADLINE_EXCEEDED, "the deadline has passed")])
