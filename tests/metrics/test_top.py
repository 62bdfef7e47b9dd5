import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from implicitce.metrics.top import top_items

VALUES = st.sampled_from([-1.0, -0.0, 0.0, 1.0]) | st.floats(-(2.0**100), 2.0**100, width=32)
SCORES = arrays(np.float32, array_shapes(min_dims=2, max_dims=2, max_side=30), elements=VALUES)


@given(SCORES, st.integers(1, 40), st.data())
def test_it_is_the_head_of_a_stable_sort(scores, k, data):
    rows = np.array(data.draw(st.lists(st.integers(0, len(scores) - 1))), np.int64)
    expected = np.argsort(-scores[rows], kind="stable")[:, :k]
    np.testing.assert_array_equal(top_items(scores, rows, k), expected)
