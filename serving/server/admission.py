"""Bounds on what the server holds at once. All of it belongs to the event loop."""

import asyncio
from typing import Any

import grpc
from grpc import StatusCode

from implicitce.serving.errors import RequestError

# Counted in ticks, since by the clock a stalled event loop would make every upload look slow.
_TICK_SECONDS = 0.25
_PATIENCE_TICKS = 8


class Admission:
    """Counts the requests in flight and their bytes."""

    def __init__(self, max_requests: int, max_bytes: int) -> None:
        self.max_requests, self.max_bytes = max_requests, max_bytes
        self.requests = self.bytes = 0
        self.is_draining = False


class Ticket:
    """One request's share, held inside a `with`. Raises UNAVAILABLE where there is no room."""

    __slots__ = ("_admission", "_size")

    def __init__(self, admission: Admission, size: int) -> None:
        self._admission, self._size = admission, size

    def __enter__(self) -> "Ticket":
        admission = self._admission
        if admission.is_draining:
            raise RequestError(StatusCode.UNAVAILABLE, "the server is shutting down")
        if admission.requests >= admission.max_requests:
            raise RequestError(StatusCode.UNAVAILABLE, "overloaded: too many requests in flight")
        size, self._size = self._size, 0
        self.grow(size)
        admission.requests += 1
        return self

    def grow(self, size: int) -> None:
        admission = self._admission
        # With no other in flight, a request that is within the limit always fits.
        if admission.bytes + size > admission.max_bytes and admission.bytes > self._size:
            raise RequestError(StatusCode.UNAVAILABLE, "overloaded: too many bytes in flight")
        admission.bytes += size
        self._size += size

    def __exit__(self, *_: object) -> None:
        self._admission.requests -= 1
        self._admission.bytes -= self._size


class Uploads:
    """Reads only so many gRPC messages at once, since a size is known only after the reading.

    The others are held back by HTTP/2's flow control. A slow upload loses its turn to them.
    """

    def __init__(self, turns: int) -> None:
        self._turns = asyncio.Semaphore(turns)
        self._reading: dict[asyncio.Task[Any], int] = {}  # for how many ticks
        self._ousted: set[asyncio.Task[Any]] = set()
        self._watch: asyncio.TimerHandle | None = None
        self._waiting = 0

    async def read(self, context: grpc.aio.ServicerContext) -> bytes:
        task = asyncio.current_task()
        assert task
        if self._turns.locked() and not self._watch:
            self._schedule_tick()
        self._waiting += 1
        try:
            await self._turns.acquire()
        finally:
            self._waiting -= 1
        self._reading[task] = 0
        try:
            message = await context.read()
        except asyncio.CancelledError:
            if task not in self._ousted:
                raise
            raise RequestError(StatusCode.UNAVAILABLE, "the request came in too slowly") from None
        finally:
            self._ousted.discard(task)
            del self._reading[task]
            self._turns.release()
        if not isinstance(message, bytes):
            # If one came, gRPC has told the caller already why it was dropped.
            raise RequestError(StatusCode.RESOURCE_EXHAUSTED, "no request within the size limit")
        return message

    def _schedule_tick(self) -> None:
        self._watch = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._watch = None
        if self._waiting:
            self._schedule_tick()
            for task in self._reading:
                self._reading[task] += 1
                if self._reading[task] == _PATIENCE_TICKS:
                    self._ousted.add(task)
                    task.cancel()
