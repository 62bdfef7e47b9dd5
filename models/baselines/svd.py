"""One factorisation of both domains side by side."""

import numpy as np
from scipy import sparse

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost, interactions, svd_work
from implicitce.models.baselines.ranks import usable_ranks
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.linalg import product, truncated_svd

_RANKS = (256, 128, 64, 32, 16, 8, 4)
_RIDGES = (0.01, 0.001, 0.1, 1.0, None)


class SvdFoldIn(Baseline):
    """Truncated SVD of users x (auxiliary and target items).

    A new user is folded in from the auxiliary half: by projection when `ridge` is None, and
    otherwise by least squares, which treats the target half as unknown and not as empty.
    """

    name = "SVD fold-in"

    def _options(self, dataset: Dataset) -> Space:
        ranks = usable_ranks(_RANKS, *joint_shape(dataset))
        return Space({"users": user_options(dataset)}, {"rank": ranks, "ridge": _RIDGES})

    def _cost(self, dataset: Dataset) -> Cost:
        rank = _top_rank(dataset)
        fit = svd_work(interactions(dataset), *joint_shape(dataset), rank)
        return Cost(fit, DENSE_PRODUCT * rank * len(dataset.target_items))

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


def user_options(dataset: Dataset) -> tuple[str, ...]:
    """The empty half of a one-domain user can teach as much harm as the other half does good."""
    return ("all",) if dataset.in_both.all() else ("in_both", "all")


def joint_shape(dataset: Dataset) -> tuple[int, int]:
    return len(dataset.users), len(dataset.auxiliary_items) + len(dataset.target_items)


def _top_rank(dataset: Dataset) -> int:
    return max(usable_ranks(_RANKS, *joint_shape(dataset)))
