"""What is random within a step, which a comparison with the host cannot see."""

import keras
import numpy as np
import pytest
from scipy import sparse

from implicitce.models.device.bags import Csr, rows_of
from implicitce.models.device.batch import Data, targets, thinned
from implicitce.models.device.epochs import _draw_bounds
from implicitce.models.settings import ModelSettings

USERS, CAPACITY = 500, 1100
ROW = np.arange(1, 11, dtype=np.float32)  # more than one chunk
MATRIX = sparse.csr_matrix(np.tile(ROW, (USERS, 1)))
CSR = Csr(MATRIX.indptr, MATRIX.indices, MATRIX.data)
EVERYONE = np.arange(USERS, dtype=np.int32)


def test_dropout_hides_its_share_and_keeps_each_length():
    bags = thinned(rows_of(CSR, EVERYONE, CAPACITY)[0], USERS, 0.3, keras.random.SeedGenerator(0))
    rows = np.asarray(bags.pool(np.eye(10, dtype=np.float32), USERS))
    assert (rows == 0).mean() == pytest.approx(0.3, abs=0.02)
    np.testing.assert_allclose(np.linalg.norm(rows, axis=1), np.linalg.norm(ROW), rtol=1e-5)


@pytest.mark.parametrize("evenly", [False, True])
def test_own_items_are_drawn_by_their_chances(evenly):
    bounds = _draw_bounds(MATRIX, evenly).astype(np.float32)
    data = Data(*CSR, *CSR, bounds, *[None] * 5)
    settings, seed = ModelSettings(similarity="euclidean"), keras.random.SeedGenerator(0)
    own, _, affinities = targets(settings, data, EVERYONE, np.arange(2), CAPACITY, seed)
    items = np.ravel(own.items)
    chances = np.full(10, 0.1) if evenly else ROW / ROW.sum()
    np.testing.assert_allclose(np.bincount(items) / len(items), chances, atol=0.02)
    np.testing.assert_array_equal(np.ravel(affinities.own), ROW[items])
