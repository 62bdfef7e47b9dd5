"""Random walks that take each edge in proportion to its weight."""

import numba
import numpy as np

from implicitce.interactions.arrays import Array, Sparse


def random_walks(graph: Sparse, walks: int, length: int, seed: int) -> Array:
    """`walks` rows for each node that has an edge, shuffled; -1 after a dead end."""
    generator = np.random.default_rng(seed)
    nodes = np.flatnonzero(np.diff(graph.indptr))
    paths = np.full((len(nodes) * walks, length), -1, np.int32)
    paths[:, 0] = generator.permutation(np.tile(nodes, walks))
    _walk(graph.indptr, graph.indices, _running_sums(graph.indptr, graph.data), paths, generator)
    return paths


@numba.njit(cache=True, nogil=True)
def _running_sums(starts: Array, weights: Array) -> Array:
    """Within each row, so that float32 is precise enough for any size of graph."""
    sums = np.empty(len(weights), np.float32)
    for row in range(len(starts) - 1):
        total = 0.0
        for edge in range(starts[row], starts[row + 1]):
            total += weights[edge]
            sums[edge] = total
    return sums


@numba.njit(cache=True, nogil=True)
def _walk(
    starts: Array, neighbours: Array, sums: Array, paths: Array, generator: np.random.Generator
) -> None:
    for path in paths:
        for step in range(1, len(path)):
            start, stop = starts[path[step - 1]], starts[path[step - 1] + 1]
            if start == stop:
                break
            drawn = generator.random() * sums[stop - 1]
            path[step] = neighbours[start + np.searchsorted(sums[start:stop], drawn)]
