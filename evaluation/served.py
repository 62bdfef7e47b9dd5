"""Compare a new model with the one being served, which other users and items may have shaped."""

from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field

from implicitce.evaluation.outcome import score_users
from implicitce.evaluation.slices import Slice, slice_by_history
from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.split import Cohort, Thresholds, user_hashes
from implicitce.metrics.intervals import Interval, paired_interval
from implicitce.metrics.names import TITLES, Metric
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import Ranks
from implicitce.models.recommender import Recommender


class PairedResults(BaseModel):
    """Both models' results, user by user."""

    ours: dict[Metric, list[float]]
    served: dict[Metric, list[float]]
    lengths: list[int]  # of the histories

    @classmethod
    def of(
        cls, ours: dict[Metric, Array], served: dict[Metric, Array], lengths: Array
    ) -> "PairedResults":
        new, old = ({name: side[name].tolist() for name in side} for side in (ours, served))
        return cls(ours=new, served=old, lengths=lengths.tolist())

    def on(self, metric: Metric) -> tuple[Array, Array]:
        return np.array(self.ours[metric]), np.array(self.served[metric])


class ServedComparison(BaseModel):
    """Either figures, or the `obstacle` that stood in their way."""

    version: int
    obstacle: str | None = None
    users: int = 0
    served: dict[Metric, float] = {}
    gain: dict[Metric, Interval] = {}  # paired: the new model less the served one
    metric: Metric = "ndcg@10"  # of the slices
    slices: list[Slice] = []
    paired: PairedResults | None = Field(default=None, exclude=True, repr=False)

    @classmethod
    def of(cls, version: int, paired: PairedResults) -> "ServedComparison":
        return cls(
            version=version,
            users=len(paired.lengths),
            served={metric: float(np.mean(values)) for metric, values in paired.served.items()},
            gain={metric: paired_interval(*paired.on(metric)) for metric in paired.served},
            paired=paired,
        )

    def sliced(self, metric: Metric, folder: Path) -> "ServedComparison":
        """With its slices by history length, for which TFMA writes to `folder`."""
        if not self.paired:
            return self
        slices = slice_by_history(*self.paired.on(metric), np.array(self.paired.lengths), folder)
        return self.model_copy(update={"metric": metric, "slices": slices})

    @property
    def rows(self) -> list[Slice]:
        """Everyone, then the slices."""
        theirs, gain = self.served[self.metric], self.gain[self.metric]
        ours = theirs + gain.mean
        everyone = Slice(history="Any", users=self.users, ours=ours, served=theirs, gain=gain)
        return [everyone, *self.slices]

    @property
    def caption(self) -> str:
        return (
            f"{TITLES[self.metric]} on test data that neither model trained on; each gain has its "
            "paired 95% interval."
        )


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
    new = {metric: values[unseen] for metric, values in _on_common_ground(ours, items).items()}
    old = _on_common_ground(score_users(served, test.take(unseen), "the served model").ranks, items)
    return ServedComparison.of(version, PairedResults.of(new, old, test.auxiliary.lengths[unseen]))


def _on_common_ground(ranked: Ranks, items: int) -> dict[Metric, Array]:
    """Ranking metrics count an item that a model lacks as a miss; correlation would overlook it."""
    return measure(ranked) | measure(ranked.widened(items), ["correlation"])
