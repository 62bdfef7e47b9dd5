"""Each item's most frequent companions. Memory is that of the result, never of the product."""

from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import scale_rows

_MAX_PAIRS = 10**7  # from one user: past it they are a crawler, and cost more than all the others


class Companions(NamedTuple):
    sums: Sparse  # the largest entries in each row of `sources.T @ targets`
    shared_users: Array  # how many users are behind each of those entries
    source_users: Array  # per row


def count_companions(sources: Sparse, targets: Sparse, keep: int, min_users: int) -> Companions:
    """Both matrices have a row per user. A source with too few users gets no companions."""
    pairs = sources.getnnz(axis=1).astype(np.int64) * targets.getnnz(axis=1)
    users_of = scale_rows(sources, (pairs > 0) & (pairs <= _MAX_PAIRS)).T.tocsr()
    users_of.eliminate_zeros()
    source_users = users_of.getnnz(axis=1)
    reach = (users_of > 0) @ targets.getnnz(axis=1).astype(np.int64)
    room = np.minimum(reach, keep) * (source_users >= min_users)
    starts = np.concatenate([[0], np.cumsum(room)])
    items, sums, shared = (np.zeros(starts[-1], kind) for kind in ("i4", "f4", "i4"))
    _fill(
        (users_of.indptr, users_of.indices, users_of.data),
        (targets.indptr, targets.indices, targets.data),
        targets.shape[1],
        numba.get_num_threads(),  # type: ignore[no-untyped-call,unused-ignore]
        (starts, items, sums, shared),
    )
    filled = sums > 0
    starts = np.concatenate([[0], np.cumsum(filled)])[starts]
    shape = (sources.shape[1], targets.shape[1])
    matrix = sparse.csr_matrix((sums[filled], items[filled], starts), shape=shape)
    return Companions(matrix, shared[filled], source_users)


@numba.njit(cache=True, parallel=True, nogil=True)
def _fill(
    users_of: tuple[Array, ...],
    targets: tuple[Array, ...],
    width: int,
    threads: int,
    result: tuple[Array, ...],
) -> None:
    user_starts, users, user_weights = users_of
    target_starts, target_items, target_weights = targets
    starts, items, sums, shared = result
    for thread in numba.prange(threads):
        totals, met = np.zeros((width, 2), np.float32), np.empty(width, np.int32)
        for source in range(thread, len(starts) - 1, threads):
            room, count = starts[source + 1] - starts[source], 0
            if not room:
                continue
            for entry in range(user_starts[source], user_starts[source + 1]):
                user = users[entry]
                for place in range(target_starts[user], target_starts[user + 1]):
                    item = target_items[place]
                    if totals[item, 1] == 0:
                        met[count] = item
                        count += 1
                    totals[item, 0] += user_weights[entry] * target_weights[place]
                    totals[item, 1] += 1
            best = met[:count]
            if count > room:
                best = best[np.argpartition(-totals[best, 0], room)[:room]]
            for place, item in enumerate(best, starts[source]):
                items[place], sums[place], shared[place] = item, totals[item, 0], totals[item, 1]
            totals[met[:count]] = 0
