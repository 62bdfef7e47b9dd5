"""The command-line clients, which share no code with the server."""


def test_curl(curl):
    body = {"instances": [{"x": 1, "offset": 10}]}
    assert curl("affine/labels/stable:predict", body) == {"predictions": [{"y": 11, "negated": -1}]}
    # Past a megabyte, curl waits for the server's "100 Continue".
    large = {"signature_name": "total", "inputs": [1.0] * 300_000}
    assert curl("affine:predict", large) == {"outputs": 300_000}


def test_grpcurl(grpcurl):
    spec = {"name": "newest", "signature_name": "total"}
    x = {"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2}]}, "float_val": [1, 2]}
    reply = grpcurl("PredictionService/Predict", {"model_spec": spec, "inputs": {"x": x}})
    assert reply["outputs"]["y"]["float_val"] == [3]

    (status,) = grpcurl("ModelService/GetModelStatus", {"model_spec": spec})["model_version_status"]
    assert (status["version"], status["state"]) == ("10", "AVAILABLE")

    request = {"model_spec": spec, "metadata_field": ["signature_def"]}
    reply = grpcurl("PredictionService/GetModelMetadata", request)
    assert "total" in reply["metadata"]["signature_def"]["signature_def"]
