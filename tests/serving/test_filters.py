"""`exclude`, `allow` and the blocklist, against a plain sort of the model's scores."""

import shutil
from contextlib import closing

import numpy as np
import pytest

from implicitce import ImplicitCE
from implicitce.models.blocklist import write_blocklist
from implicitce.serving.requests import serialize_example
from implicitce.serving.servable import Servable

K = 10


@pytest.fixture(scope="module")
def users(large):
    """Histories, and each one's catalogue from best to worst. The last knows no item."""
    known = large.new_users.take(slice(40))
    histories = [
        (encoded(known.items[row.indices]), row.data)
        for row in map(known.weights.getrow, range(40))
    ]
    scores = np.vstack([large.model.scores(known), large.model.scorer.arrays["popularity"]])
    ids = np.array(encoded(large.model.catalogue.ids), object)
    return [*histories, ([b"?"], [])], ids[np.argsort(-scores, kind="stable")]


@pytest.fixture(scope="module")
def blocked(users):
    """Everybody's best thirty, and the thousand most popular."""
    return {*users[1][:, :30].flat, *users[1][-1, :1000]}


@pytest.fixture(params=["stock", "scann"])
def servable(request, large_graphs):
    return large_graphs[request.param]


def encoded(ids):
    return [item.encode() for item in ids]


def ask(servable, rows, signature="serving_default"):
    answer = servable.run(signature, {"examples": np.array(rows, object)})
    assert np.isfinite(answer["scores"]).all()
    lists = [list(row[:n]) for row, n in zip(answer["item_ids"], answer["count"], strict=True)]
    assert all(len(set(items) - {b""}) == len(items) for items in lists)
    return lists


def assert_are_the_best(lists, orders, barred):
    hits = 0
    for items, order, own in zip(lists, orders, barred, strict=True):
        assert len(items) == K
        assert not own & set(items)
        hits += len(set([item for item in order if item not in own][:K]) & set(items))
    assert hits >= 0.95 * K * len(lists)


@pytest.mark.parametrize("excluded", [1, 22, 400])
def test_excluding_the_best_gives_the_next_best(servable, users, excluded):
    histories, orders = users
    barred = [set(order[:excluded]) for order in orders]
    rows = [
        serialize_example(*history, exclude=[b"?", *own, *own])
        for history, own in zip(histories, barred, strict=True)
    ]
    assert_are_the_best(ask(servable, rows), orders, barred)


def test_fewer_than_k_are_returned_only_where_fewer_are_eligible(servable, users):
    (history, *_, stranger), orders = users
    for own, order in ((history, orders[0]), (stranger, orders[-1])):
        few = list(order[[5, 2000, -1]])
        rows = [
            serialize_example(*own, exclude=set(order) - set(few)),
            serialize_example(*own, exclude=order),
            serialize_example(*own, allow=[b"?", *few[::-1], *few]),
            serialize_example(*own, allow=few, exclude=few[:1]),
            serialize_example(*own, allow=[b"?"]),
        ]
        assert ask(servable, rows) == [few, [], few, few[1:], []]


def test_an_allow_list_is_ranked_exactly_and_binds_its_own_row_alone(servable, users):
    histories, orders = users
    rng = np.random.default_rng(0)
    places = [np.sort(rng.choice(orders.shape[1], 300, replace=False)) for _ in range(8)]
    rows = [
        serialize_example(*histories[n], allow=rng.permutation(orders[n, chosen]))
        for n, chosen in enumerate(places)
    ]
    free = [serialize_example(*history, allow=[]) for history in histories[-5:]]
    answers = ask(
        servable, [*rows, *free, serialize_example(*histories[0], exclude=orders[0, :900])]
    )
    assert answers[:8] == [list(orders[n, chosen[:K]]) for n, chosen in enumerate(places)]
    assert answers[8:-1] == [ask(servable, [row])[0] for row in free]


@pytest.mark.parametrize("export", ["stock", "scann"])
def test_blocked_items_are_in_no_answer(export, users, blocked, large, tmp_path):
    histories, orders = users
    copy = shutil.copytree(getattr(large, export), tmp_path / "2")
    assert write_blocklist(copy, ["?", *(item.decode() for item in blocked)]) == len(blocked)
    with closing(Servable(copy)) as servable:
        lists = ask(servable, [serialize_example(*history) for history in histories])
        assert_are_the_best(lists, orders, [blocked] * len(lists))
        assert ask(servable, [serialize_example(*histories[0], allow=blocked)]) == [[]]
        similar = ask(servable, [serialize_example(orders[0, :1], [], 500)], "similar_items")[0]
        assert len(set(similar) - blocked) == 500

    model = ImplicitCE.load(copy)
    model.save(tmp_path / "saved")
    for reopened in (model, ImplicitCE.load(tmp_path / "saved")):
        ranked = reopened.recommend(large.new_users.take(slice(1)), 10**6)
        assert set(encoded(ranked.item_id)) == set(orders[0]) - blocked
        assert not blocked & set(encoded(reopened.similar_items(ranked.item_id[0], 500).item_id))
