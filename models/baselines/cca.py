"""Sahebi, Brusilovsky and Bobrokov's cross-domain canonical correlation analysis."""

from functools import cache

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost
from implicitce.models.baselines.domains import (
    domains_cost,
    factorise_domains,
    rank_options,
    top_ranks,
)
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.linalg import unit_rows

_COMPONENTS = (256, 16, 64, 128)
_SHRINKAGES = (0.1, 0.01, 0.3, 1.0, 3.0)


class CdCca(Baseline):
    """Reduce each domain, go from one to the other through their canonical variates, expand."""

    name = "CD-CCA"
    shares = 4

    def _options(self, dataset: Dataset) -> Space:
        components = [min(count, *top_ranks(dataset)) for count in _COMPONENTS]
        own = {"components": components, "shrinkage": _SHRINKAGES, "unit_factors": (True, False)}
        return Space(fitting={}, scoring={**rank_options(dataset), **own})

    def _cost(self, dataset: Dataset) -> Cost:
        domains, width = domains_cost(dataset), sum(top_ranks(dataset))
        moments = DENSE_PRODUCT * width**2 * (dataset.in_both.sum() + 10 * width)
        return Cost(domains.fit + 3 * moments, domains.user)  # about three trials share a fit

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        # The leading vectors of the largest factorisation serve every smaller rank.
        auxiliary, target = factorise_domains(data, *top_ranks(data.dataset), self.settings.seed)

        def inputs(factors: Array, rank: int, unit: bool) -> Array:
            return unit_rows(factors[:, :rank]) if unit else factors[:, :rank]

        @cache
        def mapping(
            rank: int, unit: bool, target_rank: int, components: int, shrinkage: float
        ) -> tuple[Array, Array]:
            left, right = inputs(auxiliary.users, rank, unit), target.users[:, :target_rank]
            return canonical_map(left, right, components, shrinkage)

        def predict(histories: Sparse, choices: Choices) -> Array:
            shape = choices["auxiliary_rank"], choices["unit_factors"]
            rank = choices["target_rank"]
            slopes, intercepts = mapping(*shape, rank, choices["components"], choices["shrinkage"])
            users = inputs(auxiliary.embed(histories), *shape) @ slopes + intercepts
            return np.asarray(users @ target.items[:, :rank].T)

        return predict


def canonical_map(
    left: Array, right: Array, components: int, shrinkage: float
) -> tuple[Array, Array]:
    """Slopes and intercepts that predict `right` from `left` by their leading canonical pairs.

    Each side's covariance has `shrinkage` times its mean variance added to the diagonal.
    """
    left_mean, right_mean = left.mean(axis=0), right.mean(axis=0)
    left, right = left - left_mean, right - right_mean
    whiten_left, whiten_right = _whitener(left, shrinkage), _whitener(right, shrinkage)
    into, correlations, out_of = np.linalg.svd(
        whiten_left.T @ (left.T @ right) @ whiten_right, full_matrices=False
    )
    kept = (into * correlations)[:, :components] @ out_of[:components]
    slopes = (whiten_left @ kept @ np.linalg.inv(whiten_right)).astype(np.float32)
    return slopes, right_mean - left_mean @ slopes


def _whitener(centred: Array, shrinkage: float) -> Array:
    scatter = (centred.T @ centred).astype(np.float64)
    damping = shrinkage * scatter.diagonal().mean() + 1e-9  # identical users have no variance
    return np.linalg.inv(np.linalg.cholesky(scatter + damping * np.eye(len(scatter)))).T
