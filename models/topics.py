"""From an embedding to a calibrated probability for each topic."""

from collections.abc import Mapping

import keras
import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.errors import InputError
from implicitce.interactions.labels import Labels
from implicitce.models.folds import stratified_folds
from implicitce.models.logistic import PENALTIES, Linear, Regression, held_out_path, log_loss
from implicitce.models.tensors import Tensor

MIN_POSITIVES = 20
_FOLDS = 10
_PLATT_PENALTY = 1e-3  # only keeps the fit defined where every user has the same logit


class TopicClassifier:
    """A logistic regression per topic, with Platt's scaling folded into its weights.

    `arrays` holds `topic_kernel` [dimensions, topics] and `topic_bias` [topics]. With `topics`
    they are all there is to save: `TopicClassifier(topics, arrays)` restores it.
    """

    def __init__(self, topics: Ids, arrays: Mapping[str, Array]) -> None:
        self.topics = topics
        self.arrays = {name: np.asarray(array, np.float32) for name, array in arrays.items()}
        self._kernel, self._bias = (
            keras.Variable(self.arrays[name], trainable=False, name=name)
            for name in ("topic_kernel", "topic_bias")
        )

    @classmethod
    def fit(
        cls, embeddings: Array, labels: Labels, min_positives: int = MIN_POSITIVES, seed: int = 0
    ) -> "TopicClassifier":
        """Learn from a row of `embeddings` for each of `labels.users`. Rare topics are skipped.

        Give only users whose target rows the model never trained on: the others' embeddings
        know the answer, and the probabilities would be too sure for a new user.
        """
        if len(embeddings) != len(labels):
            raise InputError(f"{len(embeddings):,} embeddings for {len(labels):,} labelled users")
        labels = labels.learnable(min_positives)
        if not len(labels.topics):
            raise InputError(f"no topic has {min_positives} users with it and as many without")
        truth = labels.matrix.toarray()
        penalties, logits = _cross_validate(embeddings, truth, seed)
        raw, scaling = Regression(embeddings, truth).fit(penalties), _platt(logits, truth)
        kernel, bias = raw.kernel * scaling.kernel, raw.bias * scaling.kernel + scaling.bias
        return cls(labels.topics, {"topic_kernel": kernel, "topic_bias": bias})

    @property
    def weights(self) -> list[keras.Variable]:
        return [self._kernel, self._bias]

    def probabilities(self, embedding: Tensor) -> Tensor:
        """[B, dimensions] to [B, topics]. A user may have several topics, or none."""
        return ops.sigmoid(ops.matmul(ops.cast(embedding, "float32"), self._kernel) + self._bias)


def _cross_validate(embeddings: Array, truth: Array, seed: int) -> tuple[Array, Array]:
    """Each topic's best penalty, and under it every user's logit from a fit without them."""
    folds = stratified_folds(truth, _FOLDS, seed)
    paths = np.empty((len(PENALTIES), *truth.shape), np.float32)
    for fold in np.unique(folds):
        paths[:, folds == fold] = held_out_path(embeddings, truth, folds == fold)
    best = np.argmin([log_loss(logits, truth) for logits in paths], axis=0)
    return np.array(PENALTIES)[best], paths[best, :, np.arange(len(best))].T


def _platt(logits: Array, truth: Array) -> Linear:
    """A slope and an offset for each topic. Platt's softened labels rule out certainty."""
    positives = truth.sum(axis=0)
    soft = np.where(truth, (positives + 1) / (positives + 2), 1 / (len(truth) - positives + 2))
    fits = [
        Regression(logits[:, [topic]], soft[:, [topic]]).fit(_PLATT_PENALTY)
        for topic in range(truth.shape[1])
    ]
    slopes = np.array([fit.kernel.item() for fit in fits])
    offsets = np.array([fit.bias.item() for fit in fits])
    # A falling line is noise: the embedding says nothing, and everyone gets the topic's share.
    base_rates = np.log(positives / (len(truth) - positives))
    return Linear(np.maximum(slopes, 0), np.where(slopes > 0, offsets, base_rates))
