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


def mse(scores: Tensor, affinities: Tensor) -> Tensor:
    return ops.mean(ops.square(scores - affinities), axis=1)


def normalised_mse(scores: Tensor, affinities: Tensor) -> Tensor:
    return mse(scores, unit(centred(affinities)))


def normalised_rmse(scores: Tensor, affinities: Tensor) -> Tensor:
    """As the paper writes it, with the root inside the sum: a mean absolute error."""
    return ops.mean(ops.abs(scores - unit(centred(affinities))), axis=1)


def bpr(scores: Tensor, affinities: Tensor, own_scores: Tensor, own_affinities: Tensor) -> Tensor:
    """The mean of -log sigmoid(margin) over pairs of an own item and a sampled one liked less."""
    is_pair = ops.cast(own_affinities[:, :, None] > affinities[:, None], "float32")
    penalties = ops.softplus(scores[:, None] - own_scores[:, :, None]) * is_pair
    return ops.sum(penalties, axis=(1, 2)) / ops.maximum(ops.sum(is_pair, axis=(1, 2)), 1)
