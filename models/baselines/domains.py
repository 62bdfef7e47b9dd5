"""Each domain factorised on its own, for the baselines that then learn a map between them."""

from dataclasses import dataclass

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost, svd_work
from implicitce.models.baselines.ranks import usable_ranks
from implicitce.models.baselines.weighting import typical_length
from implicitce.models.linalg import product, truncated_svd

_AUXILIARY_RANKS = (512, 16, 64, 128, 256)
_TARGET_RANKS = (256, 16, 32, 64, 128)


@dataclass(frozen=True)
class Factors:
    """One domain's item factors, and those of the users who are in both domains."""

    items: Array
    users: Array
    scale: np.float32

    @classmethod
    def of(cls, matrix: Sparse, in_both: Array, rank: int, seed: int) -> "Factors":
        """The least-squares factorisation of every row, one-domain users' included."""
        scale = np.float32(1 / typical_length(matrix))
        _, items = truncated_svd(matrix * scale, rank, seed)
        return cls(items, product(matrix[in_both], items) * scale, scale)

    def embed(self, rows: Sparse) -> Array:
        return np.asarray(product(rows, self.items) * self.scale)


def factorise_domains(
    data: Weighted, auxiliary_rank: int, target_rank: int, seed: int
) -> tuple[Factors, Factors]:
    in_both = data.dataset.in_both
    return (
        Factors.of(data.auxiliary, in_both, auxiliary_rank, seed),
        Factors.of(data.target, in_both, target_rank, seed),
    )


def rank_options(dataset: Dataset) -> dict[str, list[int]]:
    """The largest comes first."""
    users = len(dataset.users)
    return {
        "auxiliary_rank": usable_ranks(_AUXILIARY_RANKS, users, len(dataset.auxiliary_items)),
        "target_rank": usable_ranks(_TARGET_RANKS, users, len(dataset.target_items)),
    }


def top_ranks(dataset: Dataset) -> tuple[int, int]:
    auxiliary, target = map(max, rank_options(dataset).values())
    return auxiliary, target


def domains_cost(dataset: Dataset) -> Cost:
    ranks, matrices = top_ranks(dataset), (dataset.auxiliary, dataset.target)
    fit = sum(
        svd_work(matrix.nnz, matrix.shape[0], matrix.shape[1], rank)
        for matrix, rank in zip(matrices, ranks, strict=True)
    )
    return Cost(fit, DENSE_PRODUCT * ranks[1] * len(dataset.target_items))
