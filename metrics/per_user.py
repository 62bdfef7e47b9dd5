"""Each metric, as one number per user. Higher is better, and what is undefined is 0.

A relevant item outside the catalogue is a miss in the ranking metrics: it is never ranked, yet
counts in the ideal list and in recall's denominator. Correlation is over the catalogue alone.
"""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.metrics.names import METRICS, Metric
from implicitce.metrics.ranks import Ranks

TOP_GRADE = 4


def correlation(ranked: Ranks) -> Array:
    """Pearson's r of scores and raw weights (0 where untouched); 0 if either is constant."""
    known = ranked.items >= 0
    weights = ranked.weights * known
    mean = ranked.total(weights) / ranked.catalogue_size
    untouched = ranked.catalogue_size - ranked.total(known)
    spread = ranked.total(known * (weights - mean[ranked.owners]) ** 2) + untouched * mean**2
    covariance = ranked.total(weights * ranked.deviations)
    return np.clip(_ratio(covariance, np.sqrt(spread * ranked.spreads)), -1, 1)


def ndcg(ranked: Ranks, k: float = np.inf) -> Array:
    """The sum of `weight / log2(1 + rank)` down to rank `k`, over that of the ideal order."""

    def gain(weights: Array, ranks: Array) -> Array:
        return ranked.total(weights * (ranks <= k) / np.log2(1 + ranks))

    places = np.arange(1, len(ranked.ranks) + 1) - ranked.firsts
    return _ratio(gain(ranked.weights, ranked.ranks), gain(_heaviest_first(ranked), places))


def grades(ranked: Ranks) -> Array:
    """`ceil(4 * weight / the user's largest weight)`: 1 to 4, leaving 0 for untouched items."""
    largest = _heaviest_first(ranked)[ranked.firsts]
    return np.asarray(np.ceil(TOP_GRADE * ranked.weights / largest))


def err(ranked: Ranks) -> Array:
    """Expected reciprocal rank, for a reader whom an item stops with chance (2^grade - 1) / 16."""
    stops = (2 ** grades(ranked) - 1) / 2**TOP_GRADE
    log_passes = np.log1p(-stops)
    before = np.cumsum(log_passes) - log_passes
    return ranked.total(np.exp(before - before[ranked.firsts]) * stops / ranked.ranks)


def recall(ranked: Ranks, k: int) -> Array:
    """The share of all the user's items that are in the top `k`."""
    return _ratio(ranked.total(ranked.ranks <= k), ranked.lengths)


def hit_rate(ranked: Ranks, k: int) -> Array:
    """1 if any of the user's items is in the top `k`."""
    return np.asarray(ranked.total(ranked.ranks <= k) > 0, np.float64)


_FORMULAS: dict[Metric, Callable[[Ranks], Array]] = {
    "correlation": correlation,
    "ndcg@10": partial(ndcg, k=10),
    "ndcg": ndcg,
    "err": err,
    "recall@10": partial(recall, k=10),
    "hit_rate@10": partial(hit_rate, k=10),
}


def measure(ranked: Ranks, metrics: Iterable[Metric] = METRICS) -> dict[Metric, Array]:
    return {metric: _FORMULAS[metric](ranked) for metric in metrics}


def _heaviest_first(ranked: Ranks) -> Array:
    return np.asarray(ranked.weights[np.lexsort((-ranked.weights, ranked.owners))])


def _ratio(above: Array, below: Array) -> Array:
    return np.asarray(np.divide(above, below, out=np.zeros(len(above)), where=below > 0))
