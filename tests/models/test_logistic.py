import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

from implicitce.models.folds import stratified_folds
from implicitce.models.logistic import PENALTIES, Regression


@pytest.fixture(scope="module")
def problem():
    """Correlated, badly scaled embeddings; a common topic, a rare one and a separable one."""
    rng = np.random.default_rng(0)
    causes = rng.standard_normal((500, 30))
    embeddings = 1000 + (causes * np.geomspace(50, 0.05, 30)) @ rng.standard_normal((30, 30))
    truth = causes[:, :3] + [1, 1, 0] * rng.standard_normal((500, 3)) > [0, 2.5, 0.5]
    return embeddings, truth


def peer(embeddings, has_topic, penalty):
    centred = embeddings - embeddings.mean(axis=0)
    scaled = centred / np.sqrt(centred.var(axis=0).sum())
    fitted = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10)
    return fitted.fit(scaled, has_topic).predict_proba(scaled)[:, 1]


def test_every_fit_along_the_path_is_scikit_learns(problem):
    embeddings, truth = problem
    regression = Regression(embeddings, truth)
    for penalty in PENALTIES:
        chances = special.expit(regression.fit(penalty).logits(embeddings))
        expected = np.column_stack([peer(embeddings, column, penalty) for column in truth.T])
        np.testing.assert_allclose(chances, expected, atol=3e-3)


def test_each_topic_can_have_its_own_penalty(problem):
    embeddings, truth = problem
    penalties = np.array([16, 1, 1 / 64])
    chances = special.expit(Regression(embeddings, truth).fit(penalties).logits(embeddings))
    for topic, penalty in enumerate(penalties):
        expected = peer(embeddings, truth[:, topic], penalty)
        np.testing.assert_allclose(chances[:, topic], expected, atol=3e-3)


def test_equal_embeddings_give_the_share_of_positives(problem):
    _, truth = problem
    equal = np.ones((len(truth), 4), np.float32)
    chances = special.expit(Regression(equal, truth).fit(1).logits(equal[:1]))
    np.testing.assert_allclose(chances[0], truth.mean(axis=0), atol=1e-3)


def test_folds_share_out_users_and_every_topics_positives():
    rng = np.random.default_rng(0)
    truth = rng.random((2000, 4)) < [0.5, 0.2, 0.05, 0]
    truth[:20, 3] = True
    folds = stratified_folds(truth, 20, seed=0)
    assert np.ptp(np.bincount(folds)) <= 1
    for has_topic in truth.T:
        assert np.ptp(np.bincount(folds[has_topic], minlength=20)) <= 1
    assert (folds != stratified_folds(truth, 20, seed=1)).any()
