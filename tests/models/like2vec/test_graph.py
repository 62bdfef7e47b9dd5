import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from implicitce.interactions.events import read_events
from implicitce.models.like2vec.association import signed_llr
from implicitce.models.like2vec.embedding import item_embeddings
from implicitce.models.like2vec.graph import directed_graph, undirected_graph
from implicitce.models.like2vec.ratings import NearestRatings, cosines, edge_weights
from implicitce.models.like2vec.regression import fit_regression
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.like2vec.walks import random_walks

OWN = np.random.default_rng(0).random((200, 25)) < np.linspace(0.05, 0.6, 25)


@pytest.mark.parametrize(
    ("table", "expected"),
    [  # Apache Mahout's tests
        ((1, 0, 0, 1), 2.772589),
        ((10, 0, 0, 10), 27.72589),
        ((5, 1995, 0, 100000), 39.33052),
        ((1000, 1995, 1000, 100000), 4730.737),
        ((1000, 1000, 1000, 100000), 5734.343),
    ],
)
def test_llr_matches_the_reference(table, expected):
    assert signed_llr(*map(float, table)) == pytest.approx(expected, rel=1e-6)


def test_llr_below_chance_is_negative():
    assert signed_llr(36.0, 21928.0, 60280.0, 623876.0) == pytest.approx(-3622, abs=1)


def g_squared(a, b):
    table = [[(x & y).sum() for x in (a, ~a)] for y in (b, ~b)]
    return stats.chi2_contingency(table, correction=False, lambda_="log-likelihood")[0]


@pytest.mark.parametrize(
    ("association", "formula"),
    [
        ("llr", g_squared),
        ("mutual_information", lambda a, b: np.log((a & b).mean() / a.mean() / b.mean())),
        ("covariance", lambda a, b: np.cov(a, b, bias=True)[0, 1]),
    ],
)
def test_each_item_keeps_its_strongest_edges(association, formula):
    settings = Like2VecSettings(association=association, edges=6)
    graph = undirected_graph(sparse.csr_matrix(OWN * 3.0), settings, min_users=4).toarray()
    for item, (row, a) in enumerate(zip(graph, OWN.T, strict=True)):
        expected = np.zeros(len(row))
        for other, b in enumerate(OWN.T):
            both = (a & b).sum()
            if other != item and both >= 4 and both * len(a) > a.sum() * b.sum():
                expected[other] = formula(a, b)
        np.testing.assert_allclose(row[row > 0], expected[row > 0], 1e-5)
        np.testing.assert_allclose(np.sort(row)[-7:], [0, *np.sort(expected)[-6:]], 1e-5)


def test_light_rows_stay_out_of_the_graph():
    ratings = sparse.csr_matrix(np.where(OWN, 5.0, 1.0))
    graph = undirected_graph(ratings, Like2VecSettings(min_weight=4))
    assert not (graph != undirected_graph(sparse.csr_matrix(OWN * 1.0), Like2VecSettings())).nnz


def test_a_user_with_100000_items_is_sampled():
    others = sparse.csr_matrix(OWN * 1.0)
    others.resize(200, 100_000)
    settings = Like2VecSettings(edges=20)
    graph = undirected_graph(sparse.vstack([others, np.ones((1, 100_000))], "csr"), settings)
    assert 0 <= np.count_nonzero(graph.getnnz(axis=1)) - settings.max_history <= 25
    assert graph.getnnz(axis=1).max() == 20


