"""Each baseline's scores against its definition, computed densely."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from implicitce.models.baselines import svd, user_knn
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.ties import break_ties, tie_order
from implicitce.models.baselines.weighting import weigh


@pytest.fixture(scope="module")
def everyone(dataset):
    return dataset.folded()  # no validation users, so the defaults are used


@pytest.fixture(scope="module")
def dense(everyone, split):
    """Training histories, their targets and test histories, under the default weightings."""

    def weighted(counts):
        return normalize(np.log1p(counts.toarray().astype(np.float64)) * everyone.idf)

    queries = everyone.auxiliary_items.encode(split.test.auxiliary)
    return weighted(everyone.auxiliary), normalize(everyone.target.toarray()), weighted(queries)


def test_weightings():
    counts, idf = np.float32([[0, 0, 0], [3, 0, 1], [0, 1e30, 0], [0, 0, 0]]), np.float32([1, 2, 5])
    for name, expected in {
        "raw": counts,
        "log": np.log1p(counts),
        "unit": normalize(np.float64(counts)),
        "log_unit": normalize(np.log1p(counts)),
        "log_idf_unit": normalize(np.log1p(counts) * idf),
    }.items():
        found = weigh(sparse.csr_matrix(counts), name, idf)
        np.testing.assert_allclose(found.toarray(), expected, rtol=1e-6)


def test_ties_go_to_the_popular_and_nothing_else_moves():
    users = np.array([1, 50, 2, 1, 900, 3, 7])
    before = np.float32([[0.5, 0.5, 0.5, 0.501, 0, 0, -1]])
    scores = before.copy()
    break_ties(scores, tie_order(users, seed=0), np.float32(users))
    assert np.argsort(-scores[0]).tolist() == [3, 1, 2, 0, 4, 5, 6]
    np.testing.assert_allclose(scores, before, atol=1.1e-4)


def test_popularity(everyone, dense, split):
    totals = dense[1].sum(axis=0)
    for row in Popularity().fit_dataset(everyone).scores(split.test.auxiliary):
        np.testing.assert_allclose(row, totals / totals.max(), rtol=2e-4)


@pytest.mark.parametrize(("neighbours", "power"), [(5, 3.0), (5000, 0.5)])
def test_user_knn(everyone, dense, split, monkeypatch, neighbours, power):
    auxiliary, target, queries = dense
    cosines = cosine_similarity(queries, auxiliary)
    cutoffs = np.sort(cosines)[:, -min(neighbours, len(auxiliary)), None]
    expected = normalize(np.where(cosines >= cutoffs, cosines, 0) ** power, "l1") @ target

    monkeypatch.setattr(user_knn, "_BLOCK_PAIRS", 50_000)
    model = user_knn.UserKnn().fit_dataset(everyone)
    model.choices |= {"neighbours": neighbours, "power": power}
    np.testing.assert_allclose(model.scores(split.test.auxiliary), expected, rtol=3e-4, atol=1e-9)


@pytest.mark.parametrize("ridge", [None, 0.1])
def test_svd_fold_in(everyone, dense, split, ridge):
    auxiliary, target, queries = dense
    vectors = np.linalg.svd(np.hstack([auxiliary, target]), full_matrices=False)[2][:16].T
    inputs, outputs = np.split(vectors, [auxiliary.shape[1]])
    users = queries @ inputs
    if ridge:
        design = np.vstack([inputs, np.sqrt(ridge) * np.eye(16)])
        users = np.linalg.lstsq(design, np.pad(queries, [(0, 0), (0, 16)]).T, rcond=None)[0].T

    model = svd.SvdFoldIn().fit_dataset(everyone)
    model.choices |= {"rank": 16, "ridge": ridge}
    np.testing.assert_allclose(model.scores(split.test.auxiliary), users @ outputs.T, atol=2e-3)
