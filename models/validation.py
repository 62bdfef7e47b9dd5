"""How well embeddings fit the validation users, without a pass over a large catalogue."""

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models import losses
from implicitce.models.batches import standardised
from implicitce.models.linalg import pair_products, row_sums
from implicitce.models.trainer import Trainer

_SAMPLE_ITEMS = 16_384  # for the mean and variance of a user's scores; a smaller catalogue is whole
_BLOCK_USERS = 1024


class ValidationScores:
    """The embeddings' scores for the validation users, as the trainer stands now."""

    def __init__(self, trainer: Trainer) -> None:
        dataset, self._similarity = trainer.dataset, trainer.similarity
        self._rows = trainer.target.rows
        self._embedding = trainer.embed(
            dataset.auxiliary_items.encode(dataset.validation.auxiliary)
        )
        self.affinities = standardised(dataset.target_items.encode(dataset.validation.target))
        own = self.affinities.tocoo()
        self.own_score = row_sums(self.affinities, own.data * self.at(own.row, own.col))
        self.own_total = row_sums(self.affinities, own.data)
        self.mean, self.variance = self._moments()

    def at(self, users: Array, items: Array) -> Array:
        """The score of each (user, item) pair."""
        distinct, places = np.unique(items, return_inverse=True)
        vectors = np.asarray(self._similarity.item_vectors(self._rows[distinct]))
        queries = np.asarray(self._similarity.queries(self._embedding))
        inner = pair_products(queries, vectors, users, places)
        lengths = np.linalg.norm(self._embedding, axis=1, keepdims=True)  # all that it needs
        return np.asarray(self._similarity.from_inner(inner[:, None], lengths[users]))[:, 0]

    def of_all(self, users: Array) -> Array:
        """These users x the whole catalogue."""
        vectors = self._similarity.item_vectors(self._rows)
        scores = self._similarity.of_all(self._embedding[users], vectors)
        return np.asarray(np.require(scores, requirements="W"))

    def correlation(self) -> float:
        parts = (self.own_score, self.own_total, self.mean, self.variance)
        loss = losses.catalogue_correlation(*(part.astype(np.float32) for part in parts))
        return 1 - float(ops.mean(loss))

    def _moments(self) -> Array:
        sample = np.random.default_rng(0).permutation(len(self._rows))[:_SAMPLE_ITEMS]
        vectors = np.asarray(self._similarity.item_vectors(self._rows[sample]))
        if self._similarity.is_linear:
            queries, mean = np.asarray(self._similarity.queries(self._embedding)), vectors.mean(0)
            deviations = vectors - mean
            covariance = deviations.T @ deviations / len(vectors)
            variance = np.einsum("ud,ud->u", queries @ covariance, queries)
            return np.stack([queries @ mean, np.maximum(variance, 0)])
        blocks = np.split(self._embedding, range(_BLOCK_USERS, len(self._embedding), _BLOCK_USERS))
        moments = [ops.moments(self._similarity.of_all(users, vectors), [1]) for users in blocks]
        return np.concatenate([np.array(pair) for pair in moments], axis=1)
