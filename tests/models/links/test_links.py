from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from implicitce import ImplicitCE
from implicitce.interactions.synthetic import generate
from implicitce.models.history import History
from implicitce.models.links.totals import Followed, slopes, totals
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


def test_the_gradient_of_the_totals_is_that_of_finite_differences():
    rng = np.random.default_rng(0)
    affinities, deviations = rng.random((2, 5), "f")
    evidence, kinds = rng.random((9, 7), "f"), rng.integers(2, size=9, dtype="i1")
    first_pairs, first_links = np.array([0, 2, 2, 5]), np.array([0, 1, 4, 5, 7, 9])
    links = Followed(first_pairs, first_links, affinities, deviations, kinds, evidence)
    exponents = np.float32([[0.1], [3]]) + rng.random((2, 7), "f") / 4  # one kind is in excess
    kept, by_sums = np.ones(2, "f"), rng.random((3, 4), "f") * np.float32([1e-4, 1e-10, 1e-4, 1])

    def formula(exponents):
        boost = np.add.reduceat(np.exp((evidence * exponents[kinds]).sum(1)), first_links[:-1])
        excess = np.log(np.maximum(boost / 1e4, 1))
        terms = [boost, boost * (boost + 2 * deviations), boost * affinities, excess**2]
        return np.array([np.stack(terms, 1)[a:b].sum(0) for a, b in pairwise(first_pairs)])

    strengths, boosts, sums = totals(links, exponents, kept)
    assert sums[:, 3].any()
    np.testing.assert_allclose(sums, formula(exponents.astype(float)), rtol=1e-4)
    steps = 1e-4 * np.eye(14).reshape(14, 2, 7)
    rises = [formula(exponents + step) - formula(exponents - step) for step in steps]
    expected = (rises * by_sums).sum(axis=(1, 2)) / 2e-4
    found = slopes(links, 2, strengths, boosts, by_sums).sum(0).ravel()
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-5)
