import numpy as np
import pytest
from scipy import sparse

from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.filters import BARRED
from implicitce.models.history import History
from implicitce.models.like2vec import scorer as scoring
from implicitce.models.like2vec.settings import Like2VecSettings
from implicitce.models.ranking import Search

ITEMS, USERS = 90, 200
LENGTHS = [1, 5, 33, 70, 87, 0]
RNG = np.random.default_rng(0)
VECTORS, COUNTS = RNG.normal(size=(ITEMS, 8)), RNG.integers(1, USERS, ITEMS)
OWN = np.array([RNG.permutation(ITEMS) < length for length in LENGTHS])
HISTORY = History.pad(sparse.csr_matrix(OWN * RNG.integers(1, 6, OWN.shape)))


def scorer(**settings):
    catalogue = Vocabulary(np.array([f"i{n:02}" for n in range(ITEMS)], object), COUNTS)
    return scoring.Like2VecScorer(Like2VecSettings(**settings), catalogue, VECTORS, USERS)


def everything(queries, *_):
    order = np.random.default_rng(1).permutation(ITEMS).astype(np.int32)
    return np.tile(np.append(order, np.int32(-1)), (len(queries), 1))


@pytest.mark.parametrize(("power", "cells"), [(2, 2**23), (3.5, 700)])
def test_scores_follow_the_formula_in_steps_of_any_size(monkeypatch, power, cells):
    monkeypatch.setattr(scoring, "_CELLS", cells)
    directions = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
    terms = np.maximum(directions @ directions.T, 0) ** power * (COUNTS / COUNTS.max()) ** 0.3
    expected = [np.where(own, BARRED, terms[own].mean(axis=0)) for own in OWN[:-1]]
    model = scorer(cosine_power=power, popularity_power=0.3)
    np.testing.assert_allclose(model.scores(HISTORY), [*expected, COUNTS / USERS], 1e-4, 1e-7)
    exact, searched = model.rank(HISTORY, 10), model.rank(HISTORY, 10, Search(everything))
    np.testing.assert_allclose(searched.scores, exact.scores, 1e-4, 1e-7)


@pytest.mark.parametrize("search", [None, Search(everything)])
def test_own_items_are_never_ranked_and_all_the_others_are(search):
    items = np.asarray(scorer().rank(HISTORY, ITEMS, search).items)
    for row, own in zip(items, OWN, strict=True):
        assert sorted(row[: (~own).sum()]) == list(np.flatnonzero(~own))
        assert (row[(~own).sum() :] == -1).all()
