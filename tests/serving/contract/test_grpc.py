import grpc
import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto
from tensorflow_serving.apis.classification_pb2 import ClassificationRequest
from tensorflow_serving.apis.get_model_metadata_pb2 import SignatureDefMap
from tensorflow_serving.apis.get_model_status_pb2 import ModelVersionStatus
from tensorflow_serving.apis.inference_pb2 import MultiInferenceRequest
from tensorflow_serving.apis.regression_pb2 import RegressionRequest

from .callers import TIMEOUT, ours_only, refusal

X = [1.0, 2.0]


def test_the_reply_has_every_output_and_names_what_answered(rpc):
    reply = rpc.send(rpc.request(x=X, offset=X))
    spec = reply.model_spec
    assert (spec.name, spec.version.value, spec.signature_name) == ("affine", 2, "serving_default")
    outputs = {name: list(tensor.float_val) for name, tensor in reply.outputs.items()}
    assert outputs == {"y": [3, 6], "negated": [-1, -2]}


def test_outputs_can_be_chosen(rpc):
    request = rpc.request(x=X, offset=X)
    request.output_filter.append("negated")
    assert list(rpc.send(request).outputs) == ["negated"]


@pytest.mark.parametrize(
    ("choice", "version"),
    [
        ({"version": {"value": 1}}, 1),
        ({"version_label": "stable"}, 1),
        ({"version_label": "canary"}, 2),
    ],
)
def test_a_version_is_chosen_by_number_or_label(rpc, choice, version):
    request = rpc.request("column", x=[[1.0]])
    request.MergeFrom(type(request)(model_spec=choice))
    reply = rpc.send(request)
    assert (reply.model_spec.version.value, reply.outputs["y"].float_val) == (version, [version])


def test_the_highest_number_is_the_newest_version(rpc):
    assert rpc.send(rpc.request("total", "newest", x=X)).model_spec.version.value == 10


@pytest.mark.parametrize(
    "values", [{"float_val": X}, {"tensor_content": np.array(X, "<f4").tobytes()}]
)
def test_either_encoding_is_answered_in_the_repeated_field(rpc, values):
    request = rpc.request("echo_float32")
    shape = {"dim": [{"size": 2}, {"size": 1}]}
    request.inputs["x"].CopyFrom(TensorProto(dtype="DT_FLOAT", tensor_shape=shape, **values))
    expected = TensorProto(dtype="DT_FLOAT", tensor_shape=shape, float_val=X)
    assert rpc.send(request).outputs["y"] == expected


@pytest.mark.parametrize(
    "dtype", ["bool", "float16", "float32", "float64", "int32", "int64", "uint8", "uint64"]
)
def test_every_type_comes_back_as_it_went(rpc, dtype):
    values = np.array([[0, 1], [200, 3]], dtype)
    echoed = tf.make_ndarray(rpc.send(rpc.request(f"echo_{dtype}", x=values)).outputs["y"])
    np.testing.assert_array_equal(echoed, values, strict=True)


def test_scalars_and_messages_past_grpcs_default_limit_pass(rpc):
    text = b"\0\xff" * 2_500_000
    assert rpc.ask("echo_string", x=text) == {"y": text}


def test_shapes_are_not_compared_with_the_signature(rpc):
    assert rpc.ask("column", x=X) == {"y": [2, 4]}


def test_the_signatures_default_stands_in_for_a_missing_input(rpc):
    assert rpc.ask("with_default", x=X)["y"] == [102, 104]
    assert rpc.ask("with_default", x=X, offset=X)["y"] == [3, 6]


def _spec(**fields):
    return lambda request: request.MergeFrom(type(request)(model_spec=fields))


