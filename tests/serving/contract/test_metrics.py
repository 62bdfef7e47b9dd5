import re
from collections import Counter

from .callers import refusal


def scrape(rest):
    """Values by name and labels. Prometheus's Python parser would rename the counter."""
    reply = rest.call("GET", "/monitoring/prometheus/metrics")
    assert (reply.status, reply.content_type) == (200, "text/plain")
    lines = re.findall(r"^:tensorflow:serving:(\S+)\{(.*)\} (\S+)$", reply.body.decode(), re.M)
    return Counter(
        {
            (name, frozenset(re.findall(r'(\w+)="(.*?)"', labels))): float(value)
            for name, labels, value in lines
        }
    )


def test_requests_are_counted_and_successes_timed(rpc, rest):
    before = scrape(rest)
    for _ in range(2):
        rpc.ask("total", x=[1.0])
    assert refusal(rpc.ask, "total", x=[1]) == "INVALID_ARGUMENT"
    assert rest.predict("total", inputs=[1]).status == 200
    assert rest.predict("total", inputs=["1"]).refusal == 400
    change = scrape(rest) - before

    def added(name, **labels):
        return change[name, frozenset({"model_name": "affine", **labels}.items())]

    assert added("request_count", status="OK") == 3
    assert added("request_count", status="INVALID_ARGUMENT") == 2
    assert added("request_latency_count", API="Predict", entrypoint="GRPC") == 2
    assert added("request_latency_count", API="predict", entrypoint="REST") == 1
    assert added("runtime_latency_count", API="Predict", runtime="TF1") == 3


def test_warm_up_is_timed(rest):
    warmed = [dict(labels) for name, labels in scrape(rest) if name == "model_warmup_latency_count"]
    assert {w["status"] for w in warmed if w["model_path"].endswith("newest/0010")} == {"OK"}
