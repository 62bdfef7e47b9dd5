"""Failures, from servers that follow a script."""

import json
import pickle
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import grpc
import pytest
import tensorflow as tf
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc

from implicitce.serving.client import Client, Query, ServingError, StatusCode, Tls, retries, topics

OUTPUTS = {"item_ids": [["a", ""]], "scores": [[0.5, 0.0]], "count": [1], "known_items": [2]}
HTTP = {
    StatusCode.OK: 200,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.NOT_FOUND: 404,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
}


class Script:
    """The first calls get `codes`, and the rest an answer."""

    def __init__(self):
        self.codes, self.calls, self.delay, self.outputs = [], 0, 0, OUTPUTS

    def next(self):
        self.calls += 1
        time.sleep(self.delay)
        return self.codes.pop(0) if self.codes else StatusCode.OK


@contextmanager
def grpc_server(script):
    class Service(prediction_service_pb2_grpc.PredictionServiceServicer):
        def Predict(self, request, context):
            if (code := script.next()) != StatusCode.OK:
                context.abort(code, "scripted")
            outputs = {name: tf.make_tensor_proto(v) for name, v in script.outputs.items()}
            return predict_pb2.PredictResponse(outputs=outputs)

    server = grpc.server(ThreadPoolExecutor(2))
    prediction_service_pb2_grpc.add_PredictionServiceServicer_to_server(Service(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield f"127.0.0.1:{port}"
    finally:
        server.stop(None)


@contextmanager
def rest_server(script, pause=0, hang_up=False, tls=None):
    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            status = HTTP[script.next()]
            body = json.dumps(
                {"outputs": script.outputs} if status == 200 else {"error": "scripted"}
            )
            self.close_connection = hang_up
            with suppress(ConnectionError):
                for byte in f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}":
                    self.wfile.write(byte.encode())
                    time.sleep(pause)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tls.ca)
            context.load_cert_chain(tls.certificate, tls.key)
            context.verify_mode = ssl.CERT_REQUIRED
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http{'s' * bool(tls)}://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture(params=[grpc_server, rest_server])
def script(request):
    script = Script()
    with request.param(script) as script.address:
        yield script


@pytest.fixture
def closed_port():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{unheard.getsockname()[1]}"


def patient(address, timeout=60, **options):
    """The default deadline is too short for a busy machine."""
    return Client(address, timeout=timeout, **options)


def failure(address, **options):
    with patient(address, **options) as client, pytest.raises(ServingError) as raised:
        client.recommend(["x"])
    return raised.value


def test_a_busy_server_is_asked_again_after_growing_pauses(script, monkeypatch):
    pauses = []
    clock = SimpleNamespace(monotonic=time.monotonic, sleep=pauses.append)
    monkeypatch.setattr(retries, "time", clock)
    script.codes = [StatusCode.UNAVAILABLE] * 7
    assert failure(script.address).code() == StatusCode.UNAVAILABLE
    with patient(script.address) as client:
        assert client.recommend(["x"]).items == [("a", 0.5)]
    assert (script.calls, len(set(pauses))) == (8, 6)
    for pause, longest in zip(pauses, [0.05, 0.1, 0.2] * 2, strict=True):
        assert longest / 2 <= pause <= longest


def test_no_other_failure_is_retried(script):
    final = [code for code in HTTP if code not in (StatusCode.OK, StatusCode.UNAVAILABLE)]
    script.codes = list(final)
    errors = [failure(script.address) for _ in final]
    assert [(error.code(), error.details()) for error in errors] == [(c, "scripted") for c in final]
    assert isinstance(errors[0], grpc.RpcError)


def test_an_error_can_be_sent_to_another_process(script):
    """Dask has every error pickled with its cause and its context, as here."""
    script.codes = [StatusCode.NOT_FOUND]
    error = failure(script.address)
    copy, *_ = pickle.loads(pickle.dumps([error, error.__cause__, error.__context__]))
    assert (copy.code(), copy.details()) == (StatusCode.NOT_FOUND, "scripted")


def test_no_pause_outlasts_the_deadline(script):
    script.codes = [StatusCode.UNAVAILABLE]
    assert failure(script.address, backoff=200).code() == StatusCode.UNAVAILABLE
    assert script.calls == 1


def test_the_deadline_covers_all_batches(script):
    script.delay = 0.2
    with Client(script.address, batch_size=1) as client, pytest.raises(ServingError) as raised:
        client.recommend_batch([Query([])] * 10, timeout=0.5)
    assert raised.value.code() == StatusCode.DEADLINE_EXCEEDED
    assert script.calls <= 3


def test_a_trickling_reply_meets_the_deadline():
    with rest_server(Script(), pause=0.05) as address:
        assert failure(address, timeout=0.3).code() == StatusCode.DEADLINE_EXCEEDED


def test_a_connection_closed_while_idle_costs_no_retry():
    with rest_server(Script(), hang_up=True) as address, patient(address, retries=0) as client:
        assert [client.recommend([]).item_ids for _ in range(3)] == [["a"]] * 3


@pytest.mark.parametrize("scheme", ["", "http://"])
def test_an_absent_server_is_unavailable(scheme, closed_port):
    assert failure(scheme + closed_port, retries=1).code() == StatusCode.UNAVAILABLE


def test_the_environments_proxy_is_not_used(script, closed_port, monkeypatch):
    for name in ("http_proxy", "https_proxy", "grpc_proxy", "all_proxy"):
        monkeypatch.setenv(name, f"http://{closed_port}")
    for name in ("no_proxy", "NO_PROXY", "no_grpc_proxy"):
        monkeypatch.delenv(name, raising=False)
    with patient(script.address) as client:
        assert client.recommend([]).known_items == 2


@pytest.mark.parametrize("lists", [{"exclude": ["a"]}, {"allow": ["b"]}, {"allow": []}])
def test_a_model_that_ignores_a_filter_is_caught(script, lists):
    with patient(script.address) as client, pytest.raises(ServingError, match="rules out"):
        client.recommend([], **lists)


def test_https_checks_both_sides(tls):
    with rest_server(Script(), hang_up=True, tls=tls) as address:
        with patient(address, tls=tls, retries=0) as client:
            assert [client.recommend([]).item_ids for _ in range(3)] == [["a"]] * 3
        assert "CERTIFICATE_VERIFY_FAILED" in failure(address, retries=0).details()
        assert failure(address, tls=Tls(tls.ca), retries=0).code() == StatusCode.UNAVAILABLE


def test_topics_come_likeliest_first(script):
    script.outputs = OUTPUTS | {"topics": [["a", "é", "c"]], "probabilities": [[0.25, 0.5, 0.25]]}
    assert topics(script.address, "default", {}) == [("é", 0.5), ("a", 0.25), ("c", 0.25)]


def test_another_kind_of_model_is_an_error(script):
    script.outputs = {"y": [3.0]}
    assert failure(script.address).code() == StatusCode.INTERNAL


def test_a_version_cannot_be_part_of_a_path(closed_port):
    with pytest.raises(TypeError):
        Client(f"http://{closed_port}", version="1/../../other")


@pytest.mark.parametrize(
    "options",
    [
        {"version": 1, "label": "a"},
        {"batch_size": 0},
        {"timeout": 0},
        {"retries": -1},
        {"tls": Tls()},
    ],
)
def test_contradictory_options_are_refused(options, closed_port):
    with pytest.raises(ValueError, match=r"version|batch_size|timeout|https"):
        Client(f"http://{closed_port}", **options)
