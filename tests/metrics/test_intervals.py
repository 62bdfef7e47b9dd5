import numpy as np
import pytest
from scipy import stats

from implicitce.metrics.intervals import Interval, mean_interval, paired_interval


@pytest.mark.parametrize("users", [2, 5, 1000])
def test_intervals_agree_with_scipy(users):
    ours, theirs = np.random.default_rng(users).random((2, users))
    alone, paired = mean_interval(ours), paired_interval(ours, theirs)
    assert alone.mean == pytest.approx(ours.mean())
    assert (alone.low, alone.high) == pytest.approx(
        stats.ttest_1samp(ours, 0).confidence_interval()
    )
    assert (paired.low, paired.high) == pytest.approx(
        stats.ttest_rel(ours, theirs).confidence_interval()
    )


def test_one_user_gives_no_interval_and_equal_users_a_point():
    assert mean_interval(np.array([0.5])) == Interval(mean=0.5, low=None, high=None)
    assert mean_interval(np.full(3, 0.5)) == Interval(mean=0.5, low=0.5, high=0.5)


def test_missing_users_are_refused():
    with pytest.raises(ValueError, match="at least one"):
        mean_interval(np.array([]))
    with pytest.raises(ValueError, match="same users"):
        paired_interval(np.ones(3), np.ones(1))
