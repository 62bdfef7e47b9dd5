"""Each item's strongest associations. Memory is that of the edges kept, never of all pairs."""

from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.like2vec.association import MEASURES, association
from implicitce.models.like2vec.settings import Like2VecSettings

_BLOCK_ITEMS = 512


def undirected_graph(matrix: Sparse, settings: Like2VecSettings, min_users: int = 1) -> Sparse:
    """Columns x columns: those that share rows more often than chance, and at least `min_users`.

    A users x items matrix gives the item graph, and its transpose the user graph.
    """
    baskets = sampled(matrix, settings, settings.min_weight)
    return _strongest(baskets, baskets, np.arange(baskets.shape[0]), settings, min_users)


def directed_graph(
    visits: Sparse, owners: Array, settings: Like2VecSettings, min_users: int = 1
) -> Sparse:
    """Earlier x later items. `visits` has a row per user and timestamp, sorted by both."""
    earlier, later, owners = sequels(visits, owners, settings, settings.min_weight)
    return _strongest(earlier, later, owners, settings, min_users)


def sequels(
    visits: Sparse, owners: Array, settings: Like2VecSettings, min_weight: float = 0
) -> tuple[Sparse, Sparse, Array]:
    """Each visit but a user's last, the items of their next `horizon` visits, and the user."""
    visits = sampled(visits, settings, min_weight)
    shifts = range(1, settings.horizon + 1)
    rows = [np.flatnonzero(owners[shift:] == owners[:-shift]) for shift in shifts]
    earlier = np.concatenate(rows)
    later = np.concatenate([row + shift for row, shift in zip(rows, shifts, strict=True)])
    follows = sparse.csr_matrix(
        (np.ones(len(later), np.float32), (earlier, later)), shape=(len(owners),) * 2
    )
    has_sequel = rows[0]
    return visits[has_sequel], sampled(follows[has_sequel] @ visits, settings), owners[has_sequel]


def sampled(matrix: Sparse, settings: Like2VecSettings, min_weight: float = 0) -> Sparse:
    """At most `max_history` entries a row, since a row's work is the square of its length."""
    sample = matrix.tocsr(copy=True)
    sample.data[sample.data < min_weight] = 0
    sample.eliminate_zeros()
    generator = np.random.default_rng(settings.seed)
    for row in np.flatnonzero(np.diff(sample.indptr) > settings.max_history):
        entries = sample.data[sample.indptr[row] : sample.indptr[row + 1]]
        entries[generator.permutation(len(entries))[settings.max_history :]] = 0
    sample.eliminate_zeros()
    return sample


def _strongest(
    sources: Sparse, targets: Sparse, owners: Array, settings: Like2VecSettings, min_users: int
) -> Sparse:
    size = sources.shape[1]
    rows_of, target_counts = sources.T.tocsr(), targets.getnnz(axis=0).astype(np.int64)
    owners = owners.astype(np.int32)

    def block(first: int) -> Sparse:
        shape = (min(_BLOCK_ITEMS, size - first), settings.edges)
        items, weights = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
        _fill(
            (rows_of.indptr, rows_of.indices),
            (targets.indptr, targets.indices),
            owners,
            target_counts,
            (MEASURES.index(settings.association), min_users, first),
            items,
            weights,
        )
        kept = weights > 0
        starts = np.concatenate([[0], np.cumsum(kept.sum(axis=1))])
        edges = sparse.csr_matrix((weights[kept], items[kept], starts), (len(kept), size))
        return edges.sorted_indices()

    # Numba's own parallel loop would triple the time that a first run spends compiling.
    with ThreadPoolExecutor(numba.get_num_threads()) as pool:  # type: ignore[no-untyped-call,unused-ignore]
        blocks = list(pool.map(block, range(0, size, _BLOCK_ITEMS)))
    return sparse.vstack(blocks, "csr") if size else sparse.csr_matrix((0, 0), dtype=np.float32)


@numba.njit(cache=True, nogil=True)
def _fill(
    rows_of: tuple[Array, Array],
    targets: tuple[Array, Array],
    owners: Array,
    target_counts: Array,
    options: tuple[int, int, int],
    items: Array,
    weights: Array,
) -> None:
    (row_starts, rows), (target_starts, target_items) = rows_of, targets
    measure, min_users, first = options
    size, total = len(target_counts), float(len(owners))
    tally = np.zeros((size, 3), np.int32)  # rows, people, and the latest person plus one
    met = np.zeros(size, np.int32)
    for source in range(first, first + len(items)):
        count = 0
        for row in rows[row_starts[source] : row_starts[source + 1]]:
            person = owners[row] + 1
            for item in target_items[target_starts[row] : target_starts[row + 1]]:
                if tally[item, 0] == 0:
                    met[count] = item
                    count += 1
                tally[item, 0] += 1
                tally[item, 1] += tally[item, 2] != person
                tally[item, 2] = person
        seen = float(row_starts[source + 1] - row_starts[source])
        best_items, best_weights = items[source - first], weights[source - first]
        for item in met[:count]:
            both, other = float(tally[item, 0]), float(target_counts[item])
            if item != source and tally[item, 1] >= min_users and both * total > seen * other:
                weight = association(measure, both, seen, other, total)
                if weight > best_weights[0]:
                    _replace_weakest(best_items, best_weights, item, weight)
            tally[item, 0] = tally[item, 1] = tally[item, 2] = 0


@numba.njit(cache=True, nogil=True)
def _replace_weakest(items: Array, weights: Array, item: int, weight: float) -> None:
    """The two arrays are a binary heap with the weakest edge first."""
    place, child = 0, 1
    while child < len(weights):
        if child + 1 < len(weights) and weights[child + 1] < weights[child]:
            child += 1
        if weights[child] >= weight:
            break
        items[place], weights[place] = items[child], weights[child]
        place, child = child, 2 * child + 1
    items[place], weights[place] = item, weight
