"""Many users' best items through a version's ScaNN SavedModel: the server's answers, in bulk."""

import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from implicitce.interactions.errors import InputError
from implicitce.interactions.reader import read_interactions
from implicitce.interactions.source import Source
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models import store
from implicitce.models.answers import Answerer
from implicitce.serving.bulk_requests import Questions
from implicitce.serving.limits import MAX_K
from implicitce.serving.machine import usable_cores

Task = TypeVar("Task")

BLOCK_USERS = 1024  # one thread's share at a time, and one table of the answer
_CALL_USERS = 32  # with more, the tensors of a call outgrow the cache and the allocator
_DENSE_CELLS = 2**25  # scores held by one call to a graph that searches exactly
_STOCK, _INDEXED = "serving", "serving_scann"


def indexed_version(path: str | os.PathLike[str]) -> Path | None:
    """The ScaNN export of the model that `path` names, if there is one."""
    weights = store.find_weights(path).resolve()
    if not weights.match(store.WEIGHTS_FOLDER):
        return None
    version = weights.parents[1]
    if version.parent.name == _INDEXED or has_index(version):
        return version
    twin = version.parent.parent / _INDEXED / version.name
    return twin if version.parent.name == _STOCK and twin.is_dir() else None


def has_index(version: Path) -> bool:
    """A ScaNN export has none if no index reached the recall that was asked for."""
    graph = version / "saved_model.pb"
    return graph.is_file() and b"Scann>" in graph.read_bytes()


def require_indexed_version(path: str | os.PathLike[str]) -> Path:
    if version := indexed_version(path):
        return version
    raise InputError(
        f"{path}: has no ScaNN export to search; name a run's folder or a version under its "
        f"{_INDEXED}, or ask for exact answers"
    )


class IndexedRecommender(Answerer):
    """`path` is a run's folder, a base path or a version. Close it, or use it in a `with`."""

    def __init__(self, path: str | os.PathLike[str], threads: int | None = None) -> None:
        self.version = require_indexed_version(path)
        self._weights = self.version / store.WEIGHTS_FOLDER
        self._item_ids = store.read_item_ids(self._weights)
        self._input_ids = read_input_ids(self._weights)
        self._threads = threads or usable_cores()
        from implicitce.serving.servable import Servable  # imports TensorFlow

        self._servable = Servable(self.version)
        # A Beam worker never closes it, and at exit TensorFlow would be gone before the session.
        self._release = weakref.finalize(self, self._servable.close)
        self._pool = ThreadPoolExecutor(self._threads)  # ScaNN's op searches on one thread
        dense = int(np.clip(_DENSE_CELLS // len(self._item_ids), 1, _CALL_USERS))
        self._call_users = _CALL_USERS if self._servable.uses_scann else dense

    def __enter__(self) -> "IndexedRecommender":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        self._release()

    def _answer_blocks(
        self, auxiliary: Source, k: int, exclude: Source | None, allow: Source | None
    ) -> Iterator[pa.Table]:
        """What passes a served limit is refused at once, before any block is asked for."""
        if min(k, len(self._item_ids)) > MAX_K:
            raise InputError(f"k = {k:,} is above the index's {MAX_K:,}; ask for exact answers")
        histories = read_interactions(auxiliary)
        questions = Questions.of(histories, min(k, len(self._item_ids)), self._input_ids)
        for name, pairs in (("exclude", exclude), ("allow", allow)):
            if pairs is not None:
                questions = questions.with_list(name, pairs, self._catalogue)
        starts = range(0, len(histories), BLOCK_USERS)
        return self._in_order(partial(self._answer, questions), starts)

    @cached_property
    def _catalogue(self) -> Vocabulary:
        return Vocabulary.uncounted(self._item_ids.to_numpy())

    def _in_order(
        self, work: Callable[[Task], pa.Table], tasks: Iterable[Task]
    ) -> Iterator[pa.Table]:
        """Unlike the pool's `map`, this keeps only a little ahead of its reader."""
        pending: deque[Future[pa.Table]] = deque()
        for task in tasks:
            pending.append(self._pool.submit(work, task))
            if len(pending) > 2 * self._threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()

    def _answer(self, questions: Questions, start: int) -> pa.Table:
        users = questions.users[start : start + BLOCK_USERS]
        parts = []
        for rows in questions.calls(np.arange(len(users)) + start, self._call_users):
            answer = self._servable.run(*questions.request(rows), ["count", "item_ids", "scores"])
            filled = np.arange(answer["scores"].shape[1]) < answer["count"][:, None]
            owners, places = np.nonzero(filled)
            found = answer["item_ids"][filled], answer["scores"][filled]
            parts.append((rows[owners] - start, places, *found))
        owners, places, items, scores = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(owners, kind="stable")
        return pa.table(
            {
                "user_id": pa.array(users, pa.string()).take(owners[order]),
                "rank": (places[order] + 1).astype(np.int32),
                "item_id": pa.array(items[order], pa.binary()).cast(pa.string()),
                "score": scores[order],
            }
        )


def read_input_ids(weights: Path) -> pa.ChunkedArray:
    """The items that count in a history, without the model's weights."""
    try:
        return pyarrow.parquet.read_table(weights / "inputs.parquet")["id"]
    except (OSError, ValueError) as error:
        raise InputError(f"{weights}: cannot load the model: {error}") from error
