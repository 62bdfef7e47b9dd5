"""One deadline for a whole call, and the attempts that fit inside it."""

import random
import time
from collections.abc import Callable
from typing import TypeVar

from grpc import StatusCode

from .errors import ServingError

Result = TypeVar("Result")

# A server that is unreachable, full or shutting down. Any other failure would only repeat.
_RETRYABLE = (StatusCode.UNAVAILABLE, StatusCode.CANCELLED)
_LONGEST_PAUSE = 2.0
_jitter = random.SystemRandom()  # forked or seeded workers must not all return at once


class Deadline:
    def __init__(self, seconds: float) -> None:
        self._seconds, self._end = seconds, time.monotonic() + seconds

    def allows(self, seconds: float) -> bool:
        return time.monotonic() + seconds < self._end

    def left(self) -> float:
        """The seconds that remain; raises if none do."""
        if (left := self._end - time.monotonic()) > 0:
            return left
        raise self.exceeded()

    def exceeded(self) -> ServingError:
        return ServingError(StatusCode.DEADLINE_EXCEEDED, f"no answer within {self._seconds:g} s")


def with_retries(
    attempt: Callable[[], Result], deadline: Deadline, retries: int, backoff: float
) -> Result:
    """Where the next pause would outlast the deadline, the last failure is raised at once."""
    for _ in range(retries):
        try:
            return attempt()
        except ServingError as error:
            pause = _jitter.uniform(backoff / 2, backoff)
            if error.code() not in _RETRYABLE or not deadline.allows(pause):
                raise
        time.sleep(pause)
        backoff = max(backoff, min(2 * backoff, _LONGEST_PAUSE))
    return attempt()
