"""Every way from scores to a user's best items, against a full sort of the eligible ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from keras import ops

from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.filters import Filters
from implicitce.models.history import History
from implicitce.models.ranking import Ranker, Search
from implicitce.models.recommender import Recommender


class Case(NamedTuple):
    scores: np.ndarray  # users x catalogue
    k: int
    blocked: set | None
    exclude: list | None  # for each user: items, with repeats and -1 for an unknown one
    allow: list | None  # for each user: likewise without repeats, or None for anything

    @property
    def size(self):
        return self.scores.shape[1]

    def eligible(self, user):
        allow, items = self.allow and self.allow[user], set(range(self.size))
        barred = {*(self.blocked or ()), *(self.exclude[user] if self.exclude else ())}
        return (items if allow is None else items & set(allow)) - barred

    def best(self):
        """A tie goes to the earlier item."""
        return [
            sorted(self.eligible(user), key=lambda item, row=row: (-row[item], item))[: self.k]
            for user, row in enumerate(self.scores)
        ]

    def filters(self):
        def padded(lists):
            width = 1 + max(len(row or ()) for row in lists)
            return np.array([[*(row or ()), *[-1] * width][:width] for row in lists], np.int32)

        return Filters(
            blocked=self.blocked and np.isin(range(self.size), list(self.blocked)),
            exclude=self.exclude and padded(self.exclude),
            allow=self.allow and padded(self.allow),
            restricted=self.allow and np.array([[row is not None] for row in self.allow]),
        )


@st.composite
def cases(draw):
    users, size = draw(st.integers(1, 4)), draw(st.sampled_from([1, 2, 8, 20, 150]))
    rng, levels = np.random.default_rng(draw(st.integers(0))), draw(st.sampled_from([3, 1, 1000]))
    item = st.integers(-1, size - 1)

    def per_user(lists):
        return draw(st.none() | st.lists(lists, min_size=users, max_size=users))

    return Case(
        (rng.integers(levels, size=(users, size)) - 1).astype(np.float32),
        draw(st.integers(1, size) | st.sampled_from([size, size + 1, 10**9])),
        draw(st.none() | st.sets(st.integers(0, size - 1), min_size=1)),
        per_user(st.lists(item, min_size=1)),
        per_user(st.none() | st.lists(item, min_size=1, unique=True)),
    )


def assert_best(case, items, scores, ties_in_order=True):
    for user, expected in enumerate(case.best()):
        found, rest = np.split(np.asarray(items)[user], [len(expected)])
        assert (rest == -1).all()
        assert len(set(found) & case.eligible(user)) == len(expected)
        assert list(np.asarray(scores)[user, : len(found)]) == list(case.scores[user, expected])
        assert list(case.scores[user, found]) == list(case.scores[user, expected])
        assert not ties_in_order or list(found) == expected


@given(cases())
def test_filters_in_keras_and_on_the_host(case):
    filters, k = case.filters(), min(case.k, case.size)
    assert_best(case, *filters.best(ops.convert_to_tensor(case.scores), k))
    assert_best(case, *filters.best_on_host(case.scores, k))
    asked = np.tile(np.array([-1, *range(case.size), 0, 0], np.int32), (len(case.scores), 1))
    for user, admitted in enumerate(np.asarray(filters.admits(asked))):
        assert list(admitted) == list(np.isin(asked[user], list(case.eligible(user))))


class TableRanker(Ranker):
    """User `n` has the one item `n`, and the scores of row `n`. Popularity is the first row."""

    def __init__(self, scores, blocked):
        order = np.lexsort((-scores[0], np.isin(range(scores.shape[1]), list(blocked or ()))))
        arrays = {"popularity": scores[0], "most_popular": order.astype(np.int32)}
        super().__init__(range(len(scores)), range(scores.shape[1]), arrays)
        self.table = scores

    def embed(self, history):
        return self.table[history.items[:, 0]]

    def _score_all(self, history, embedding, known):
        return embedding

    def _score_found(self, history, embedding, known, retrieval):
        items = retrieval.candidates(embedding)
        return items, np.take_along_axis(embedding, np.asarray(items), axis=1)


@given(cases(), st.booleans())
def test_a_ranker_with_and_without_a_search(case, first_is_a_stranger):
    users, k = len(case.scores), min(case.k, case.size)
    history = History(np.arange(users, dtype=np.int32)[:, None], np.ones((users, 1), np.float32))
    ranker = TableRanker(case.scores.copy(), case.blocked)
    if first_is_a_stranger:
        history.counts[0] = ranker.table[0] = 0
        ranker.arrays["popularity"].assign(case.scores[0])
    everything = np.tile(np.arange(case.size, dtype=np.int32)[::-1], (users, 1))
    assert_best(case, *ranker.rank(history, k, filters=case.filters())[:2])
    searched = ranker.rank(history, k, Search(lambda *_: everything), filters=case.filters())
    assert_best(case, *searched[:2], ties_in_order=False)


class TableRecommender(Recommender):
    block_size = 3

    def __init__(self, case):
        ids = np.array([f"{item:03}" for item in range(case.size)], object)
        self._catalogue, self.blocked = Vocabulary(ids, np.ones(case.size)), case.filters().blocked
        self.table = case.scores

    def _fit(self, dataset):
        pass

    def scores(self, histories):
        return self.table[histories.users.astype(int)]


@given(cases())
def test_recommend_by_ids(case):
    def pairs(lists):
        rows = [(user, f"{item:03}") for user, row in enumerate(lists) for item in row or ()]
        return pd.DataFrame([*rows, (99, "000")], columns=["user_id", "item_id"], dtype=str)

    histories = pairs([[0]] * len(case.scores))[:-1]
    exclude, allow = (lists and pairs(lists) for lists in (case.exclude, case.allow))
    found = TableRecommender(case).recommend(histories, case.k, exclude=exclude, allow=allow)
    assert found.values.tolist() == [
        [str(user), rank, f"{item:03}", case.scores[user, item]]
        for user, items in enumerate(case.best())
        for rank, item in enumerate(items, 1)
    ]