_FAULTS = {
    "unknown model": (_spec(name="other"), "NOT_FOUND"),
    "version not loaded": (_spec(version={"value": 3}), "NOT_FOUND"),
    "version 0": (_spec(version={"value": 0}), "NOT_FOUND"),
    "unknown label": (_spec(version_label="other"), "INVALID_ARGUMENT"),
    "label of unknown model": (_spec(name="other", version_label="stable"), "INVALID_ARGUMENT"),
    "no model_spec": (lambda r: r.ClearField("model_spec"), "INVALID_ARGUMENT"),
    "empty name": (lambda r: r.model_spec.ClearField("name"), "INVALID_ARGUMENT"),
    "unknown signature": (_spec(signature_name="other"), "FAILED_PRECONDITION"),
    "missing input": (lambda r: r.inputs.pop("x"), "INVALID_ARGUMENT"),
    "extra input": (lambda r: r.inputs["extra"].CopyFrom(r.inputs["x"]), "INVALID_ARGUMENT"),
    "wrong type": (lambda r: r.inputs["x"].CopyFrom(tf.make_tensor_proto(1)), "INVALID_ARGUMENT"),
    "bad tensor": (lambda r: setattr(r.inputs["x"], "tensor_content", b"123"), "INVALID_ARGUMENT"),
    "unknown output": (lambda r: r.output_filter.append("other"), "INVALID_ARGUMENT"),
    "repeated output": (lambda r: r.output_filter.extend(["y", "y"]), "INVALID_ARGUMENT"),
}


@pytest.mark.parametrize("fault", _FAULTS)
def test_faulty_requests_get_their_status(rpc, fault):
    change, code = _FAULTS[fault]
    request = rpc.request(x=X, offset=X)
    change(request)
    assert refusal(rpc.send, request) == code


def test_an_error_in_the_graph_keeps_its_status(rpc):
    assert refusal(rpc.ask, x=X, offset=[1.0, 2.0, 3.0]) == "INVALID_ARGUMENT"


def test_long_errors_are_cut(rpc):
    with pytest.raises(grpc.RpcError) as caught:
        rpc.ask("s" * 20_000)
    assert caught.value.details().endswith("...TRUNCATED")
    assert len(caught.value.details()) == 1024 + len("...TRUNCATED")


def test_metadata_holds_every_signature(rpc):
    reply, signatures = rpc.metadata(name="affine", version_label="stable"), SignatureDefMap()
    assert (reply.model_spec.name, reply.model_spec.version.value) == ("affine", 1)
    assert reply.metadata["signature_def"].Unpack(signatures)
    assert {"serving_default", "total", "__saved_model_init_op"} < set(signatures.signature_def)
    x = signatures.signature_def["column"].inputs["x"]
    assert (x.dtype, [dimension.size for dimension in x.tensor_shape.dim]) == (tf.float32, [-1, 1])


@pytest.mark.parametrize(
    ("request_", "code"),
    [
        ({"name": "affine", "fields": []}, "INVALID_ARGUMENT"),
        ({"name": "affine", "fields": ["signature_def", "other"]}, "INVALID_ARGUMENT"),
        ({}, "INVALID_ARGUMENT"),
        ({"name": "other"}, "NOT_FOUND"),
        ({"name": "affine", "version": {"value": 3}}, "NOT_FOUND"),
    ],
)
def test_faulty_requests_for_metadata(rpc, request_, code):
    assert refusal(rpc.metadata, **request_) == code


@pytest.mark.parametrize(
    ("choice", "versions"),
    [({}, [1, 2]), ({"version": {"value": 1}}, [1]), ({"version_label": "ignored"}, [1, 2])],
)
def test_status_lists_the_versions(rpc, choice, versions):
    found = [(v.version, v.state, v.status.error_code) for v in rpc.status(name="affine", **choice)]
    assert sorted(found) == [(version, ModelVersionStatus.AVAILABLE, 0) for version in versions]


def test_status_of_what_was_never_seen(rpc):
    assert refusal(rpc.status, name="other") == "NOT_FOUND"
    assert refusal(rpc.status, name="affine", version={"value": 3}) == "NOT_FOUND"
    assert refusal(rpc.status) == "INVALID_ARGUMENT"


@ours_only
def test_the_estimator_methods_are_unimplemented(rpc):
    for method, request in [
        (rpc.prediction.Classify, ClassificationRequest()),
        (rpc.prediction.Regress, RegressionRequest()),
        (rpc.prediction.MultiInference, MultiInferenceRequest()),
    ]:
        assert refusal(method, request, TIMEOUT) == "UNIMPLEMENTED"
