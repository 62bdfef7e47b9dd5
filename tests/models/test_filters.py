import pandas as pd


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
