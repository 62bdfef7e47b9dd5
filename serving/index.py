"""A ScaNN index that lives inside a SavedModel."""

import math
import uuid
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import tensorflow as tf
from scann.scann_ops.py import scann_ops

from implicitce.interactions.arrays import Array
from implicitce.models.ranking import LINKED_CANDIDATES, Search
from implicitce.serving.on_load import OnLoad

_MIN_RESULTS = 32
_WIDENING = 4
_ANISOTROPY = 0.2  # ScaNN's advice for vectors of unit length


class Effort(NamedTuple):
    """How many leaves a search scans, and how many of their items it scores more precisely.

    `linked` more come from the user's direct links.
    """

    leaves: int
    candidates: int
    linked: int = LINKED_CANDIDATES

    @property
    def results(self) -> int:
        """How many go on to the scorer: more than k, since ScaNN's own order is approximate."""
        return max(_MIN_RESULTS, self.candidates // 8)


FULL_SCAN = Effort(1, _MIN_RESULTS)  # all that an index without partitions needs


class ScannIndex(tf.Module):
    """Inner-product search over `vectors`: partitioned and quantised, or else exact.

    The index is stored as variables, and rebuilt from them while the SavedModel loads. So a
    server that lacks ScaNN's ops fails then, and not on its first request.
    """

    def __init__(self, vectors: Array, partitioned: bool) -> None:
        super().__init__()
        self.size = len(vectors)
        self.leaves = round(2 * math.sqrt(self.size)) if partitioned else 1
        self._name = f"scann-{uuid.uuid4()}"  # every signature shares the searcher of this name
        self._parts = [tf.Variable(part, trainable=False) for part in _train(vectors, self.leaves)]
        self._on_load = OnLoad(self._searcher)

    def searching(self, effort: Effort) -> Search:
        return Search(partial(self.search, effort=effort), effort.linked)

    def search(
        self,
        queries: tf.Tensor,
        wanted: tf.Tensor,
        admits: Callable[[tf.Tensor], tf.Tensor],
        effort: Effort,
    ) -> tf.Tensor:
        """Positions for each query, -1 for none: at least `wanted[row]` that `admits` accepts.

        A row that comes up short is searched again, ever wider. Its effort thus depends on
        nothing but its own query, filters and `wanted`.
        """
        searcher = self._searcher()

        def attempt(queries: tf.Tensor, scale: tf.Tensor | int) -> tf.Tensor:
            def scaled(amount: int, most: int) -> tf.Tensor | int:
                if isinstance(scale, int):
                    return min(amount * scale, most)
                return tf.cast(tf.minimum(amount * scale, most), tf.int32)

            positions, scores = scann_ops.scann_search_batched(
                searcher,
                queries,
                scaled(effort.results, self.size),
                scaled(effort.candidates, self.size),
                scaled(effort.leaves, self.leaves) if self.leaves > 1 else -1,
                False,
            )
            # ScaNN fills short rows with position 0, a real item, and a NaN score.
            return tf.ensure_shape(tf.where(tf.math.is_nan(scores), -1, positions), [None, None])

        def is_short(found: tf.Tensor) -> tf.Tensor:
            eligible = _count(admits(found))
            # Each one turned away pushes the results to a depth that the effort was not tuned for.
            return eligible < wanted + tf.minimum(_count(found >= 0) - eligible, 2 * wanted)

        def widen(scale: tf.Tensor, short: tf.Tensor, found: tf.Tensor) -> tuple[tf.Tensor, ...]:
            rows = tf.where(short)
            wider = attempt(tf.gather_nd(queries, rows), scale)
            width = tf.maximum(tf.shape(found)[1], tf.shape(wider)[1])
            found = tf.tensor_scatter_nd_update(_pad(found, width), rows, _pad(wider, width))
            return scale * _WIDENING, is_short(found), found

        # Below this scale comes one that scans every leaf for every item, so the loop always ends.
        too_wide = math.ceil(_WIDENING * max(self.leaves / effort.leaves, self.size / _MIN_RESULTS))
        first = attempt(queries, 1)
        # This context keeps the loop one op; unrolled into the graph, it slows every other op.
        with tf.experimental.function_executor_type("SINGLE_THREADED_EXECUTOR"):
            *_, found = tf.while_loop(
                lambda scale, short, _: tf.reduce_any(short) & (scale <= too_wide),
                widen,
                (tf.constant(_WIDENING, tf.int64), is_short(first), first),
                shape_invariants=tuple(map(tf.TensorShape, ([], [None], [None, None]))),
            )
        return found

    def close(self) -> None:
        """Free the searcher that searches in this process have built."""
        _destroy(self._searcher())

    def _searcher(self) -> tf.Tensor:
        *structure, vectors = self._parts
        return scann_ops.tensors_to_scann(vectors, *structure, shared_name=self._name)


class TunedIndex(NamedTuple):
    index: ScannIndex
    for_users: Effort
    for_items: Effort | None = None  # None: `similar_items` searches exactly


def _train(vectors: Array, leaves: int) -> list[tf.Tensor]:
    """The tensors that make up an index, the vectors themselves last."""
    builder = scann_ops.builder(vectors, _MIN_RESULTS, "dot_product")
    if leaves == 1:
        builder.score_brute_force()
    else:
        lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))
        on_sphere = bool(lengths.min() > lengths.max() / 2)
        builder.tree(
            leaves,
            leaves,
            training_sample_size=min(len(vectors), 80 * leaves),
            min_partition_size=10,
            training_iterations=10,
            spherical=on_sphere,
            quantize_centroids=True,
        )
        builder.score_ah(
            min(2, vectors.shape[1]),
            _ANISOTROPY * float(np.median(lengths)) if on_sphere else math.nan,
            training_sample_size=min(len(vectors), 20_000),
        )
        builder.reorder(_MIN_RESULTS, quantize=True)
    searcher = builder.build().searcher_handle
    try:
        return list(scann_ops.scann_to_tensors(searcher))
    finally:
        _destroy(searcher)


def _destroy(searcher: tf.Tensor) -> None:
    tf.raw_ops.DestroyResourceOp(resource=searcher)


def _count(marks: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(marks, tf.int32), 1)


def _pad(positions: tf.Tensor, width: tf.Tensor) -> tf.Tensor:
    return tf.pad(positions, [[0, 0], [0, width - tf.shape(positions)[1]]], constant_values=-1)
