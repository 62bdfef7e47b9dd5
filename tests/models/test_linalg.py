import numpy as np
import pytest
from scipy import sparse

from implicitce.models.linalg import product, truncated_svd


def test_product_is_scipys():
    matrix = sparse.random(30, 50, 0.1, random_state=0)
    dense = np.random.default_rng(0).normal(size=(50, 9))
    np.testing.assert_allclose(product(matrix, dense), matrix @ dense, atol=1e-5)


@pytest.mark.parametrize("shape", [(90, 60), (60, 90)])
def test_svd_is_numpys_and_stops_at_the_matrixs_rank(shape):
    rng = np.random.default_rng(0)
    dense = rng.normal(size=(shape[0], 6)) @ rng.normal(size=(6, shape[1]))
    values, vectors = truncated_svd(sparse.csr_matrix(dense), 10, seed=0)
    _, expected, rows = np.linalg.svd(dense)
    np.testing.assert_allclose(values, expected[:6], rtol=1e-4)
    np.testing.assert_allclose(np.abs(rows[:6] @ vectors), np.eye(6), atol=1e-3)
