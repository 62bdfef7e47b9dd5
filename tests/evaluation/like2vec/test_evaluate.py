from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from implicitce import InputError, Like2Vec
from implicitce.evaluation.like2vec.cases import Cases
from implicitce.evaluation.like2vec.evaluate import evaluate, model_hits
from implicitce.evaluation.like2vec.methods import Methods
from implicitce.evaluation.like2vec.next_item import evaluate_next_item
from implicitce.evaluation.like2vec.plots import plot
from implicitce.evaluation.like2vec.results import Like2VecEvaluation
from implicitce.evaluation.like2vec.settings import HoldOutSettings
from implicitce.evaluation.like2vec.split import split_events
from implicitce.interactions.events import read_events
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.training import Corpus

SETTINGS, HOLD_OUT = Like2VecSettings(dimensions=16, min_steps=40_000), HoldOutSettings(unseen=50)


@pytest.fixture(scope="module")
def ratings():
    """Eight tastes. People see more of their own, and rate it higher."""
    rng = np.random.default_rng(0)
    is_own = np.arange(500)[:, None] % 8 == np.arange(120) % 8
    users, items = np.nonzero(rng.random(is_own.shape) < np.where(is_own, 0.7, 0.06))
    stars = np.where(is_own[users, items], 4, 1) + (rng.random(len(users)) < 0.6)
    return pd.DataFrame({"user_id": users, "item_id": items, "weight": stars})


@pytest.fixture(scope="module")
def held(ratings):
    return split_events(read_events(ratings), HOLD_OUT)


@pytest.fixture(scope="module")
def outcome(held):
    return evaluate(held, SETTINGS, HOLD_OUT)


def pairs(events):
    return set(zip(events.users[events.rows], events.items[events.columns], strict=True))


def test_folds_are_disjoint_and_more_data_moves_no_pair(ratings, held):
    splits = [split_events(read_events(ratings), HoldOutSettings(fold=n)) for n in range(5)]
    parts = [pairs(part) for split in splits for part in (split.test, split.validation)]
    assert sum(map(len, parts)) == len(set().union(*parts))
    assert not pairs(held.training) & (parts[0] | parts[1])
    fewer = read_events(ratings[1000:])
    assert pairs(split_events(fewer, HOLD_OUT).test) == pairs(held.test) & pairs(fewer)


def test_chances_match_drawing_and_a_tie_is_lost():
    rng = np.random.default_rng(0)
    scores, seen = rng.integers(40, size=(1, 300)).astype("f4"), np.arange(300) < 50
    scores[0, 0] = 34
    matrix = sparse.csr_matrix(seen[None] * 1.0)
    cases = Cases(matrix, matrix, np.array([0, 0]), np.array([0, -1]), unseen=30)
    drawn = rng.permuted(np.tile(scores[0, ~seen], (20_000, 1)), axis=1)[:, :30]
    expected = [((drawn >= 34).sum(axis=1) < n).mean() for n in range(1, 21)]
    np.testing.assert_allclose(cases.hits(lambda _: scores), [expected, np.zeros(20)], atol=0.01)
    assert not cases.hits(lambda _: np.zeros((1, 300))).any()
    np.testing.assert_array_equal(
        replace(cases, unseen=None).hits(lambda _: -np.arange(300.0)[None])[0], 1
    )


def test_ease_and_pure_svd_match_their_definitions(held):
    methods = Methods(Corpus(held.training, 2), SETTINGS, tune=False)
    matrix = methods.corpus.matrix
    own = (matrix.toarray() > 0) * 1.0
    rest, penalty = own[:, 1:], 2 * own.sum(axis=0).mean() * np.eye(own.shape[1] - 1)
    expected = rest @ np.linalg.solve(rest.T @ rest + penalty, rest.T @ own[:, 0])
    found = methods.ease().build({"weight_power": 0, "ridge": 2})(matrix)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-4)
    basis = np.linalg.svd(own, full_matrices=False)[2][:8]
    found = methods.pure_svd().build({"weight_power": 0, "rank": 8})(matrix)
    np.testing.assert_allclose(found, own @ basis.T @ basis, atol=1e-3)


def test_every_method_finds_the_tastes_that_popularity_cannot(outcome):
    assert outcome.relevant_rating == 5
    recalls = {method.name: method.recall[4] for method in outcome.methods}
    assert recalls.pop("Popularity") < 0.3
    assert len(recalls) == 6
    assert min(recalls.values()) > 0.8
    best = next(error for error in outcome.rating_errors if error.weighted)
    assert best.rmse[best.k] < min(best.rmse[1], 1.2)
    assert Like2VecEvaluation.model_validate_json(outcome.model_dump_json()) == outcome
    assert [len(axes.lines) for axes in plot([outcome]).axes] == [7, 7, 8]


def test_the_chosen_settings_give_the_model_that_was_measured(held, outcome):
    model = Like2Vec(**outcome.settings.model_dump()).fit(held.training)
    measured = outcome.method(outcome.chosen).recall
    np.testing.assert_allclose(model_hits(model, held, HOLD_OUT).mean(axis=0), measured)


def test_other_test_rows_change_no_choice(held, outcome):
    changed = replace(held, test=held.test.take(held.test.rows % 2 == 0))
    other = evaluate(changed, SETTINGS, HoldOutSettings(unseen=50, baselines=False))
    assert other.settings == outcome.settings
    assert other.method(other.chosen).validation == outcome.method(outcome.chosen).validation


def test_counts_are_not_ratings_and_given_settings_are_kept(synthetic):
    hold_out = HoldOutSettings(baselines=False, max_cases=300)
    settings = SETTINGS.model_copy(update={"scoring": "regression", "ridge": 0.5})
    outcome = evaluate(split_events(read_events(synthetic.target), hold_out), settings, hold_out)
    assert (outcome.relevant_rating, outcome.rating_errors, outcome.cases) == (None, [], 300)
    assert (outcome.chosen, outcome.settings.ridge) == ("Like2Vec, regression", 0.5)


def test_nothing_to_hold_out_is_said(held):
    with pytest.raises(InputError, match="too little data"):
        evaluate(replace(held, test=held.test.take(held.test.rows < 0)), SETTINGS, HOLD_OUT)


def test_direction_wins_where_order_matters():
    """Walks along a one-way ring, with skips, so that the items behind are unseen too."""
    rng = np.random.default_rng(0)
    items = (rng.integers(60, size=(600, 1)) + rng.integers(1, 6, (600, 8)).cumsum(axis=1)) % 60
    users, times = np.indices(items.shape).reshape(2, -1)
    frame = pd.DataFrame({"user_id": users, "item_id": items.ravel(), "timestamp": times})
    settings = SETTINGS.model_copy(update={"horizon": 1})
    result = evaluate_next_item(read_events(frame), settings, HoldOutSettings(baselines=False))
    recall = {method.name: method.recall[4] for method in result.methods}
    assert result.cases == 600
    assert recall["Like2Vec, cosine, directed"] > recall["Like2Vec, cosine, undirected"] + 0.2
