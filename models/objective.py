"""The loss of one batch, for any choice of loss and similarity."""

from keras import ops

from implicitce.models import losses
from implicitce.models.batches import DRAWS, Affinities
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor

_ON_THE_SAMPLE = {
    "scu": losses.sample_correlation,
    "correlation": losses.sample_correlation,
    "mse": losses.mse,
    "normalised_mse": losses.normalised_mse,
    "normalised_rmse": losses.normalised_rmse,
}


def batch_loss(
    settings: ModelSettings, outputs: Tensor, target_rows: Tensor, affinities: Affinities
) -> Tensor:
    """The mean loss, given the network's outputs and the batch's pooled target bags."""
    similarity, users = Similarity(settings), outputs.shape[0]
    embedding = similarity.embedding(outputs)
    sample, own = ops.split(target_rows, [affinities.sample.shape[1]])
    scores = similarity.of_all(embedding, similarity.item_vectors(sample))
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