def arrows(rows, min_users=1, **settings):
    events = read_events(pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"]))
    graph = directed_graph(*events.visits(), Like2VecSettings(**settings), min_users)
    return {events.items[a] + events.items[b] for a, b in zip(*graph.nonzero(), strict=True)}


def test_arrows_follow_time_within_a_user_and_the_horizon():
    rows = [(1, "a", 1), (1, "b", 1), (1, "c", 2), (1, "d", 9), (2, "x", 10), (2, "y", 11)]
    assert arrows(rows, horizon=1) == {"ac", "bc", "cd", "xy"}
    assert arrows(rows, horizon=2) == {"ac", "bc", "cd", "ad", "bd", "xy"}


def test_an_arrow_needs_several_people_not_one_persons_habit():
    habit = [(0, "ab"[time % 2], time) for time in range(10)]
    shared = [(user, item, time) for user in (1, 2) for time, item in enumerate("xy")]
    assert arrows(habit + shared, min_users=2, horizon=1) == {"xy"}


def test_walks_take_edges_as_often_as_their_weights_say():
    weights = np.array([[0, 1, 3, 6], [2, 0, 0, 2], [0, 5, 0, 0.1], [1, 1, 1, 0]], np.float32)
    paths = random_walks(sparse.csr_matrix(weights), 500, 50, seed=3)
    taken = np.zeros((4, 4))
    np.add.at(taken, (paths[:, :-1], paths[:, 1:]), 1)
    assert not taken[weights == 0].any()
    for counts, row in zip(taken, weights.astype(float), strict=True):
        assert stats.chisquare(counts[row > 0], row[row > 0] / row.sum() * counts.sum())[1] > 0.01
    np.testing.assert_array_equal(paths, random_walks(sparse.csr_matrix(weights), 500, 50, seed=3))


def test_a_walk_stops_at_a_dead_end():
    graph = sparse.csr_matrix(np.array([[0, 1], [0, 0]], np.float32))
    assert random_walks(graph, 1, 4, seed=0).tolist() == [[0, 1, -1, -1]]


@pytest.mark.parametrize("shape", [(0, 0), (3, 1), (3, 4)])
def test_a_graph_without_edges_embeds_as_zeros(shape):
    vectors = item_embeddings(sparse.csr_matrix(np.ones(shape)), Like2VecSettings(dimensions=4))
    np.testing.assert_array_equal(vectors, np.zeros((shape[1], 4)))


@pytest.mark.parametrize("is_directed", [False, True])
def test_the_regression_is_one_ridge_per_item_without_that_item(is_directed):
    rng = np.random.default_rng(1)
    directions, sources = rng.normal(size=(25, 6)).astype("f4"), OWN * rng.random(OWN.shape)
    targets = np.roll(sources, 1, axis=0) if is_directed else sources
    matrix = sparse.csr_matrix(sources, dtype="f4")
    other = sparse.csr_matrix(targets, dtype="f4") if is_directed else matrix
    fitted = fit_regression(matrix, other, directions, ridge=0.1)
    penalty = 0.1 * np.square(sources @ directions).sum() / 6 * np.eye(6)
    for item in range(25):
        inputs = np.delete(sources, item, 1) @ np.delete(directions, item, 0)
        expected = np.linalg.solve(inputs.T @ inputs + penalty, inputs.T @ targets[:, item])
        found = fitted["whitening"] @ fitted["coefficients"][item]
        np.testing.assert_allclose(found, expected, 1e-3, 1e-6)


def test_ratings_from_neighbours_by_hand():
    ratings = sparse.csr_matrix(np.array([[4, 5, 3, 1], [0, 0, 0, 2]], np.float32))
    vectors = np.array([[1, 0], [0.8, 0.6], [0.6, 0.8], [-1, 0]])
    rows, columns = np.array([0, 1, -1, 0]), np.array([0, 0, 0, -1])
    for nearness in (cosines(vectors), edge_weights(sparse.csr_matrix(vectors @ vectors.T))):
        found = NearestRatings.find(ratings, rows, columns, nearness, 9)
        assert found.predict(1, False) == pytest.approx([5, 2, 3, 3.25])
        assert found.predict(3, False)[0] == pytest.approx(4)
        assert found.predict(3, True)[0] == pytest.approx((0.8 * 5 + 0.6 * 3) / 1.4)
