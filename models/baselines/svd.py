"""One factorisation of both domains side by side."""

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, SPARSE_BY_DENSE, Cost, interactions
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.linalg import product, truncated_svd

_RANKS = (256, 128, 64, 32, 16, 8, 4)
_RIDGES = (0.01, 0.001, 0.1, 1.0, None)
_MAX_FACTORS = 2**27  # 512 MB
_SWEEPS = 10  # over the matrix and the factors, in one factorisation


class SvdFoldIn(Baseline):
    """Truncated SVD of users x (auxiliary and target items).

    A new user is folded in from the auxiliary half: by projection when `ridge` is None, and
    otherwise by least squares, which treats the target half as unknown and not as empty.
    """

    name = "SVD fold-in"

    def _options(self, dataset: Dataset) -> Space:
        ranks = [min(rank, _top_rank(dataset)) for rank in _RANKS]
        # The empty half of a one-domain user can teach as much harm as the other half does good.
        users = ("all",) if dataset.in_both.all() else ("in_both", "all")
        return Space(fitting={"users": users}, scoring={"rank": ranks, "ridge": _RIDGES})

    def _cost(self, dataset: Dataset) -> Cost:
        rank = _top_rank(dataset)
        sweep = SPARSE_BY_DENSE * interactions(dataset) + DENSE_PRODUCT * _side(dataset) * rank
        return Cost(_SWEEPS * sweep * rank, DENSE_PRODUCT * rank * len(dataset.target_items))

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        joint = sparse.hstack([data.auxiliary, data.target], format="csr")
        if choices["users"] == "in_both":
            joint = joint[data.dataset.in_both]
        # The leading vectors of the largest factorisation serve every smaller rank.
        _, vectors = truncated_svd(joint, _top_rank(data.dataset), self.settings.seed)
        inputs, outputs = np.split(vectors, [data.auxiliary.shape[1]])
        gram = (inputs.T @ inputs).astype(np.float64)

        def predict(histories: Sparse, choices: Choices) -> Array:
            rank = min(choices["rank"], len(gram))
            users = product(histories, inputs)[:, :rank]
            if ridge := choices["ridge"]:
                damped = gram[:rank, :rank] + ridge * np.eye(rank)
                users = np.linalg.solve(damped, users.T).T.astype(np.float32)
            return np.asarray(users @ outputs[:, :rank].T)

        return predict


def _columns(dataset: Dataset) -> int:
    return len(dataset.auxiliary_items) + len(dataset.target_items)


def _side(dataset: Dataset) -> int:
    return max(len(dataset.users), _columns(dataset))


def _top_rank(dataset: Dataset) -> int:
    affordable = [rank for rank in _RANKS if rank * _side(dataset) <= _MAX_FACTORS]
    return min(max(affordable, default=min(_RANKS)), len(dataset.users), _columns(dataset))
