"""The loss of one batch, for any choice of loss and similarity."""

from keras import ops

from implicitce.models import losses
from implicitce.models.batches import DRAWS, Affinities
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, inner_products

_ON_THE_SAMPLE = {
    "scu": losses.sample_correlation,
    "correlation": losses.sample_correlation,
    "mse": losses.mse,
    "normalised_mse": losses.normalised_mse,
    "normalised_rmse": losses.normalised_rmse,
}


def batch_loss(
    settings: ModelSettings,
    outputs: Tensor,
    target_rows: Tensor,
    affinities: Affinities,
    precision: str = "float32",
) -> Tensor:
    """The mean loss, given the network's outputs and the batch's pooled target bags."""
    similarity, users = Similarity(settings), outputs.shape[0]
    embedding = similarity.embedding(outputs)
    sample, own = ops.split(target_rows, [affinities.sample.shape[1]])
    scores = _scores(similarity, embedding, similarity.item_vectors(sample), precision)
    if settings.loss in _ON_THE_SAMPLE:
        scores = scores + outputs[:, -1:] if settings.user_bias else scores
        return ops.mean(_ON_THE_SAMPLE[settings.loss](scores, affinities.sample))

    # A user's bias cancels out of the other two.
    if own.shape[0] == users:
        own_score = ops.sum(similarity.queries(embedding) * own, axis=1)
    else:
        vectors = ops.reshape(similarity.item_vectors(own), (users, DRAWS, -1))
        own_scores = similarity.of_each(embedding, vectors)
        if settings.loss == "bpr":
            return ops.mean(losses.bpr(scores, affinities.sample, own_scores, affinities.own))
        own_score = affinities.total * ops.mean(own_scores, axis=1)
    mean, variance = ops.moments(scores, axes=[1])
    return ops.mean(losses.catalogue_correlation(own_score, affinities.total, mean, variance))


def _scores(similarity: Similarity, embedding: Tensor, vectors: Tensor, precision: str) -> Tensor:
    # A distance is a small difference of large products, which bfloat16 would lose.
    if precision == "float32" or not similarity.is_linear:
        return similarity.of_all(embedding, vectors)
    queries, vectors = (
        ops.cast(each, precision) for each in (similarity.queries(embedding), vectors)
    )
    return ops.cast(inner_products(queries, vectors), "float32")
