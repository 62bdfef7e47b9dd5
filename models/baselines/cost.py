"""What a baseline will cost, and so how much tuning it gets.

Costs come from the data's shape and never from a clock, so a run gives the same result on
any machine. The unit of work is one number read or written in order.
"""

import math
from dataclasses import dataclass

from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.settings import SearchSettings

# Work per multiply-add.
DENSE_PRODUCT = 1 / 32
SPARSE_BY_DENSE = 1 / 4
SPARSE_BY_SPARSE = 8

_PER_INTERACTION = 40  # masking, weighting and transposing the input
_PER_SCORE = 4  # writing a score, breaking its ties and ranking it
_ALLOWANCE = 1e7  # times the root of the interactions: larger data gets more, but not in step
_TRIAL_SCORES = 2**28
_MIN_USERS = 200
_MIN_TRIALS = 6


@dataclass(frozen=True)
class Cost:
    fit: float = 0
    user: float = 0  # of scoring one

    def with_overheads(self, dataset: Dataset) -> "Cost":
        """Add the work that all baselines share."""
        return Cost(
            self.fit + _PER_INTERACTION * interactions(dataset),
            self.user + _PER_SCORE * len(dataset.target_items),
        )


@dataclass(frozen=True)
class Plan:
    users: int
    trials: int
    fits: int


def interactions(dataset: Dataset) -> int:
    return int(dataset.auxiliary.nnz + dataset.target.nnz)


def svd_work(entries: int, rows: int, columns: int, rank: int) -> float:
    """Seven sparse products, three QR steps on the short side and two products on the long."""
    dense = DENSE_PRODUCT * rank * (24 * min(rows, columns) + 2 * max(rows, columns))
    return rank * (7 * SPARSE_BY_DENSE * entries + dense + 4 * max(rows, columns))


def allowance(dataset: Dataset, settings: SearchSettings) -> float:
    return settings.effort * _ALLOWANCE * math.sqrt(interactions(dataset))


def plan_search(cost: Cost, dataset: Dataset, settings: SearchSettings, shares: int = 1) -> Plan:
    """Fits may use `shares` allowances, and scoring the root of that number."""
    share = allowance(dataset, settings)
    users = max(_MIN_USERS, int(settings.effort * _TRIAL_SCORES / len(dataset.target_items)))
    users = min(users, settings.max_users, len(dataset.validation))
    trials = max(_MIN_TRIALS, int(math.sqrt(shares) * share / (max(users, 1) * cost.user)))
    return Plan(users, min(trials, settings.max_trials), max(1, int(shares * share / cost.fit)))
