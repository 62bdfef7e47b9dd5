"""What the server does only for implicitce's own exports."""

import urllib.request
from contextlib import closing

import grpc
import numpy as np
import pytest
import tensorflow as tf
from prometheus_client.parser import text_string_to_metric_families

from implicitce.serving.limits import MAX_FILTER, MAX_HISTORY, MAX_K
from implicitce.serving.requests import serialize_example
from implicitce.serving.servable import Servable
from implicitce.serving.server import exports
from implicitce.serving.server.config_files import CPUS


@pytest.fixture(scope="module")
def caller(serving, exported, tmp_path_factory):
    monitoring = tmp_path_factory.mktemp("monitoring") / "config"
    monitoring.write_text("prometheus_config { enable: true }")
    flags = {"rest_api_port": -1, "monitoring_config_file": monitoring, "max_reply_values": 20_000}
    with serving(exported.scann.parent, **flags) as caller:
        yield caller


@pytest.fixture(scope="module")
def graph(exported):
    """The export with no server in between."""
    with closing(Servable(exported.scann)) as servable:
        yield servable


@pytest.fixture(scope="module")
def ids(model):
    return [item.encode() for item in model.scorer.input_ids]


def columns(item_ids, weights, length, k):
    return {
        "item_ids": np.array(item_ids, object),
        "weights": np.array(weights, np.float32),
        "length": np.array(length, np.int32),
        "k": np.array(k, np.int32),
    }


def examples(*rows):
    return {"examples": np.array(rows, object)}


@pytest.fixture(scope="module")
def requests(model, ids):
    """For each signature, requests of unlike sizes."""
    items = [item.encode() for item in model.scorer.item_ids]

    def rows(pool, **more):
        return [
            examples(serialize_example(pool[:3], [], 2, **more)),
            examples(serialize_example(pool[3:20], [2, 0], exclude=items[:50], **more), b"\xff"),
            examples(serialize_example(pool[5:9], [], 900, allow=items[9:13], **more)),
            examples(serialize_example([], [], 0)),
        ]

    return {
        "recommend": [
            columns([ids[:5]], [[3, 1]], [9], [3]),  # too few weights, too long a length
            columns([ids[5:7], ids[7:9]], [[1, 2, 3], [4, 5, 6]], [2], [7]),  # one k for both
            columns([ids[9:30]], [[2] * 21], [20], [900]),
            columns([[]], [[]], [-1], [-1]),
        ],
        "serving_default": rows(ids),
        "embed": rows(ids),
        "explain": rows(ids, target_item=items[:1]),
        "similar_items": rows(items),
    }


def assert_same(reply, expected):
    assert reply.keys() == expected.keys()
    for name, array in expected.items():
        assert reply[name].shape == array.shape, name
        if array.dtype == np.float32:
            np.testing.assert_allclose(reply[name], array, rtol=1e-4, atol=1e-4)
        elif name != "item_ids":
            assert (reply[name] == array).all()
        else:  # rounding may swap two items that all but tie
            assert (np.sort(reply[name]) == np.sort(array)).all()


def while_busy(caller, runs, eventually, signature, inputs):
    """Replies to requests that arrive while every worker is held up."""
    runs.gate.clear()
    calls, full_batch = [], examples(*[b""] * 12)
    for busy in range(1, CPUS + 1):
        calls.append(caller.stub.Predict.future(caller.request("embed", **full_batch), 60))
        eventually(lambda busy=busy: len(runs.feeds) == busy)
    calls += [caller.stub.Predict.future(caller.request(signature, **one), 60) for one in inputs]
    runs.settle(caller)
    runs.gate.set()
    replies = [call.result().outputs for call in calls][CPUS:]
    return [{name: tf.make_ndarray(reply[name]) for name in reply} for reply in replies]


@pytest.mark.parametrize(
    "signature", ["recommend", "serving_default", "embed", "explain", "similar_items"]
)
def test_what_queues_up_runs_as_one_batch_with_unchanged_answers(
    caller, graph, requests, runs, eventually, signature
):
    replies = while_busy(caller, runs, eventually, signature, requests[signature])
    assert runs.rows[CPUS:] == [5]
    for reply, inputs in zip(replies, requests[signature], strict=True):
        assert_same(reply, graph.run(signature, inputs))


