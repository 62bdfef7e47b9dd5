"""A denoising autoencoder of histories, with the multinomial likelihood of Liang and others."""

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.matrix import placement
from implicitce.models.baselines.weighting import typical_length
from implicitce.models.linalg import product, with_values
from implicitce.models.tables import Table

_BATCH = 128
_EXAMPLES = 200_000  # that a fit sees, within these numbers of epochs:
_EPOCHS = (4, 30)


class Autoencoder:
    """A tanh layer is the embedding, and a softmax over the items rebuilds the history from it.

    The softmax covers the items of one batch, corrected for each one's chance of being among
    them, so a step's work does not grow with the catalogue.
    """

    def __init__(self, items: int, dimensions: int, learning_rate: float, seed: int) -> None:
        self._rng = np.random.default_rng(seed)
        self._scale = np.float32(1)

        def table(rows: int, columns: int) -> Table:
            values = self._rng.standard_normal((rows, columns), np.float32) * 0.1 / columns**0.5
            return Table(values, np.full(rows, learning_rate), "adagrad")

        # The encoder's last row and the decoder's last column are the biases.
        self._encoder, self._decoder = table(items + 1, dimensions), table(items, dimensions + 1)
        self.losses: list[float] = []  # of each epoch

    def fit(self, histories: Sparse, dropout: float) -> "Autoencoder":
        histories = histories[histories.getnnz(axis=1) > 0]
        self._scale, users = np.float32(1 / typical_length(histories)), histories.shape[0]
        shares = np.maximum(histories.getnnz(axis=0), 1) / users
        log_chances = np.log1p(-((1 - shares) ** _BATCH)).astype(np.float32)
        for _ in range(int(np.clip(_EXAMPLES // users, *_EPOCHS))):
            batches = np.array_split(self._rng.permutation(users), -(-users // _BATCH))
            losses = [self._step(histories[rows], dropout, log_chances) for rows in batches]
            self.losses.append(sum(losses) / users)
        return self

    def encode(self, histories: Sparse) -> Array:
        return np.asarray(np.tanh(self._encoder.pool(self._inputs(histories))))

    def _inputs(self, histories: Sparse) -> Sparse:
        ones = sparse.csr_matrix(np.ones((histories.shape[0], 1), np.float32))
        return sparse.hstack([histories * self._scale, ones], format="csr")

    def _step(self, histories: Sparse, dropout: float, log_chances: Array) -> float:
        """Learn to rebuild whole histories from a random part of each; give the summed loss."""
        kept = self._rng.random(histories.nnz) >= dropout
        inputs = self._inputs(with_values(histories, histories.data * kept / (1 - dropout)))
        codes = np.tanh(self._encoder.pool(inputs))
        hidden = np.hstack([codes, np.ones((len(codes), 1), np.float32)])

        items, columns = np.unique(histories.indices, return_inverse=True)
        candidates = placement(items, histories.shape[1])
        rows = product(candidates, self._decoder.rows)
        logits = hidden @ rows.T - log_chances[items]
        logits -= logits.max(axis=1, keepdims=True)
        errors = np.exp(logits)
        totals = errors.sum(axis=1, keepdims=True)

        users = np.repeat(np.arange(len(codes)), np.diff(histories.indptr))
        wanted = histories.data / np.bincount(users, histories.data)[users]
        errors /= totals
        errors[users, columns] -= wanted
        self._encoder.update(inputs, (errors @ rows)[:, :-1] * (1 - np.square(codes)))
        self._decoder.update(candidates, errors.T @ hidden)
        return float(np.log(totals).sum() - wanted @ logits[users, columns])
