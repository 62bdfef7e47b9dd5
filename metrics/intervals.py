"""Means over users, with 95% intervals from Student's t."""

import numpy as np
from pydantic import BaseModel
from scipy import special

from implicitce.interactions.arrays import Array


class Interval(BaseModel):
    """`low` and `high` are None for a single user, who says nothing about the spread."""

    mean: float
    low: float | None
    high: float | None

    @classmethod
    def around(cls, mean: float, standard_error: float, count: int) -> "Interval":
        """For a mean of `count` independent values: at least two."""
        margin = t_quantile(count) * float(standard_error)
        return cls(mean=mean, low=mean - margin, high=mean + margin)

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero, else 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def mean_interval(values: Array) -> Interval:
    if not len(values):
        raise ValueError("a mean needs at least one value")
    mean = float(np.mean(values))
    if len(values) == 1:
        return Interval(mean=mean, low=None, high=None)
    return Interval.around(mean, np.std(values, ddof=1) / np.sqrt(len(values)), len(values))


def paired_interval(ours: Array, theirs: Array) -> Interval:
    """The mean of `ours - theirs` on the same users, whose own ups and downs cancel out."""
    if ours.shape != theirs.shape:
        raise ValueError(f"paired values need the same users, not {len(ours)} and {len(theirs)}")
    return mean_interval(ours - theirs)


def t_quantile(count: int, intervals: int = 1) -> float:
    """Standard errors in a margin that holds for this many intervals at once (Bonferroni)."""
    return float(special.stdtrit(count - 1, 1 - 0.025 / intervals))
