import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from implicitce.evaluation.topics.cross_validation import choose_penalties, fold_aucs, roc_auc
from implicitce.models.folds import stratified_folds
from implicitce.models.logistic import PENALTIES


@pytest.fixture(scope="module")
def problem():
    rng = np.random.default_rng(1)
    causes = rng.standard_normal((600, 25))
    embeddings = causes * np.geomspace(1, 0.05, 25)
    truth = causes[:, [0, 20]] + rng.standard_normal((600, 2)) > [0, 1]
    return embeddings, truth, stratified_folds(truth, 8, seed=0)


def peer_auc(embeddings, has_topic, train, test, penalty):
    scaled = embeddings / np.sqrt(embeddings[train].var(axis=0).sum())
    fitted = LogisticRegression(C=1 / penalty, solver="newton-cholesky", tol=1e-10)
    fitted.fit(scaled[train], has_topic[train])
    return roc_auc_score(has_topic[test], fitted.decision_function(scaled[test]))


def test_auc_counts_ties_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    scores, truth = rng.integers(4, size=(50, 3)), rng.random((50, 3)) < [0.5, 0.2, 0]
    aucs = roc_auc(scores, truth)
    np.testing.assert_allclose(aucs[:2], roc_auc_score(truth[:, :2], scores[:, :2], average=None))
    assert np.isnan(aucs[2])


def test_it_is_scikit_learns_nested_cross_validation(problem):
    embeddings, truth, folds = problem
    aucs, groups = fold_aucs(*problem), folds % 4
    penalties = choose_penalties(embeddings, truth, groups)
    for topic, has_topic in enumerate(truth.T):
        for fold in range(8):
            penalty = penalties[fold % 4, topic]
            expected = peer_auc(embeddings, has_topic, folds != fold, folds == fold, penalty)
            assert aucs[fold, topic] == pytest.approx(expected, abs=2e-3)
        inner = {
            penalty: sum(
                peer_auc(embeddings, has_topic, (groups != 0) & (groups != g), groups == g, penalty)
                for g in (1, 2, 3)
            )
            for penalty in PENALTIES
        }
        assert inner[penalties[0, topic]] == pytest.approx(max(inner.values()), abs=2e-3)


def test_a_groups_own_labels_never_choose_its_penalty(problem):
    embeddings, truth, folds = problem
    groups = folds % 4
    before = choose_penalties(embeddings, truth, groups)
    after = choose_penalties(embeddings, truth ^ (groups == 0)[:, None], groups)
    np.testing.assert_array_equal(after[0], before[0])
    assert (after[1:] != before[1:]).any()
