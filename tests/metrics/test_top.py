import numpy as np
import pytest

from implicitce.metrics.top import top_items


@pytest.mark.parametrize("k", [1, 10, 50])
def test_it_is_the_head_of_a_stable_sort(k):
    scores = np.random.default_rng(0).integers(-9, 9, (20, 30)).astype(np.float32)
    rows = np.array([0, 7, 19])
    expected = np.argsort(-scores[rows], kind="stable")[:, :k]
    np.testing.assert_array_equal(top_items(scores, rows, k), expected)
