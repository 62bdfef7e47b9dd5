"""What REST adds to TF Serving's contract: limits, and the answers of an export."""

import base64
import gc
import gzip
import json
import threading
import tracemalloc
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import numpy as np
import pytest

from implicitce.serving.requests import serialize_example
from implicitce.serving.server import rest
from implicitce.serving.server.admission import Ticket

LIMIT = 2**20
PREDICT = "/v1/models/model:predict"
GZIP = {"Content-Encoding": "gzip"}


def body_of(size=0):
    return b'{"inputs": {"x": [1], "offset": [2]}}'.ljust(size)


def connection_to(caller):
    return closing(HTTPConnection(caller.server.rest_address, timeout=60))


def call(caller, body=None, headers=(), path=PREDICT):
    with connection_to(caller) as connection:
        connection.request("GET" if body is None else "POST", path, body, dict(headers))
        reply = connection.getresponse()
        return reply.status, reply.read()


@contextmanager
def unfinished(caller, promised, sent=b""):
    with connection_to(caller) as connection:
        connection.request("POST", PREDICT, sent, {"Content-Length": promised})
        yield connection


@pytest.fixture(scope="module")
def caller(serving, small_models, tmp_path_factory):
    monitoring = tmp_path_factory.mktemp("rest") / "monitoring.config"
    monitoring.write_text('prometheus_config { enable: true path: "/metrics" }')
    with serving(
        small_models,
        rest_api_port=-1,
        monitoring_config_file=monitoring,
        max_request_bytes=LIMIT,
        max_bytes_in_flight=LIMIT,
    ) as caller:
        yield caller


def test_an_export_answers_the_same_over_rest_as_over_grpc(large_servers, large):
    a, b, c = large.model.scorer.input_ids[:3]
    columns = {
        "item_ids": [[a, b], [c, ""], ["never seen", ""]],
        "weights": [[3.0, 0.1], [1.0, 0.0], [float("nan"), 0.0]],
        "length": [2, 1, 1],
        "k": [5, 2, 3],
    }
    example = serialize_example([a.encode(), b.encode()], [3.0, 0.1], 4)
    wrapped = {"examples": [{"b64": base64.b64encode(example).decode()}]}
    caller = large_servers["scann"]
    for signature, tensors, inputs, known in [
        ("recommend", columns, columns, [2, 1, 0]),
        ("serving_default", {"examples": [example]}, wrapped, [2]),
    ]:
        expected = caller.ask(signature, **tensors)
        assert expected["known_items"].tolist() == known
        rows = [{name: inputs[name][row] for name in inputs} for row in range(len(known))]
        by_column, by_row = (
            json.loads(call(caller, json.dumps({"signature_name": signature, **data}))[1])
            for data in ({"inputs": inputs}, {"instances": rows})
        )
        assert by_column["outputs"].keys() == expected.keys()
        for name, array in expected.items():
            values = by_column["outputs"][name]
            assert values == [row[name] for row in by_row["predictions"]]
            array = array.astype(str) if array.dtype == object else array
            np.testing.assert_array_equal(np.array(values, array.dtype), array)


@pytest.mark.parametrize(("size", "status"), [(0, 200), (LIMIT, 200), (LIMIT + 1, 429)])
def test_the_limit_holds_however_the_body_is_sent(caller, size, status):
    body = body_of(size)
    assert call(caller, body)[0] == status
    assert call(caller, iter([body[:10], body[10:]]))[0] == status  # in chunks
    assert call(caller, gzip.compress(body), GZIP)[0] == status


def test_an_oversized_body_is_refused_before_it_is_sent(caller):
    with unfinished(caller, 10**12) as connection:
        assert connection.getresponse().status == 429


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (lambda: gzip.compress(body_of(50 * LIMIT)), GZIP, 429),
        (lambda: b'{"inputs": {"x": [%bnull], "offset": 1}}' % (b"1," * (LIMIT // 4)), {}, 400),
    ],
    ids=["gzip bomb", "large and mistyped"],
)
def test_refused_bodies_take_bounded_memory_and_leave_none_behind(caller, body, headers, status):
    body = body()
    gc.disable()
    tracemalloc.start()
    try:
        assert [call(caller, body, headers)[0] for _ in range(10)] == [status] * 10
        kept, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
        gc.enable()
    assert kept < 4 * LIMIT
    assert peak < 16 * LIMIT


def test_damaged_gzip_and_other_encodings_are_refused(caller):
    packed = gzip.compress(body_of())
    for body in packed[:-4], packed + b"more", body_of(), b"":
        assert call(caller, body, GZIP)[0] == 400
    assert call(caller, body_of(), {"Content-Encoding": "br"})[0] == 400


def test_overload_is_refused_until_the_caller_hangs_up(caller, eventually, monkeypatch):
    held, grow = [], Ticket.grow
    monkeypatch.setattr(Ticket, "grow", lambda self, size: (grow(self, size), held.append(size)))
    with unfinished(caller, LIMIT):  # a promise alone takes nobody's room
        assert call(caller, body_of(1000))[0] == 200
    held.clear()
    with unfinished(caller, LIMIT, body_of(LIMIT - 1)):
        eventually(lambda: sum(held) == LIMIT - 1)
        assert call(caller, body_of())[0] == 503
        assert call(caller, path="/v1/models/model")[0] == 200
    eventually(lambda: call(caller, body_of(LIMIT))[0] == 200)
    assert b'{model_name="model",status="CANCELLED"}' in call(caller, path="/metrics")[1]


def test_a_body_that_never_ends_meets_the_deadline(serving, small_models):
    with serving(small_models, rest_api_port=-1, rest_api_timeout_in_ms=50) as caller:
        with unfinished(caller, 100, b"{") as connection:
            assert connection.getresponse().status == 504
        assert call(caller, path="/monitoring/prometheus/metrics")[0] == 404  # off by default


def test_small_requests_are_answered_while_a_large_one_is_converted(caller, monkeypatch):
    converting, may_finish, parse = threading.Event(), threading.Event(), rest.parse_request

    def slow_if_large(body):
        if len(body) > LIMIT // 4:
            converting.set()
            may_finish.wait()
        return parse(body)

    monkeypatch.setattr(rest, "parse_request", slow_if_large)
    with unfinished(caller, LIMIT // 2, body_of(LIMIT // 2)) as large:
        try:
            assert converting.wait(60)
            assert call(caller, body_of())[0] == 200
        finally:
            may_finish.set()
        assert large.getresponse().status == 200


def test_a_bug_is_a_500_that_tells_the_caller_nothing(caller, monkeypatch, caplog):
    monkeypatch.setattr(rest, "write_outputs", lambda *_: {}["secret"])
    status, body = call(caller, body_of())
    assert (status, list(json.loads(body))) == (500, ["error"])
    assert b"secret" not in body
    assert "secret" in caplog.text


def test_callers_cannot_grow_the_metrics_or_the_errors(caller):
    for name in "made-up", "made%FF%0A%22up", "made" + "p" * 5000:
        status, body = call(caller, body_of(), path=f"/v1/models/{name}:predict")
        assert status == 404
        assert len(json.loads(body)["error"]) <= 1024
    page = call(caller, path="/metrics")[1]
    assert b"made" not in page
    assert b'{model_name="(unknown)",status="NOT_FOUND"} 3.0' in page
