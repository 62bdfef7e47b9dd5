"""Time decay can leave a weight at 1e-12 of its count."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from implicitce import ImplicitCE, Like2Vec
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.split import Cohort
from implicitce.metrics.per_user import measure
from implicitce.metrics.ranks import rank_users
from implicitce.models.links.candidates import Candidates
from implicitce.models.vectors import user_vectors

FLOOR = 1e-12


def scaled(domain, factor):
    return replace(domain, weights=domain.weights * np.float32(factor))


def ndcg(model, histories, split):
    ranks = rank_users(model.scores, Cohort(histories, split.test.target), model.catalogue, 500)
    return measure(ranks)["ndcg@10"].mean()


def test_an_old_history_is_embedded_and_answered_by_its_proportions(model, split):
    histories = split.test.auxiliary
    old, light = scaled(histories, FLOOR), scaled(histories, 1e-4)  # log1p is straight for both
    np.testing.assert_allclose(user_vectors(model, old), user_vectors(model, light), atol=1e-3)
    assert ndcg(model, old, split) > 0.95 * ndcg(model, histories, split)
    assert np.isfinite(model.explain(old, model.recommend(old, 1)).contribution).all()


def test_a_model_learns_from_decayed_weights(aged, model, split):
    known = Cohort(aged(split.known.auxiliary), aged(split.known.target))
    fitted = ImplicitCE(dimensions=32, units=64, epochs=5)
    fitted.fit_dataset(Dataset.count(known, split.is_validation, 2))
    assert all(np.isfinite(array).all() for array in fitted.scorer.weights)
    histories = split.test.auxiliary
    for asked in (histories, aged(histories), scaled(histories, FLOOR)):
        assert ndcg(fitted, asked, split) > 0.9 * ndcg(model, asked, split)


def test_the_faintest_link_has_a_finite_strength_under_any_exponent():
    evidence = np.float32([[1, np.log(FLOOR * FLOOR), 0, 0, 0]])
    link = Candidates(None, sparse.csr_matrix([[1.0]]), evidence)
    assert np.isfinite(link.strengths(np.float32([0, -4, 0, 0, 0])).data).all()


@pytest.mark.parametrize("scoring", ["cosine", "regression"])
def test_like2vec_learns_and_answers_by_proportions_at_any_scale(split, scoring):
    settings = {"dimensions": 16, "walks": 3, "min_steps": 0, "scoring": scoring, "weight_power": 4}
    old, light = (
        Like2Vec(**settings).fit(scaled(split.known.target, factor)) for factor in (FLOOR, 1e-5)
    )
    histories = split.test.target
    expected = light.scores(scaled(histories, 1e-5))
    assert np.median(expected.max(axis=1)) > 1e-3  # far above the tie-break by popularity
    asked, close = scaled(histories, FLOOR), {"rtol": 1e-3, "atol": 1e-3 * expected.max()}
    np.testing.assert_allclose(old.scores(asked), expected, **close)
    np.testing.assert_allclose(old.scorer.scores(old.history(asked)), expected, **close)
    np.testing.assert_allclose(np.linalg.norm(user_vectors(old, asked), axis=1), 1, rtol=1e-4)
