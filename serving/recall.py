"""How much of the exact top 10 a search finds, and the users on whom that is measured."""

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.serving.limits import MAX_HISTORY

RECALL_AT = 10
_ROUNDING = 2e-6  # two ways to add up one float32 inner product differ by less


def recall(found_scores: Array, best_scores: Array) -> Array:
    """Each user's recall, from the true scores of the items found and of the best items.

    Items that tie with the last of the best are as good as it: exact search picks among them
    by position, and a sparse catalogue has many identical vectors.
    """
    rounding = _ROUNDING * np.maximum(np.abs(best_scores).max(axis=1), 1)
    bar = best_scores.min(axis=1) - rounding
    return np.asarray((found_scores >= bar[:, None]).mean(axis=1))


def sample_users(histories: Interactions, users: int) -> Interactions:
    """A seeded sample, in random order, of those whose whole history fits in a request."""
    fitting = np.flatnonzero((histories.lengths > 0) & (histories.lengths <= MAX_HISTORY))
    return histories.take(np.random.default_rng(0).permutation(fitting)[:users])
