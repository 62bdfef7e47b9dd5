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


def test_named_rows_give_the_same_vectors_in_any_order():
    """The spectrum of noise is flat, so here the random start decides."""
    matrix = sparse.random(300, 900, 0.02, "csr", np.float32, random_state=0)
    users, items = (np.arange(size).astype(str).astype(object) for size in matrix.shape)
    order = np.random.default_rng(0).permutation(300)
    first = truncated_svd(matrix, 20, 0, (users, items))[1]

    def overlap(seed):
        other = truncated_svd(matrix[order], 20, seed, (users[order], items))[1]
        return np.square(first.T @ other).sum() / 20

    assert overlap(0) > 0.999 > 0.9 > overlap(1)
