import numpy as np
import pytest
from keras import ops
from scipy import sparse, special, stats

from implicitce.models import losses
from implicitce.models.backend import differentiate
from implicitce.models.batches import standardised


def with_gradient(loss, scores):
    value, _, gradient = differentiate(
        lambda scores: (ops.mean(loss(scores)), None), ops.convert_to_tensor(scores)
    )
    return float(value), np.asarray(gradient)


def over_catalogue(affinities):
    scaled = standardised(sparse.csr_matrix(affinities)).toarray()
    return lambda scores: losses.catalogue_correlation(
        ops.sum(scores * scaled, axis=1), scaled.sum(1), *ops.moments(scores, axes=[1])
    )


def over_sample(affinities):
    return lambda scores: losses.sample_correlation(scores, affinities)


@pytest.fixture
def block():
    rng = np.random.default_rng(0)
    return rng.normal(size=(7, 40)).astype("f"), rng.poisson(0.4, (7, 40)).astype("f")


@pytest.mark.parametrize("loss", [over_sample, over_catalogue])
def test_scu_and_its_gradient_are_the_papers(block, loss):
    scores, affinities = block
    p, y = (rows - rows.mean(1, keepdims=True) for rows in block)
    py, pp, yy = ((a * b).sum(1, keepdims=True) for a, b in ((p, y), (p, p), (y, y)))
    value, gradient = with_gradient(loss(affinities), scores)
    assert value == pytest.approx(np.mean(1 - py / np.sqrt(pp * yy)), abs=1e-6)
    np.testing.assert_allclose(gradient, -(y - py / pp * p) / np.sqrt(pp * yy) / 7, atol=1e-6)


def test_the_catalogue_form_is_pearson_on_the_dense_row(block):
    scores, affinities = block
    expected = [stats.pearsonr(*rows).statistic for rows in zip(*block, strict=True)]
    np.testing.assert_allclose(1 - over_catalogue(affinities)(scores), expected, atol=1e-6)


@pytest.mark.parametrize("loss", [over_sample, over_catalogue])
def test_constant_and_empty_rows_give_no_nan(block, loss):
    scores, affinities = block
    affinities[0], affinities[1], scores[2] = 0, 3, 0.5
    _, gradient = with_gradient(loss(affinities), scores)
    np.testing.assert_allclose(loss(affinities)(scores)[:3], 1, atol=1e-2)
    assert np.isfinite(gradient).all()
    assert not gradient[:2].any()


def test_the_squared_errors_are_the_papers(block):
    scores, affinities = block
    normalised = stats.zscore(affinities, axis=1) / np.sqrt(40)
    for loss, expected in (
        (losses.mse, (scores - affinities) ** 2),
        (losses.normalised_mse, (scores - normalised) ** 2),
        (losses.normalised_rmse, np.sqrt((scores - normalised) ** 2)),
    ):
        np.testing.assert_allclose(loss(*block), expected.mean(1), rtol=1e-5)


def test_bpr_takes_only_pairs_in_which_the_own_item_is_liked_more():
    rows = ([0.1, 0.7, 0.4], [0, 1, 5], [0.3], [2])
    loss = losses.bpr(*(ops.convert_to_tensor([row], "float32") for row in rows))
    assert float(loss[0]) == pytest.approx(-np.log(special.expit([0.2, -0.4])).mean())
