"""Each baseline's scores against its definition, computed densely."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.cross_decomposition import CCA
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from implicitce.interactions.reader import read_interactions
from implicitce.models.baselines import (
    als,
    collective,
    least_squares,
    ridge,
    svd,
    two_tower,
    user_knn,
)
from implicitce.models.baselines.cca import canonical_map
from implicitce.models.baselines.domains import Factors
from implicitce.models.baselines.popularity import Popularity
from implicitce.models.baselines.repeat import RepeatOwnItems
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


@pytest.mark.parametrize("max_columns", [0, 1000], ids=["per history", "coefficients"])
@pytest.mark.parametrize("exact_side", [0, 1000], ids=["iterative", "exact"])
def test_ridge(everyone, dense, split, monkeypatch, max_columns, exact_side):
    auxiliary, target, queries = dense
    monkeypatch.setattr(ridge, "_MAX_COLUMNS", max_columns)
    monkeypatch.setattr(least_squares, "EXACT_SIDE", exact_side)
    found = ridge.Ridge().fit_dataset(everyone).scores(split.test.auxiliary)
    expected = Ridge(alpha=1).fit(auxiliary, target).predict(queries)
    error = np.linalg.norm(found - expected) / np.linalg.norm(expected)
    assert error < (2e-4 if exact_side else 0.03)


def test_repeating_needs_shared_ids_but_not_the_auxiliary_vocabulary(dataset):
    def table(users, items):
        return pd.DataFrame({"user_id": list(users), "item_id": items.split()})

    assert not RepeatOwnItems.applies(dataset)
    model = RepeatOwnItems().fit(table("abc", "x x x"), table("abcab", "hit hit hit x rare"))
    history = table("nnn", "rare x absent").assign(weight=[4, 3, 9])
    scores = dict(
        zip(model.catalogue.ids, model.scores(read_interactions(history))[0], strict=True)
    )
    assert scores == pytest.approx({"rare": 0.8, "x": 0.6, "hit": 0.01}, abs=0.004)


def test_als_fold_in_solves_the_weighted_problem():
    rng = np.random.default_rng(0)
    counts, items = np.float32(rng.poisson(0.5, (5, 30))), np.float32(rng.normal(size=(30, 4)))
    found = als.fold_in(als.confidences(sparse.csr_matrix(counts), 3), items, 2.0)
    for user, row in zip(found, counts, strict=True):
        expected = Ridge(2, fit_intercept=False).fit(items, row > 0, sample_weight=1 + 3 * row)
        np.testing.assert_allclose(user, expected.coef_, atol=1e-5)


def test_collective_factors_of_complete_users_span_the_joint_svd(monkeypatch):
    monkeypatch.setattr(collective, "_ITERATIONS", 100)
    joint = np.random.default_rng(0).normal(size=(60, 12)) * np.geomspace(4, 0.1, 12)
    halves = [sparse.csr_matrix(np.float32(half)) for half in (joint[:, ::2], joint[:, 1::2])]
    items = np.vstack(collective.factorise(halves, 3, 2.0, seed=0))
    # The penalty takes itself off each singular value, and the two sides share the rest.
    _, values, vectors = np.linalg.svd(sparse.hstack(halves).toarray())
    expected = vectors[:3].T * (values[:3] - 2) @ vectors[:3]
    np.testing.assert_allclose(items @ items.T, expected, atol=1e-2)


def test_collective_factors_take_a_missing_domain_as_unknown():
    auxiliary, target = np.ones((40, 3), np.float32), np.ones((40, 3), np.float32)
    target[10:] = 0
    inputs, outputs = collective.factorise(
        [sparse.csr_matrix(auxiliary), sparse.csr_matrix(target)], 1, 1e-3, seed=0
    )
    np.testing.assert_allclose(outputs, inputs, rtol=0.02)


def test_domain_factors_learn_from_users_of_one_domain():
    matrix = sparse.csr_matrix(np.float32([[1, 0, 0], [0, 1, 1], [0, 1, 1]]))
    factors = Factors.of(matrix, np.array([True, False, False]), rank=1, seed=0)
    np.testing.assert_allclose(np.abs(factors.items[:, 0]), [0, 0.5**0.5, 0.5**0.5], atol=1e-5)


@pytest.mark.parametrize("components", [2, 4])
def test_the_canonical_map_regresses_on_scikit_learns_variates(components):
    rng = np.random.default_rng(0)
    left = rng.normal(1, 2, (300, 6))
    right = left @ rng.normal(size=(6, 4)) + rng.normal(3, 4, (300, 4))
    variates = CCA(components, tol=1e-14, max_iter=10_000).fit(left, right).transform(left)
    expected = LinearRegression().fit(variates, right).predict(variates)
    slopes, intercepts = canonical_map(left, right, components, shrinkage=0)
    np.testing.assert_allclose(left @ slopes + intercepts, expected, atol=1e-3)


def test_the_two_tower_stops_early_and_refits_for_its_best_rounds(dataset, monkeypatch):
    objectives, lengths = iter([0.1, 0.3, 0.2, 0.25, 0.3]), []
    train_rounds = two_tower._train_rounds

    def counted(*arguments):
        lengths.append(0)
        for predictor in train_rounds(*arguments):
            lengths[-1] += 1
            yield predictor

    monkeypatch.setattr(two_tower, "_train_rounds", counted)
    monkeypatch.setattr(two_tower.TwoTower, "_objective", lambda *_: next(objectives))
    two_tower.TwoTower(max_trials=1).fit_dataset(dataset)
    assert lengths == [4, 2]


def test_the_baselines_import_without_tensorflow():
    code = (
        "import sys; sys.modules['tensorflow'] = None; import implicitce.models.baselines.registry"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
