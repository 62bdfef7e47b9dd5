import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from implicitce import ImplicitCE, InputError, Like2Vec

PAIR = ["user_id", "item_id"]


@pytest.fixture(scope="module", params=["default", "repeats", "paper", "cosine", "regression"])
def case(request, model, split):
    """A model, and the histories of users whom it has not met."""
    known, new = split.known, split.test.take(slice(60))
    if request.param == "default":
        return model, new.auxiliary.to_table().to_pandas()
    if request.param in ("cosine", "regression"):
        fitted = Like2Vec(dimensions=16, min_steps=40_000, scoring=request.param).fit(known.target)
        return fitted, new.target.to_table().to_pandas()
    target, small = known.target.to_table(), {"dimensions": 16, "units": 32, "epochs": 5}
    if request.param == "repeats":
        target = pa.concat_tables([target, known.auxiliary.to_table()])
        fitted = ImplicitCE(**small).fit(known.auxiliary, target)
        assert "repeat" in fitted.training.link_exponents
    else:
        fitted = ImplicitCE(preset="paper", similarity="euclidean", item_bias=True, **small)
        fitted.fit(known.auxiliary, target)
    return fitted, new.auxiliary.to_table().to_pandas()


def scores(model, histories):
    return model.recommend(histories, 10**6).set_index(PAIR).score


def test_contributions_add_up_to_the_gain_over_an_empty_history(case):
    model, histories = case
    ranked = model.recommend(histories, 3)
    empty = scores(model, pd.DataFrame({"user_id": ["u"], "item_id": ["?"]}))["u"]
    totals = model.explain(histories, ranked).groupby(PAIR, sort=False).contribution.sum()
    np.testing.assert_allclose(totals, ranked.score - empty[ranked.item_id].values, 1e-4, 1e-4)


def test_the_top_contributor_matters_more_than_a_random_item(case):
    model, histories = case
    ranked = model.recommend(histories, 1)
    parts = model.explain(histories, ranked).groupby("user_id")

    def loss(removed):
        gone = pd.MultiIndex.from_frame(removed[["user_id", "history_item_id"]])
        others = histories[~histories.set_index(PAIR).index.isin(gone)]
        return (ranked.set_index(PAIR).score - scores(model, others)).dropna()

    top, random = loss(parts.head(1)), loss(parts.sample(1, random_state=0))
    assert top.mean() > max(2 * random.mean(), 0)
    assert (top >= random - 1e-6).mean() > 0.85


def test_what_cannot_be_explained_is_named(model, split):
    histories = split.test.auxiliary
    for user, item, cause in [
        (histories.users[0], "nothing", "'nothing': it is not in the catalogue"),
        ("nobody", model.catalogue.ids[0], "'nobody': no history"),
    ]:
        with pytest.raises(InputError, match=cause):
            model.explain(histories, pd.DataFrame({"user_id": [user], "item_id": [item]}))