def test_wide_and_odd_requests_keep_out_of_others_batches(caller, graph, ids, runs, eventually):
    odd = tf.train.Example.FromString(serialize_example(ids[:2], [], 3))
    odd.features.feature["weights"].int64_list.value.append(1)
    usual, wide = serialize_example(ids[:2], [], 20), serialize_example(ids * 20, [])
    inputs = [examples(row) for row in (usual, wide, odd.SerializeToString(), usual)]
    replies = while_busy(caller, runs, eventually, "serving_default", inputs)
    assert sorted(runs.rows[CPUS:]) == [1, 1, 2]
    for reply, one in zip(replies, inputs, strict=True):
        assert_same(reply, graph.run("serving_default", one))


def test_batching_can_be_turned_off(serving, exported, requests, runs, eventually):
    with serving(exported.stock.parent, enable_batching=False, enable_model_warmup=False) as caller:
        while_busy(caller, runs, eventually, "recommend", requests["recommend"])
    assert sorted(runs.rows[CPUS:]) == [1, 1, 1, 2]


def test_a_large_request_runs_in_slices(caller, graph, ids, runs, monkeypatch):
    monkeypatch.setattr(exports, "RUN_BYTES", 40 * 4 * 32 * 1000)
    inputs = columns(np.reshape(ids[:200], [100, 2]), np.ones([100, 2]), [2], range(100))
    reply = caller.ask("recommend", **inputs)
    assert runs.rows == [40, 40, 20]
    assert_same(reply, graph.run("recommend", inputs))


def test_no_rows_give_no_rows(caller):
    assert caller.ask(**examples())["count"].shape == (0,)


@pytest.mark.parametrize(
    ("signature", "limit", "build"),
    [
        ("recommend", MAX_HISTORY, lambda n: columns([[b"a"] * (n + 1)], [[]], [n], [1])),
        ("recommend", MAX_K, lambda n: columns([[b"a"]], [[1]], [1], [n])),
        ("embed", MAX_HISTORY, lambda n: examples(b"", serialize_example([b"a"] * n, []))),
        ("", MAX_K, lambda n: examples(serialize_example([], [], n))),
        ("", MAX_FILTER, lambda n: examples(serialize_example([], [], exclude=[b"a"] * n))),
        ("", MAX_FILTER, lambda n: examples(serialize_example([], [], allow=[b"a"] * n))),
        ("recommend", 200, lambda n: columns([[b"a"]] * n, [[1]] * n, [1], [100])),  # the reply
    ],
)
def test_a_limit_is_met_and_not_passed(caller, signature, limit, build):
    caller.ask(signature, **build(limit))
    with pytest.raises(grpc.RpcError, match="the limit is") as caught:
        caller.ask(signature, **build(limit + 1))
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "inputs",
    [
        columns([b"a"], [[1]], [1], [1]),
        columns([[b"a"]], [[1]], [1], 1),
        columns([[b"a"]] * 2, [[1]], [1], [1]),
        columns([[b"a"]] * 3, [[1]] * 3, [1, 1], [1]),
        columns(np.empty([10**12, 0]), np.empty([10**12, 0]), [1], [1]),
    ],
)
def test_shapes_that_disagree_or_are_absurd_are_refused(caller, inputs):
    with pytest.raises(grpc.RpcError) as caught:
        caller.ask("recommend", **inputs)
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT


def test_unknown_ids_and_users_are_counted(caller, ids):
    def counts():
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = direct.open(f"http://{caller.server.rest_address}/monitoring/prometheus/metrics")
        families = text_string_to_metric_families(page.read().decode())
        totals = {family.name: sum(s.value for s in family.samples) for family in families}
        names = ["users", "users_without_known_item", "ids", "unknown_ids"]
        return np.array([totals[f"implicitce_{name}"] for name in names])

    before = counts()
    rows = [[ids[0], ids[0], b"new", ids[1], b"unread"], [b"new", b"newer", b"", b"", b""]]
    request = caller.request("recommend", **columns(rows, [[1, 1, 1, 0]] * 2, [4, 5], [1]))
    request.output_filter.append("scores")
    assert list(caller.send(request).outputs) == ["scores"]
    assert (counts() - before).tolist() == [2, 1, 4, 3]
    caller.ask("embed", **examples(serialize_example([b"gone", ids[0], b"new"], [float("nan")])))
    caller.ask("similar_items", **examples(serialize_example([b"new"], [])))
    assert (counts() - before).tolist() == [3, 1, 6, 4]
