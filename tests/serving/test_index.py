from contextlib import closing

import numpy as np
import pytest

from implicitce.models.filters import NO_FILTERS
from implicitce.serving.index import FULL_SCAN, Effort, ScannIndex
from implicitce.serving.recall import recall

ANY = NO_FILTERS.admits
RNG = np.random.default_rng(0)
SPREAD = RNG.normal(size=(2000, 9)).astype(np.float32)
CATALOGUES = {
    "unit length": SPREAD / np.linalg.norm(SPREAD, axis=1, keepdims=True),
    "uneven, some zero": SPREAD * RNG.integers(3, size=(2000, 1)).astype(np.float32),
    "twenty distinct": SPREAD[RNG.integers(20, size=2000)],
}
QUERIES = np.vstack([RNG.normal(size=(3, 9)), np.zeros(9)]).astype(np.float32)


@pytest.mark.parametrize("name", CATALOGUES)
def test_a_row_gets_what_it_wants_whatever_else_is_in_the_batch(name):
    wanted, effort = np.array([1, 150, 2000, 10], np.int32), Effort(leaves=1, candidates=32)
    with closing(ScannIndex(CATALOGUES[name], partitioned=True)) as index:
        for row, found in enumerate(index.search(QUERIES, wanted, ANY, effort).numpy()):
            found = found[found >= 0]
            assert len(set(found)) == len(found) >= wanted[row]
            alone = index.search(QUERIES[[row]], wanted[[row]], ANY, effort).numpy()
            assert list(found) == list(alone[0])


@pytest.mark.parametrize("size", [1, 10, 316])
def test_an_index_without_partitions_is_exact(size):
    k = min(size, 40)
    with closing(ScannIndex(SPREAD[:size], partitioned=False)) as index:
        found = index.search(QUERIES[:3], k, ANY, FULL_SCAN).numpy()
    np.testing.assert_array_equal(found[:, :k], np.argsort(-QUERIES[:3] @ SPREAD[:size].T)[:, :k])


def test_recall_accepts_any_item_that_ties():
    best = np.array([[0.9, 0.5, 0.5]] * 3)
    found = np.array([[0.9, 0.5, 0.5 - 1e-7], [0.9, 0.5, 0.499], [0.4, 0.3, -1e30]])
    np.testing.assert_allclose(recall(found, best), [1, 2 / 3, 0])
