"""The exported graphs, asked through the server: one suite for exact and partitioned search."""

from concurrent.futures import ThreadPoolExecutor

import grpc
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

from implicitce.serving.client import recommend
from implicitce.serving.limits import MAX_HISTORY
from implicitce.serving.requests import DEFAULT_K, MAX_WEIGHT


@pytest.fixture(scope="module", params=["stock", "scann"])
def caller(request, large_servers):
    return large_servers[request.param]


@pytest.fixture(scope="module", params=["stock", "scann"])
def graph(request, large_graphs):
    run = large_graphs[request.param].run
    return lambda examples: run("serving_default", {"examples": np.array(examples, object)})


@pytest.fixture(scope="module")
def ids(large):
    return list(large.model.scorer.input_ids[::97])


def example(item_ids=(), weights=(), k=()):
    message = tf.train.Example()
    feature = message.features.feature
    for item in item_ids:
        feature["item_ids"].bytes_list.value.append(item.encode())
    for weight in weights:
        feature["weights"].float_list.value.append(weight)
    for value in k:
        feature["k"].int64_list.value.append(value)
    return message.SerializeToString()


def columns(caller, item_ids, weights, length, k):
    return caller.ask(
        "recommend",
        item_ids=np.array(item_ids, object),
        weights=np.array(weights, np.float32),
        length=np.array(length, np.int32),
        k=np.array(k, np.int32),
    )


def assert_same(answer, row, other, other_row=0):
    count = answer["count"][row]
    assert count == other["count"][other_row]
    assert answer["known_items"][row] == other["known_items"][other_row]
    assert list(answer["item_ids"][row, :count]) == list(other["item_ids"][other_row, :count])
    np.testing.assert_allclose(
        answer["scores"][row, :count], other["scores"][other_row, :count], rtol=1e-5, atol=1e-5
    )
    assert set(answer["item_ids"][row, count:]) <= {b""}
    assert not answer["scores"][row, count:].any()


def test_signatures_are_as_documented(caller, ids, large):
    ranked = {"item_ids": (1, 3), "scores": (1, 3), "count": (1,), "known_items": (1,)}
    examples = [example(ids[:2], k=[3])]
    embedded = caller.ask("embed", examples=examples)
    for answer, shapes in [
        (columns(caller, [ids[:2]], [[1, 1]], [2], [3]), ranked),
        (caller.ask(examples=examples), ranked | {"embedding": (1, 32)}),
        (embedded, {"embedding": (1, 32), "known_items": (1,), "embedding_space": (1,)}),
    ]:
        assert {name: value.shape for name, value in answer.items()} == shapes
    assert embedded["embedding_space"].tolist() == [large.model.embedding_space.encode()]


def test_the_server_answers_as_the_python_model(caller, ids, large):
    history = dict(zip([*ids[:3], "never seen"], [3.0, 1.0, 7.0, 2.0], strict=True))
    frame = pd.DataFrame({"user_id": "u", "item_id": history.keys(), "weight": history.values()})
    everything = large.model.recommend(frame, 10**6).set_index("item_id")["score"]
    items, scores = zip(*recommend(caller.address, "model", history, 10), strict=True)
    np.testing.assert_allclose(scores, everything[list(items)], rtol=1e-5, atol=1e-5)
    assert len(set(items) & set(everything.index[:10])) >= 5  # recall is promised only on average
    answer = caller.ask(examples=[example(history, history.values())])
    assert [item.decode() for item in answer["item_ids"][0]] == list(items)
    embedding = large.model.embed(frame).drop(columns="user_id")
    np.testing.assert_allclose(answer["embedding"], embedding, rtol=1e-5, atol=1e-5)


