"""Batching for models that are not implicitce's."""

from contextlib import contextmanager

import grpc
import numpy as np
import pytest
import tensorflow as tf

from implicitce import InputError

NAN = float("nan")
UNTIL_FULL = "batch_timeout_micros { value: 60000000 }"
PAD = "pad_variable_length_inputs: true"


@pytest.fixture
def batching(serving, shelf, text_file):
    @contextmanager
    def serve(size, more=""):
        file = text_file(
            f"max_batch_size {{ value: {size} }} num_batch_threads {{ value: 1 }} {more}"
        )
        with serving(
            shelf.publish(2), enable_batching=True, batching_parameters_file=file
        ) as caller:
            yield caller

    return serve


def begin(caller, x, timeout=60):
    return caller.stub.Predict.future(caller.request(x=np.float32(x)), timeout)


def outcome(call):
    if call.exception():
        return call.code().name
    return tf.make_ndarray(call.result().outputs["y"]).tolist()


def test_requests_share_a_run_and_get_their_own_rows(batching, runs):
    with batching(4, UNTIL_FULL) as caller:
        calls = [begin(caller, x) for x in ([1], [2, 3], [4])]
        assert [outcome(call) for call in calls] == [[2], [4, 6], [8]]
        assert runs.rows == [4]


def test_one_bad_request_fails_alone(batching, runs):
    with batching(3, UNTIL_FULL) as caller:
        calls = [begin(caller, x) for x in ([1], [NAN], [3])]
        assert [outcome(call) for call in calls] == [[2], "INVALID_ARGUMENT", [6]]
        assert runs.rows == [3, 1, 1, 1]


def test_padding_repeats_a_requests_first_element_and_is_not_trimmed(batching):
    with batching(3, UNTIL_FULL + PAD) as caller:
        calls = [begin(caller, x) for x in ([[1], [2]], [[3, 4, 5]])]
        assert [outcome(call) for call in calls] == [[[2, 2, 2], [4, 2, 2]], [[6, 8, 10]]]


@pytest.mark.parametrize(("more", "narrow"), [("", [[1]]), (PAD, [[]])])
def test_requests_that_cannot_be_joined_run_apart(batching, runs, more, narrow):
    with batching(2, UNTIL_FULL + more) as caller:
        inputs = [narrow, [[1, 2]], narrow, [[3, 4]]]
        calls = [begin(caller, x) for x in inputs]
        assert [outcome(call) for call in calls] == [(2 * np.array(x)).tolist() for x in inputs]
        assert runs.rows == [2, 2]


def test_padding_cannot_take_all_memory(batching, runs):
    with batching(2, UNTIL_FULL + PAD) as caller:
        calls = [begin(caller, np.ones(shape)) for shape in ([1, 50_000, 1], [1, 1, 50_000])]
        assert [np.size(outcome(call)) for call in calls] == [50_000, 50_000]
        assert runs.rows == [1, 1]


def test_a_batch_is_filled_to_an_allowed_size_once_its_time_is_up(batching, runs):
    with batching(
        8, "allowed_batch_sizes: [1, 4, 8] batch_timeout_micros { value: 999 }"
    ) as caller:
        assert outcome(begin(caller, [1, 2])) == [2, 4]
        assert runs.feeds[0]["x"].tolist() == [1, 2, 1, 1]


def test_tf_servings_rules_refuse_what_has_no_rows(batching):
    with batching(2) as caller:
        assert outcome(begin(caller, 1)) == "INVALID_ARGUMENT"
        assert outcome(begin(caller, [1, 2, 3])) == "INVALID_ARGUMENT"
        for other, code in [([1.0, 2.0], "INVALID_ARGUMENT"), ([1.0], "FAILED_PRECONDITION")]:
            with pytest.raises(grpc.RpcError) as caught:
                caller.ask("total", x=[1.0], other=other)
            assert caught.value.code().name == code


def test_a_full_queue_refuses_and_a_late_request_is_not_run(batching, runs, eventually):
    with batching(2, "max_enqueued_batches { value: 1 }") as caller:
        runs.gate.clear()
        running = begin(caller, [1])
        eventually(lambda: runs.feeds)
        assert outcome(begin(caller, [2], timeout=0.3)) == "DEADLINE_EXCEEDED"
        runs.settle(caller)
        queued = begin(caller, [3, 4])
        runs.settle(caller)
        assert outcome(begin(caller, [5])) == "UNAVAILABLE"
        runs.gate.set()
        assert (outcome(running), outcome(queued)) == ([2], [6, 8])
        assert [feeds["x"].tolist() for feeds in runs.feeds] == [[1], [3, 4]]


@pytest.mark.parametrize(
    ("size", "more", "cause"),
    [
        (4, "allowed_batch_sizes: [2, 1, 4]", "must ascend"),
        (4, "allowed_batch_sizes: [1, 2]", "end at max_batch_size"),
        (0, "", "at least 1"),
        (4, "no_such_field: 1", "no_such_field"),
    ],
)
def test_faulty_parameters_stop_the_start(batching, size, more, cause):
    with pytest.raises(InputError, match=cause), batching(size, more):
        pass
