import numpy as np
import pytest
from scipy import optimize, stats

from implicitce.evaluation.paper import figure3


def test_loss_and_gradient_agree_with_scipy():
    rng = np.random.default_rng(0)
    users, items, affinities = rng.random((3, 4)), rng.random((20, 4)), rng.random((3, 20))

    def loss_of(flat):
        scores = flat.reshape(users.shape) @ items.T
        pairs = zip(scores, affinities, strict=True)
        return 1 - np.mean([stats.pearsonr(*pair)[0] for pair in pairs])

    loss, gradient = figure3.loss_and_gradient(*map(np.float32, (users, items, affinities)))
    assert loss == pytest.approx(loss_of(users), abs=1e-5)
    assert gradient.ravel() == pytest.approx(
        optimize.approx_fprime(users.ravel(), loss_of), abs=1e-4
    )


def test_dense_errors_follow_the_square_root_law_and_sparse_ones_are_larger():
    design = figure3.Design(items=8000, users=8, visits=8, sample_sizes=(16, 64, 512), draws=30)
    curves = figure3.run(design=design).results["curves"]
    for dense, sparse in zip(curves[:2], curves[2:], strict=True):
        assert dense.slope == pytest.approx(-0.5, abs=0.1)
        assert dense.power_law_r2 > dense.exponential_r2
        assert sparse.errors[-1] > 2 * dense.errors[-1]
