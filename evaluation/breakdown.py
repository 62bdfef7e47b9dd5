"""Where a model is strong: by the length of a user's history, and by an item's popularity."""

import numpy as np

from implicitce.evaluation.outcome import TOP
from implicitce.interactions.arrays import Array
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.metrics.intervals import Interval, mean_interval
from implicitce.metrics.ranks import Ranks

_BANDS = 5


def by_history(values: Array, lengths: Array) -> dict[str, Interval]:
    """The mean of a per-user metric in each band of history length."""
    return {label: mean_interval(values[users]) for label, users in bands_of(lengths).items()}


def by_popularity(ranked: Ranks, catalogue: Vocabulary) -> dict[str, Interval]:
    """Recall@10 of the catalogue items in each band of popularity, over the users who have any."""
    known = ranked.only(ranked.items >= 0)
    recalls = {}
    for label, entries in bands_of(catalogue.user_counts[known.items]).items():
        wanted, found = known.total(entries), known.total(entries & (known.ranks <= TOP))
        recalls[label] = mean_interval(found[wanted > 0] / wanted[wanted > 0])
    return recalls


def bands_of(counts: Array) -> dict[str, Array]:
    """Masks of about equal size, named by their range. Equal counts stay together."""
    if not len(counts):
        return {}
    edges = np.quantile(counts, np.arange(1, _BANDS) / _BANDS, method="lower")
    band = np.searchsorted(edges, counts)
    return {_label(counts[band == n]): band == n for n in np.unique(band)}


def _label(counts: Array) -> str:
    low, high = counts.min(), counts.max()
    return f"{low}" if low == high else f"{low}-{high}"
