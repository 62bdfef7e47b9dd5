"""A queue that a finalizer may put into, and that its one reader can wait on for a time."""

import threading
from collections import deque
from contextlib import suppress
from typing import Generic, TypeVar

Item = TypeVar("Item")


class Inbox(Generic[Item]):
    """Neither standard queue will do.

    `Queue.put` deadlocks if garbage collection calls it from within the queue's own lock, and in
    Python 3.10 `SimpleQueue.get` can wait for ever when given a timeout that is nearly over.
    """

    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._bell = threading.Lock()  # released to wake the reader

    def put(self, item: Item) -> None:
        self._items.append(item)
        with suppress(RuntimeError):  # it has been rung already
            self._bell.release()

    def get(self, seconds: float, default: Item) -> Item:
        """The oldest item, or `default` if none comes in time."""
        while not self._items:
            if not self._bell.acquire(timeout=max(seconds, 0)):
                return default
        return self._items.popleft()
