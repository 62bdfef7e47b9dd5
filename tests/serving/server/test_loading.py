import urllib.request

import pytest
import tensorflow as tf
from tensorflow_serving.apis.prediction_log_pb2 import PredictionLog

from implicitce import InputError

WARMUP = "assets.extra/tf_serving_warmup_requests"


def request(x):
    log = PredictionLog()
    log.predict_log.request.inputs["x"].CopyFrom(tf.make_tensor_proto([x]))
    return log.SerializeToString()


@pytest.fixture
def records(tmp_path):
    def write(*logs):
        with tf.io.TFRecordWriter(str(tmp_path / "records")) as writer:
            for log in logs:
                writer.write(log)
        return (tmp_path / "records").read_bytes()

    return write


def test_each_request_is_replayed_once_before_serving(serving, shelf, records, runs, text_file):
    regress = PredictionLog(regress_log={}).SerializeToString()
    path = shelf.publish(
        1, extra={WARMUP: records(*map(request, [3.0] * 998), regress, request(4.0))}
    )
    monitoring = text_file('prometheus_config { enable: true path: "/metrics" }')
    with serving(path, rest_api_port=-1, monitoring_config_file=monitoring) as caller:
        assert [feeds["x"].item() for feeds in runs.feeds] == [3] * 998 + [4]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = direct.open(f"http://{caller.server.rest_address}/metrics").read().decode()
        assert f'warmup_latency_count{{model_path="{path / "1"}",status="OK"}} 1' in page


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda records: records(request(1.0))[:-3], "corrupt"),
        (lambda records: records(b"\xff"), "corrupt"),
        (lambda records: records(b""), "no request"),
        (lambda records: records(*[request(1.0)] * 1001), "more than 1000"),
        (lambda records: records(request(1.0), request(float("nan"))), "NaN"),
    ],
)
def test_a_faulty_warm_up_fails_the_load(serving, shelf, records, content, cause):
    path = shelf.publish(1, extra={WARMUP: content(records)})
    with pytest.raises(InputError, match=f"(?s)warm-up failed.*{cause}"), serving(path):
        pass


def test_warm_up_can_be_turned_off(serving, shelf, answering):
    with serving(shelf.publish(1, extra={WARMUP: b"junk"}), enable_model_warmup=False) as caller:
        assert answering(caller) == 1


def test_no_caller_waits_for_a_signature_to_be_compiled(serving, shelf, answering, monkeypatch):
    with serving(shelf.publish(1)) as caller:
        monkeypatch.setattr(tf.compat.v1.Session, "_make_callable_from_options", None)
        assert answering(caller) == 1
        assert caller.ask("total", x=[1.0], other=[2.0])["total"] == 3
