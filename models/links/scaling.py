"""How far to trust links over embeddings.

Correlation cannot say. On a sparse catalogue a few sure links decide it, so it is content with
any scale that drowns the embeddings, although they order the rest of the list better than weak
links do.
"""

import numpy as np

from implicitce.interactions.arrays import Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_scores
from implicitce.models.validation import ValidationScores

_LOG_SCALES = range(0, -30, -1)
_MAX_SCORES = 2**27
_MIN_GAIN = 0.002  # for turning the links down at all
_PAST_THE_PEAK = 0.02


def best_log_scale(dataset: Dataset, scores: ValidationScores, boosts: Sparse) -> float:
    """The log of the factor on `boosts` with the best sum of correlation, NDCG@10 and NDCG."""
    users = np.random.default_rng(0).permutation(np.flatnonzero(boosts.getnnz(axis=1)))
    users = users[: max(1, _MAX_SCORES // boosts.shape[1])]
    truth = dataset.target_items.encode(dataset.validation.target)[users]
    dense, added = scores.of_all(users), boosts[users].tocoo()
    plain = dense[added.row, added.col]
    quality: dict[int, float] = {}
    for log_scale in _LOG_SCALES:
        dense[added.row, added.col] = plain + np.exp(log_scale) * added.data
        measured = measure(rank_scores(dense, truth), ("correlation", "ndcg@10", "ndcg"))
        quality[log_scale] = sum(values.mean() for values in measured.values())
        if quality[log_scale] < max(quality.values()) - _PAST_THE_PEAK:
            break
    best = max(quality, key=quality.__getitem__)
    return best if quality[best] > quality[0] + _MIN_GAIN else 0
