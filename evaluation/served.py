"""Compare a new model with the one being served, which other users and items may have shaped."""

import numpy as np
import pandas as pd
from pydantic import BaseModel

from implicitce.evaluation.outcome import score_users
from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.split import Cohort, Thresholds, user_hashes
from implicitce.metrics.intervals import Interval, paired_interval
from implicitce.metrics.names import Metric
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import Ranks
from implicitce.models.recommender import Recommender


class ServedComparison(BaseModel):
    """Either figures, or the `obstacle` that stood in their way."""

    version: int
    obstacle: str | None = None
    users: int = 0
    served: dict[Metric, float] = {}
    gain: dict[Metric, Interval] = {}  # paired: the new model less the served one


def compare_with_served(
    ours: Ranks,
    catalogue: Ids,
    test: Cohort,
    served: Recommender,
    thresholds: Thresholds,
    version: int,
) -> ServedComparison:
    """`ours` ranks `test` in `catalogue`; `thresholds` split the served model's users."""
    unseen = user_hashes(test.users) < thresholds.test_below
    if unseen.sum() < 2:
        obstacle = "fewer than two test users are sure to be new to it"
        return ServedComparison(version=version, obstacle=obstacle)
    items = len(pd.unique(np.concatenate([catalogue, served.catalogue.ids, test.target.items])))
    new = _on_common_ground(ours, items)
    old = _on_common_ground(score_users(served, test.take(unseen), "the served model").ranks, items)
    return ServedComparison(
        version=version,
        users=int(unseen.sum()),
        served={metric: float(values.mean()) for metric, values in old.items()},
        gain={metric: paired_interval(new[metric][unseen], old[metric]) for metric in old},
    )


def _on_common_ground(ranked: Ranks, items: int) -> dict[Metric, Array]:
    """Ranking metrics count an item that a model lacks as a miss; correlation would overlook it."""
    return measure(ranked) | measure(ranked.widened(items), ["correlation"])
