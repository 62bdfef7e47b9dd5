"""The one pass over dense scores. It counts what outranks a few items, and never sorts a row."""

import numba
import numpy as np

from implicitce.interactions.arrays import Array

_CHUNK = 4096  # scores that stay in the fastest cache while each threshold visits them
_FEW = 128  # up to here, vector comparisons with every threshold cost less than a binary search


@numba.njit(cache=True, nogil=True, parallel=True)
def scan(scores: Array, starts: Array, thresholds: Array) -> tuple[Array, Array, Array]:
    """How many scores of its row reach each threshold; each row's mean and squared deviations.

    Row `r` has the thresholds `starts[r]:starts[r + 1]`, in ascending order.
    """
    reached = np.empty(len(thresholds), np.int64)
    means, spreads = np.empty(len(scores)), np.empty(len(scores))
    for row in numba.prange(len(scores)):
        first, last = starts[row], starts[row + 1]
        means[row], spreads[row] = _scan_row(
            scores[row], thresholds[first:last], reached[first:last]
        )
    return reached, means, spreads


@numba.njit(cache=True, nogil=True, fastmath={"reassoc"})
def _moments(scores: Array, origin: float) -> tuple[float, float]:
    total = squares = 0.0
    for column in range(len(scores)):
        offset = _offset(scores[column], origin)
        total += offset
        squares += offset * offset
    return total, squares


@numba.njit(cache=True, nogil=True, fastmath=False)
def _offset(score: float, origin: float) -> float:
    """Apart from `_moments`, so that the compiler may reorder the sum but not this difference."""
    return float(np.float64(score)) - origin


@numba.njit(cache=True, nogil=True)
def _scan_row(scores: Array, thresholds: Array, reached: Array) -> tuple[float, float]:
    # Sums are taken about one of the scores: exactly 0 for a constant row, whatever its level.
    origin = float(np.float64(scores[0]))
    total = squares = 0.0
    reached[:] = 0
    for start in range(0, len(scores), _CHUNK):
        chunk = scores[start : start + _CHUNK]
        chunk_total, chunk_squares = _moments(chunk, origin)
        total += chunk_total
        squares += chunk_squares
        if len(thresholds) <= _FEW:
            _count_by_comparing(chunk, thresholds, reached)
    if len(thresholds) > _FEW:
        _count_by_searching(scores, thresholds, reached)
    return origin + total / len(scores), squares - total * total / len(scores)


@numba.njit(cache=True, nogil=True)
def _count_by_comparing(scores: Array, thresholds: Array, reached: Array) -> None:
    count = np.int32(0)
    for place in range(len(thresholds)):
        threshold = thresholds[place]
        if place == 0 or threshold != thresholds[place - 1]:
            count = np.int32(0)  # 32 bits fit twice as many lanes
            for column in range(len(scores)):
                count = np.int32(count + np.int32(scores[column] >= threshold))
        if count == 0:
            return
        reached[place] += count


@numba.njit(cache=True, nogil=True)
def _count_by_searching(scores: Array, thresholds: Array, reached: Array) -> None:
    for score in scores:
        if score >= thresholds[0]:
            highest, span = 0, len(thresholds)
            while span > 1:
                half = span >> 1
                highest += half * (thresholds[highest + half] <= score)
                span -= half
            reached[highest] += 1
    for place in range(len(thresholds) - 2, -1, -1):
        reached[place] += reached[place + 1]
