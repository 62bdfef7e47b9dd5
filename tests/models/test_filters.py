import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from implicitce.models.filters import Filters

SIZE = 8
ROWS = st.lists(
    st.tuples(st.lists(st.integers(-1, SIZE - 1)), st.none() | st.sets(st.integers(0, SIZE - 1))),
    min_size=1,
    max_size=3,
)


def padded(lists):
    width = max(map(len, lists)) + 1
    return np.array([[*row, *[-1] * (width - len(row))] for row in lists], np.int32)


@given(ROWS, st.sets(st.integers(0, SIZE - 1)), st.integers(1, SIZE))
def test_both_ways_of_filtering_agree_with_sets(rows, blocked, k):
    filters = Filters(
        blocked=np.isin(range(SIZE), list(blocked)),
        exclude=padded([exclude for exclude, _ in rows]),
        allow=padded([allow or () for _, allow in rows]),
        restricted=np.array([[allow is not None] for _, allow in rows]),
    )
    scores = np.random.default_rng(k).normal(size=(len(rows), SIZE)).astype(np.float32)
    asked = np.tile(np.array([-1, *range(SIZE), 3, 3], np.int32), (len(rows), 1))
    admitted, best = np.asarray(filters.admits(asked)), np.asarray(filters.best(scores, k)[0])
    for n, (exclude, allow) in enumerate(rows):
        eligible = set(range(SIZE) if allow is None else allow) - set(exclude) - blocked
        assert list(admitted[n]) == [item in eligible for item in asked[n]]
        assert list(best[n]) == [*sorted(eligible, key=lambda i: -scores[n, i]), *[-1] * k][:k]


def test_recommend_takes_each_users_own_lists(model, split):
    histories = split.test.auxiliary.take(slice(4))
    a, b, c, d = histories.users
    ranked = model.recommend(histories, 8)
    best = ranked.groupby("user_id").item_id.agg(list)
    allow = pd.DataFrame(
        [(b, best[b][6]), (b, best[b][4]), (b, best[b][4]), (c, "?"), ("nobody", best[a][0])],
        columns=["user_id", "item_id"],
    )
    exclude = ranked[(ranked.user_id == a) & (ranked["rank"] <= 2)]
    found = model.recommend(histories, 3, exclude=exclude, allow=allow).groupby("user_id")
    expected = {a: best[a][2:5], b: [best[b][4], best[b][6]], d: best[d][:3]}
    assert found.item_id.agg(list).to_dict() == expected
    assert found["rank"].agg(list).tolist() == [[1, 2, 3], [1, 2], [1, 2, 3]]
