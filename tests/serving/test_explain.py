"""`explain` and `similar_items` in the exports, against the Python model."""

import numpy as np
import pandas as pd
import pytest

from implicitce.serving.requests import serialize_example


@pytest.fixture(scope="module", params=["stock", "scann"])
def ask(request, large_graphs):
    servable = large_graphs[request.param]
    return lambda name, *rows: servable.run(name, {"examples": np.array(rows, object)})


def test_explain_gives_pythons_contributions_whatever_else_is_asked(ask, large):
    user = large.new_users.take(slice(1))
    pair = large.model.recommend(user, 1)
    expected = large.model.explain(user, pair)
    ids, weights = [item.encode() for item in user.items], user.weights.toarray()[0]
    target = [pair.item_id[0].encode()]
    answer = ask(
        "explain",
        serialize_example(
            [b"?", *ids, ids[0]],
            [1, weights[0] / 2, *weights[1:], weights[0] / 2],
            target_item=target,
        ),
        serialize_example(ids, weights, 2, target_item=target),
        serialize_example(ids, weights, target_item=[b"?"]),
        serialize_example(ids, weights),
        serialize_example([], [], target_item=target),
        b"\xff",
    )
    assert answer["count"].tolist() == [len(expected), 2, 0, 0, 0, 0]
    for row, count in enumerate(answer["count"]):
        found = [item.decode() for item in answer["item_ids"][row]]
        assert found == [*expected.history_item_id[:count], *[""] * (len(found) - count)]
        parts = np.pad(expected.contribution[:count], (0, len(found) - count))
        np.testing.assert_allclose(answer["contributions"][row], parts, 1e-4, 1e-4)
    assert ask("explain", b"")["count"].tolist() == [0]
    assert ask("explain")["count"].shape == (0,)


def test_the_first_input_keeps_its_name_after_an_unknown_id(ask, large):
    first, target = large.model.scorer.input_ids[0].encode(), large.model.catalogue.ids[0].encode()
    answer = ask("explain", serialize_example([b"?", first], [], target_item=[target]))
    assert answer["item_ids"].tolist() == [[first]]


def test_similar_items_are_the_nearest_by_cosine(ask, large):
    ids, vectors = large.model.catalogue.ids, large.model.item_embeddings()
    given = [[n] for n in range(0, len(ids), 150)] + [[3, 70]]
    rows = [serialize_example([item.encode() for item in ids[own]], []) for own in given]
    answer, hits = ask("similar_items", *rows, serialize_example([b"?"], [])), 0
    assert answer["count"].tolist() == [10] * len(given) + [0]
    for own, items, scores in zip(given, answer["item_ids"], answer["scores"], strict=False):
        mean = vectors[own].mean(axis=0)
        cosines = pd.Series(vectors @ mean / np.linalg.norm(mean), ids).drop(ids[own])
        items = [item.decode() for item in items]
        np.testing.assert_allclose(scores, cosines[items], atol=1e-5)
        hits += len(set(items) & set(cosines.nlargest(10).index))
    assert hits >= 0.95 * 10 * len(given)
    in_python = large.model.similar_items(ids[given[-1]])
    assert list(in_python.item_id) == list(cosines.nlargest(10).index)
