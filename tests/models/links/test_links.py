import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE
from implicitce.interactions.synthetic import generate
from implicitce.models.history import History
from implicitce.models.shortlist import shortlist


def table(items_of):
    pairs = [(f"u{user}", item) for user, items in enumerate(items_of) for item in items]
    return pd.DataFrame(pairs, columns=["user_id", "item_id"])


def fitted(target_of):
    """Too many unrelated items for four dimensions, so only links can do well."""
    owned = np.random.default_rng(0).integers(600, size=(1500, 3))
    return ImplicitCE(dimensions=4, units=8, epochs=2).fit(table(owned), table(target_of(owned)))


@pytest.fixture(scope="module")
def accessories():
    return fitted(lambda owned: np.char.add("case-", owned.astype(str)))


def test_links_hold_what_embeddings_cannot(accessories):
    asked = table([[item] for item in range(100)])
    linked, plain = (
        np.mean(model.recommend(asked, 1).item_id == "case-" + np.sort(asked.item_id.astype(str)))
        for model in (accessories, accessories.embeddings_only())
    )
    assert linked > 0.9
    assert plain < 0.3
    assert accessories.embed(asked).equals(accessories.embeddings_only().embed(asked))


def test_shared_ids_link_to_themselves_even_outside_the_auxiliary_vocabulary():
    auxiliary = table([str(user), f"town-{user % 9}"] for user in range(900))
    target = table([user, (user + 1) % 900] for user in range(900))
    model = ImplicitCE(dimensions=4, units=8, epochs=2).fit(auxiliary, target)
    assert list(model.recommend(table([[7], [500]]), 1).item_id) == ["7", "500"]


def test_ids_that_agree_by_chance_do_not():
    model = fitted(lambda owned: (owned + 1) % 600)
    assert list(model.training.link_exponents) == ["across"]
    assert list(model.recommend(table([[7]]), 1).item_id) == ["8"]


def test_the_order_of_a_long_history_decides_nothing(accessories):
    items = np.arange(300, dtype=np.int32)
    both = History(np.stack([items, items[::-1]]), np.ones((2, 300), np.float32))
    forward, backward = np.asarray(accessories.scorer.scores(both))
    np.testing.assert_allclose(forward, backward, rtol=1e-5, atol=1e-4)


def test_the_shortlist_has_each_item_once_with_all_its_gains():
    found, linked = np.array([[5, 2, -1], [1, -1, -1]], "i"), np.array([[2, 7, 7, 9], [0] * 4], "i")
    gains = np.array([[0.5, 1, 2, 0], [0, 0, 0, 0]], "f")
    rows = zip(
        *(
            np.asarray(part).tolist()
            for part in shortlist(found, linked, gains, np.array([5, 5], "i"))
        ),
        strict=True,
    )
    kept = [sorted(pair for pair in zip(*row, strict=True) if pair[0] >= 0) for row in rows]
    assert kept == [[(2, 0.5), (5, 0), (7, 3)], [(1, 0)]]


def test_a_kind_of_link_is_not_starved_by_the_others():
    data = generate(users=600, auxiliary_items=48, target_items=48, items_per_user=4)
    visits, follows = (side.to_table().to_pandas() for side in (data.auxiliary, data.target))
    users = data.auxiliary.users
    shops = pd.DataFrame({"user_id": users, "item_id": users + "-shop", "weight": 1.0})
    model = ImplicitCE(dimensions=4, units=4, epochs=3).fit(
        pd.concat([visits, shops]),
        pd.concat([follows, visits[::3], shops, shops.assign(user_id=users[::-1])]),
    )
    assert "repeat" in model.training.link_exponents
