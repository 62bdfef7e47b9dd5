"""The service runs as a process, as the README starts it, against a real server."""

import json
import socket
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection

import pandas as pd
import psutil
import pytest

from implicitce import ImplicitCE
from implicitce.serving.server import ServerSettings, start_server

HISTORY = {"chess-2.example": 3, "chess-18.example": 1, "unheard-of.example": 1}
FALLBACK = {"source": "fallback", "recommendations": ["@a", "@b"], "topics": {}}


@pytest.fixture(scope="module")
def service(examples):
    @contextmanager
    def start(server, deadline=60):
        command = [sys.executable, "-u", examples / "signup_service.py", "--server", server]
        command += ["--port", "0", "--deadline", str(deadline), "--fallback", "@a", "@b", "@c"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
            try:
                assert "Running on" in process.stdout.readline()
                sockets = psutil.Process(process.pid).net_connections()
                (address,) = [each.laddr for each in sockets if each.status == "LISTEN"]
                assert address.ip == "127.0.0.1"
                yield address
            finally:
                process.terminate()

    return start


def serving(demo):
    return start_server(
        ServerSettings(model_base_path=demo / "serving_scann", model_name="demo", port=0)
    )


@pytest.fixture(scope="module")
def address(service, demo):
    with serving(demo) as server, service(server.address) as address:
        yield address


def sign_up(address, body):
    connection = HTTPConnection(*address, timeout=120)
    connection.request("POST", "/signup", body if isinstance(body, bytes) else json.dumps(body))
    with connection.getresponse() as response:
        return response.status, json.load(response)


def test_a_newcomer_gets_the_models_own_answers(address, demo):
    model = ImplicitCE.load(demo)
    rows = pd.DataFrame({"user_id": "new", "item_id": list(HISTORY), "weight": HISTORY.values()})
    topics = model.topics(rows).set_index("topic").probability.nlargest(3).to_dict()
    status, welcome = sign_up(address, {"history": HISTORY, "k": 4})
    assert (status, welcome["source"]) == (200, "history")
    assert welcome["recommendations"] == list(model.recommend(rows, k=4).item_id)
    assert welcome["topics"] == pytest.approx(topics, abs=1e-4)
    assert next(iter(welcome["topics"])) == "chess"


@pytest.mark.parametrize("history", [{}, {"unheard-of.example": 1}])
def test_a_stranger_gets_popular_items_and_no_topics(history, address):
    status, welcome = sign_up(address, {"history": history})
    assert (status, welcome["source"], welcome["topics"]) == (200, "popular", {})
    assert len(set(welcome["recommendations"])) == 5


@pytest.mark.parametrize(
    ("body", "field"),
    [
        (b"history=chess", []),
        (b'{"history": {"\xff": 1}}', []),
        (b'{"history": {"\\ud800": 1}}', []),
        ({}, ["history"]),
        ({"history": ["a"]}, ["history"]),
        ({"history": dict.fromkeys(range(10_001), 1)}, ["history"]),
        ({"history": {"": 1}}, ["history", "", "[key]"]),
        *[({"history": {"a": bad}}, ["history", "a"]) for bad in (-1, "3", True, float("inf"))],
        *[({"history": {}, "k": bad}, ["k"]) for bad in (0, 101, 1.5)],
        ({"history": {}, "top": 3}, ["top"]),
    ],
)
def test_a_bad_request_is_refused_by_field(body, field, address):
    status, answer = sign_up(address, body)
    assert (status, [error["field"] for error in answer["errors"]]) == (400, [field])


def test_a_server_that_is_silent_and_then_down_gives_the_fallback(service):
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        service(f"127.0.0.1:{silent.getsockname()[1]}", deadline=0.2) as address,
    ):
        assert sign_up(address, {"history": HISTORY, "k": 2}) == (200, FALLBACK)
        silent.shutdown(socket.SHUT_RDWR)  # refuses from now on, and keeps the port
        assert sign_up(address, {"history": HISTORY, "k": 2}) == (200, FALLBACK)