def test_odd_rows_equal_their_plain_forms(graph, ids):
    a, b, c = ids[:3]
    plain = example([a, b], [3, 1])
    mistyped = tf.train.Example.FromString(plain)
    mistyped.features.feature["weights"].int64_list.value.extend([3, 1])
    pairs = [
        (example([a, b, a], [1, 1, 2]), plain),  # repeats add up before they are weighted
        (example([a, a, b, a]), plain),
        (example(["?", a, "", b], [9, 3, 9, 1]), plain),
        (example([a, b, c, c, c, a], [3, 1, 0, -2, np.nan, -np.inf]), plain),
        (example([a, b], [3]), plain),
        (example([a, b], [3, 1, 8, 8]), plain),
        (example([a, b], [3, 1], [DEFAULT_K, 2]), plain),
        (example([a, b], [np.inf, 3e38]), example([a, b], [MAX_WEIGHT] * 2)),
        (example([a] * MAX_HISTORY + [b]), example([a], [MAX_HISTORY])),
        (example(["?"]), example()),
        (b"\xff not an Example", example()),
        (plain[:-3], example()),
        (mistyped.SerializeToString(), example()),
    ]
    together = graph([odd for odd, _ in pairs])
    assert np.isfinite(together["embedding"]).all()
    assert (together["count"] == DEFAULT_K).all()
    for row, (odd, expected) in enumerate(pairs):
        assert_same(together, row, graph([expected]))
        assert_same(together, row, graph([odd]))


def test_a_user_with_no_known_item_gets_the_popular_items(caller, large):
    catalogue = large.model.catalogue
    answer = columns(caller, [[]], [[]], [0], [5])
    found = catalogue.positions([item.decode() for item in answer["item_ids"][0]])
    assert list(catalogue.user_counts[found]) == sorted(catalogue.user_counts)[:-6:-1]
    assert answer["known_items"].tolist() == [0]


def test_length_hides_padding_and_is_clamped(caller, ids):
    a, b = ids[:2]
    padded = columns(caller, [[a, b, a, a]] * 3, [[2, 1, 2, 2]] * 3, [2, 99, -1], [4])
    assert_same(padded, 0, columns(caller, [[a, b]], [[2, 1]], [2], [4]))
    assert_same(padded, 1, columns(caller, [[a, b]], [[6]], [2], [4]))
    assert_same(padded, 2, columns(caller, [[]], [[1, 1]], [0], [4]))


def test_each_row_has_its_own_k_and_its_own_search(graph, large):
    size = len(large.model.catalogue)
    ks = [1, 10, 10, 10, 10, 33, 700, size, 2**40, 0, -5, -(2**40)]
    users = large.new_users
    examples = [example(users.items[users.weights[n].indices], k=[k]) for n, k in enumerate(ks)]
    together = graph(examples)
    assert together["count"].tolist() == np.clip(ks, 0, size).tolist()
    for row, count in enumerate(together["count"]):
        assert len(set(together["item_ids"][row, :count]) - {b""}) == count
        assert (np.diff(together["scores"][row, :count]) <= 0).all()
        alone = graph([examples[row]])
        if count < 100:
            assert_same(together, row, alone)
        else:  # rounding may swap neighbours in a long list
            assert set(together["item_ids"][row, :count]) == set(alone["item_ids"][0])


def test_an_empty_batch_has_an_empty_answer(caller):
    assert caller.ask(examples=np.array([], object))["count"].shape == (0,)


@pytest.mark.parametrize(
    "inputs",
    [
        (["a"], [1], [1], [1]),
        ([["a"]], [1], [1], [1]),
        ([[["a"]]], [[[1]]], [1], [1]),
        ([["a"], ["b"]], [[1]], [1, 1], [1, 1]),
        ([["a"]], [[1]], [1, 1], [1]),
        ([["a"]], [[1]], [1], [[1, 2]]),
    ],
)
def test_tensors_that_are_no_batch_are_refused(caller, inputs):
    with pytest.raises(grpc.RpcError) as caught:
        columns(caller, *inputs)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_concurrent_callers_get_their_own_answers(caller, ids):
    requests = [[example([item], k=[5 + 9 * n]), b"\xff"] for n, item in enumerate(ids[:8])] * 8
    with ThreadPoolExecutor(16) as threads:
        answers = list(threads.map(lambda examples: caller.ask(examples=examples), requests))
    for examples, answer in zip(requests, answers, strict=True):
        assert_same(answer, 0, caller.ask(examples=examples))
