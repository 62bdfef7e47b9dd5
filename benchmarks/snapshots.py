"""Data as it might have stood on earlier days. The files have no dates, so arrivals are drawn."""

import numpy as np

from implicitce.interactions.matrix import Interactions
from implicitce.interactions.split import user_hashes
from implicitce.models.linalg import with_values

SHARES = (0.6, 0.7, 0.8, 0.9, 1.0)


def snapshot(everything: Interactions, share: float) -> Interactions:
    """About `share` of the rows: users arrive, and so do their rows, and none leaves."""
    weights = everything.weights
    has_row = np.random.default_rng(0).random(weights.nnz) < share**0.5
    kept = with_values(weights, weights.data * has_row).copy()
    kept.eliminate_zeros()
    has_user = user_hashes(everything.users + " arrives") < share**0.5
    return Interactions(everything.users, everything.items, kept).take(
        has_user & (kept.getnnz(1) > 0)
    )
