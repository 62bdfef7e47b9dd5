"""TF Serving's own test models, which compute x / 2 + 2, called as its own tests call them."""

import json

import numpy as np
import pytest
import tensorflow as tf

MODELS = [("default", 123), ("tf2_cpu", 123), ("2_versions", 124)]
VECTORS = [
    ({"instances": [2.0, 3.0, 4.0]}, {"predictions": [3.0, 3.5, 4.0]}),
    ({"inputs": [2.0, 3.0, 4.0]}, {"outputs": [3.0, 3.5, 4.0]}),
]


@pytest.fixture(autouse=True)
def metadata(real_data):
    path = real_data / "half_plus_two" / "half_plus_two_model_metadata.json"
    return json.loads(path.read_text())


@pytest.mark.parametrize(("model", "version"), MODELS)
def test_grpc(rpc, model, version):
    reply = rpc.send(rpc.request(model=model, x=[2.0]))
    assert (reply.outputs["y"].float_val, reply.model_spec.version.value) == ([3.0], version)


@pytest.mark.parametrize(("body", "expected"), VECTORS)
def test_rest(rest, body, expected):
    assert repr(rest.predict(model="default", **body).json) == repr(expected)


def test_metadata(rest, metadata):
    assert rest.get("default/metadata").json == metadata


def test_a_default_input_works_over_grpc_only(rpc, rest):
    assert rpc.ask(model="tf2_cpu") == {"y": [2.0]}
    assert rest.predict(model="tf2_cpu", inputs={}).refusal == 400


@pytest.mark.parametrize("model", ["default", "tf2_cpu"])
def test_a_regression_signature_is_reached_through_predict(rpc, model):
    example = tf.train.Example()
    example.features.feature["x"].float_list.value.append(2.0)
    outputs = rpc.ask("regress_x_to_y", model, inputs=[example.SerializeToString()])
    assert np.ravel(outputs["outputs"]).tolist() == [3.0]


def test_curl(curl, metadata):
    for body, expected in VECTORS:
        assert curl("default:predict", body) == expected
    assert curl("default/metadata") == metadata


@pytest.mark.parametrize(("model", "version"), MODELS)
def test_grpcurl(grpcurl, model, version):
    x = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 1}]}, "float_val": [2.0]}
    reply = grpcurl(
        "PredictionService/Predict", {"model_spec": {"name": model}, "inputs": {"x": x}}
    )
    assert reply["outputs"]["y"]["float_val"] == [3.0]
    assert reply["model_spec"]["version"] == str(version)
