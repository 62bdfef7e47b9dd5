"""Singh and Gordon's collective matrix factorisation, with squared loss."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, SPARSE_BY_DENSE, Cost, interactions
from implicitce.models.baselines.ranks import usable_ranks
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.baselines.svd import joint_shape
from implicitce.models.baselines.weighting import typical_length
from implicitce.models.linalg import product

_RANKS = (256, 16, 32, 64, 128)
_TARGET_SHARES = (0.25, 0.03, 0.1, 0.5, 0.75, 0.9)
_PENALTIES = (0.3, 0.03, 1.0, 2.0)
_FOLD_PENALTIES = (0.01, 0.001, 0.1, 1.0, 10.0)
_ITERATIONS = 6


class CollectiveMf(Baseline):
    """Each domain has its item factors and its weight; the users' factors are shared.

    A domain that a user is not in counts as unknown, not as empty: in training as in fold-in.
    """

    name = "collective MF"
    shares = 6

    def _options(self, dataset: Dataset) -> Space:
        ranks = usable_ranks(_RANKS, *joint_shape(dataset))
        fitting = {"rank": ranks, "target_share": _TARGET_SHARES, "penalty": _PENALTIES}
        return Space(fitting, scoring={"fold_penalty": _FOLD_PENALTIES})

    def _cost(self, dataset: Dataset) -> Cost:
        rank = self._options(dataset).fitting["rank"][0]
        rows = (DENSE_PRODUCT * rank + 5) * sum(joint_shape(dataset))
        sweep = rank * (2 * SPARSE_BY_DENSE * interactions(dataset) + rows)
        return Cost(_ITERATIONS * sweep, DENSE_PRODUCT * rank * len(dataset.target_items))

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        share = choices["target_share"]
        scale = np.float32(np.sqrt(1 - share) / typical_length(data.auxiliary))
        target = data.target * np.float32(np.sqrt(share) / typical_length(data.target))
        inputs, outputs = factorise(
            [data.auxiliary * scale, target],
            choices["rank"],
            choices["penalty"],
            self.settings.seed,
        )
        gram = inputs.T @ inputs

        def predict(histories: Sparse, choices: Choices) -> Array:
            inverse = _damped_inverse(gram, choices["penalty"] * choices["fold_penalty"])
            return np.asarray(product(histories * scale, inputs) @ inverse @ outputs.T)

        return predict


def factorise(domains: list[Sparse], rank: int, penalty: float, seed: int) -> list[Array]:
    """Each domain's item factors, by alternating least squares over the rows that are filled."""
    present = np.column_stack([np.diff(domain.indptr) > 0 for domain in domains])
    patterns, groups = np.unique(present, axis=0, return_inverse=True)
    transposes = [domain.T.tocsr() for domain in domains]

    def solve_items(users: Array) -> list[Array]:
        members = (users[rows] for rows in present.T)
        return [
            product(transpose, users @ _damped_inverse(own.T @ own, penalty))
            for transpose, own in zip(transposes, members, strict=True)
        ]

    def solve_users(items: list[Array]) -> Array:
        grams = np.stack([factors.T @ factors for factors in items])
        users: Array = np.sum(list(map(product, domains, items)), axis=0)
        for group, pattern in enumerate(patterns):
            users[groups == group] @= _damped_inverse(grams[pattern].sum(axis=0), penalty)
        return users

    start = np.random.default_rng(seed).standard_normal((len(present), rank), np.float32)
    items = solve_items(start / np.float32(np.sqrt(len(present))))
    for _ in range(_ITERATIONS - 1):
        items = solve_items(solve_users(items))
    return items


def _damped_inverse(gram: Array, penalty: float) -> Array:
    return np.linalg.inv(gram + penalty * np.eye(len(gram))).astype(np.float32)
