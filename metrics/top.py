"""The best few of each row in one pass, which is several times quicker than a partition."""

import numba
import numpy as np

from implicitce.interactions.arrays import Array


@numba.njit(cache=True, nogil=True, parallel=True)
def top_items(scores: Array, rows: Array, k: int) -> Array:
    """The columns of the `k` highest finite scores in these rows, best first; ties by column."""
    k = min(k, scores.shape[1])
    top = np.zeros((len(rows), k), np.int64)
    for n in numba.prange(len(rows)):
        row, best = scores[rows[n]], np.full(k, -np.inf)
        lowest = -np.inf
        for column in range(len(row)):
            if row[column] > lowest:
                place = k - 1
                while place > 0 and row[column] > best[place - 1]:
                    best[place], top[n, place] = best[place - 1], top[n, place - 1]
                    place -= 1
                best[place], top[n, place] = row[column], column
                lowest = best[k - 1]
    return top
