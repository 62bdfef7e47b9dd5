import threading

import grpc
import numpy as np
import pytest
from grpc import StatusCode
from tensorflow.core.framework.tensor_pb2 import TensorProto

PREDICT = "/tensorflow.serving.PredictionService/Predict"


def begin(caller, values=1):
    return caller.stub.Predict.future(caller.request(x=np.ones(values, np.float32)), 60)


def test_an_oversized_request_is_refused(serving, multipliers):
    with serving(multipliers, max_request_bytes=10_000) as caller:
        assert begin(caller, 2600).code() == StatusCode.RESOURCE_EXHAUSTED
        assert begin(caller, 2400).code() == StatusCode.OK
        request = caller.request(x=np.ones(2600, np.float32))
        packed = caller.stub.Predict.future(request, 60, compression=grpc.Compression.Gzip)
        assert packed.code() == StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize(
    ("signature", "name", "size", "fields"),
    [
        ("", "x", 10**8, {"dtype": "DT_FLOAT", "float_val": [1]}),
        ("shout", "text", 10**8, {"dtype": "DT_STRING"}),
        ("shout", "text", 10**5, {"dtype": "DT_STRING", "string_val": [b"a" * 10**4]}),
    ],
)
def test_a_few_bytes_cannot_claim_a_giant_tensor(
    serving, small_models, signature, name, size, fields
):
    with serving(small_models) as caller:
        request = caller.request(signature)
        request.inputs[name].CopyFrom(TensorProto(tensor_shape={"dim": [{"size": size}]}, **fields))
        with pytest.raises(grpc.RpcError, match="too large") as caught:
            caller.send(request)
        assert caught.value.code() == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize(
    "limits",
    [{"max_requests_in_flight": 2}, {"max_request_bytes": 5000, "max_bytes_in_flight": 10_000}],
)
def test_overload_is_refused_while_the_workers_are_stuck(
    serving, multipliers, runs, eventually, states, limits
):
    with serving(multipliers, **limits) as caller:
        runs.gate.clear()
        held = [begin(caller, 1000) for _ in range(2)]
        eventually(lambda: len(runs.feeds) == 2)
        assert begin(caller, 1000).code() == StatusCode.UNAVAILABLE
        assert states(caller) == {5: "AVAILABLE"}
        runs.gate.set()
        assert [call.code() for call in held] == [StatusCode.OK] * 2
        assert begin(caller, 1000).code() == StatusCode.OK


def test_a_cancelled_request_gives_its_place_back_and_is_not_run(
    serving, multipliers, runs, eventually
):
    with serving(multipliers, max_requests_in_flight=2, grpc_max_threads=1) as caller:
        runs.gate.clear()
        calls = [begin(caller, 1)]
        eventually(lambda: runs.feeds)
        cancelled = begin(caller, 2)
        runs.settle(caller)
        cancelled.cancel()
        runs.settle(caller)
        calls.append(begin(caller, 3))
        runs.settle(caller)
        runs.gate.set()
        assert [call.code() for call in calls] == [StatusCode.OK] * 2
        assert runs.rows == [1, 3]


def test_a_stalled_upload_loses_its_turn(serving, multipliers):
    done = threading.Event()

    def nothing():
        done.wait(60)
        yield b""

    with serving(multipliers, max_request_bytes=1000, max_bytes_in_flight=1000) as caller:
        stalled = caller.channel.stream_unary(PREDICT).future(nothing(), 60)
        while not stalled.done():
            assert begin(caller).code() == StatusCode.OK
        done.set()
        assert stalled.code() == StatusCode.UNAVAILABLE
