"""How strongly two events go together, from their 2 x 2 table. Negative below chance."""

import math
from typing import get_args

import numba

from implicitce.models.like2vec.settings import Association

MEASURES = get_args(Association)


@numba.njit(cache=True, nogil=True)
def association(measure: int, both: float, first: float, second: float, total: float) -> float:
    """`MEASURES[measure]`, for events seen `first` and `second` times, and `both` together."""
    if measure == 0:
        return float(signed_llr(both, first - both, second - both, total - first - second + both))
    if measure == 1:
        return math.log(both * total / (first * second))
    return both / total - first * second / total**2


@numba.njit(cache=True, nogil=True)
def signed_llr(k11: float, k12: float, k21: float, k22: float) -> float:
    """Dunning's G-squared. It is as large for avoidance as for attraction, hence the sign."""
    total = k11 + k12 + k21 + k22
    top, bottom, left, right = k11 + k12, k21 + k22, k11 + k21, k12 + k22
    ratio = 2 * (
        _term(k11, top * left, total)
        + _term(k12, top * right, total)
        + _term(k21, bottom * left, total)
        + _term(k22, bottom * right, total)
    )
    return math.copysign(max(ratio, 0.0), k11 * k22 - k12 * k21)


@numba.njit(cache=True, nogil=True)
def _term(count: float, margins: float, total: float) -> float:
    return count * math.log(count * total / margins) if count > 0 else 0.0
