"""Training objectives. Each takes users x items scores and gives a loss per user."""

from keras import ops

from implicitce.models.tensors import Tensor, unit


def centred(rows: Tensor) -> Tensor:
    return rows - ops.mean(rows, axis=1, keepdims=True)


def sample_correlation(scores: Tensor, affinities: Tensor) -> Tensor:
    """SCU: 1 - Pearson's r over the sampled items. A constant row gives 1, with no gradient."""
    return 1 - ops.sum(unit(centred(scores)) * unit(centred(affinities)), axis=1)


def catalogue_correlation(
    own_score: Tensor, own_total: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    """1 - Pearson's r over the whole catalogue, from the user's own items and two moments.

    With affinities y scaled by `batches.standardised`, `own_score` is the sum of y * score and
    `own_total` the sum of y: every other item has y = 0 and adds nothing to the covariance.
    """
    return 1 - (own_score - own_total * mean) * ops.rsqrt(variance + 1e-10)
