import gzip
import json
import math

import pytest

from .callers import ours_only

ROWS = [{"x": [1, 2], "offset": [10, 20]}, {"x": [3, 4], "offset": [30, 40]}]
COLUMNS = {"x": [[1, 2], [3, 4]], "offset": [[10, 20], [30, 40]]}
both_formats = pytest.mark.parametrize(
    ("key", "reply_key"), [("instances", "predictions"), ("inputs", "outputs")]
)
either_format = pytest.mark.parametrize("key", ["instances", "inputs"])


@pytest.mark.parametrize("signature", [None, "", "serving_default"])
def test_rows_are_answered_by_rows(rest, signature):
    assert rest.predict(signature, instances=ROWS).json == {
        "predictions": [{"y": [12, 24], "negated": [-1, -2]}, {"y": [36, 48], "negated": [-3, -4]}]
    }


def test_columns_are_answered_by_columns_and_an_extra_one_is_ignored(rest):
    expected = {"outputs": {"y": [[12, 24], [36, 48]], "negated": [[-1, -2], [-3, -4]]}}
    assert rest.predict(inputs=COLUMNS).json == expected
    assert rest.predict(inputs={**COLUMNS, "extra": None}).json == expected


def test_a_single_input_or_output_needs_no_name(rest):
    for instances in [[1], [2]], [{"x": [1]}, {"x": [2]}]:
        assert rest.predict("column", instances=instances).json == {"predictions": [[2], [4]]}
    for inputs in [[1], [2]], {"x": [[1], [2]]}:
        assert rest.predict("column", inputs=inputs).json == {"outputs": [[2], [4]]}


@pytest.mark.parametrize(
    ("model", "factor"),
    [("affine/versions/1", 1), ("affine/labels/stable", 1), ("affine/labels/canary", 2)],
)
def test_a_version_is_chosen_by_number_or_label(rest, model, factor):
    assert rest.predict("column", model, inputs=[[1]]).json == {"outputs": [[factor]]}


@pytest.mark.parametrize("body", ["", "{", "[1]", "null", '{"inputs": [1,]}', '{"inputs": nan}'])
def test_a_body_that_is_no_json_object(rest, body):
    assert rest.post(body).refusal == 400


@pytest.mark.parametrize(
    "document",
    [
        {},
        {"instances": ROWS, "inputs": COLUMNS},
        {"instances": []},
        {"instances": ROWS[0]},
        {"instances": [1, 2]},
        {"instances": [ROWS[0], 1]},
        {"instances": [ROWS[0], {"x": [1, 2]}]},
        {"instances": [{**ROWS[0], "extra": 1}]},
        {"instances": [ROWS[0], {"x": [1], "offset": [1]}]},
        {"inputs": [1, 2]},
        {"inputs": {"x": [1]}},
        {"inputs": {"x": [1, 2], "offset": [1, 2, 3]}},
        {"inputs": COLUMNS, "signature_name": 1},
        {"inputs": COLUMNS, "signature_name": "other"},
        {"inputs": COLUMNS, "signature_name": "__saved_model_init_op"},
        {"inputs": {"x": [1]}, "signature_name": "with_default"},
        {"instances": [{"x": 1}], "signature_name": "with_default"},
    ],
    ids=json.dumps,
)
def test_faulty_requests(rest, document):
    assert rest.predict(**document).refusal == 400


@either_format
@pytest.mark.parametrize("values", [[[1, 2], [3]], [[1], 2], [1, [2]], [[], [1]], [[[1]], [2]]])
def test_ragged_lists_are_refused(rest, key, values):
    assert rest.predict("echo_float32", **{key: values}).refusal == 400


def test_outputs_without_a_common_first_dimension_fit_only_columns(rest):
    assert rest.predict("total", instances=[1, 2]).refusal == 400
    assert rest.predict("total", inputs=[1, 2]).json == {"outputs": 3}
    assert rest.predict("uneven", instances=[1]).refusal == 400
    assert rest.predict("uneven", inputs=[1]).json == {"outputs": {"once": [1], "twice": [1, 1]}}


@both_formats
@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("bool", [True, False]),
        ("float32", [3.0, 0.1, -2.5e-7]),  # whole ones keep their point, and none gains digits
        ("float32", [[math.nan, 1.5], [math.inf, -math.inf]]),
        ("float32", [[], []]),
        ("float64", [0.123456789012, 1e300]),
        ("int32", [-(2**31), 2**31 - 1]),
        ("int64", [-(2**63), 2**63 - 1]),
        ("uint8", [0, 255]),
        ("uint64", [2**64 - 1]),
        ("string", [["é\0🙂", '"\\\n'], ["", "NaN null"]]),
    ],
)
def test_values_come_back_as_they_went(rest, key, reply_key, dtype, values):
    reply = rest.predict(f"echo_{dtype}", **{key: values}).json
    assert repr(reply) == repr({reply_key: values})  # tells 3 from 3.0, and NaN equals NaN


def test_a_scalar_and_an_integer_for_a_float(rest):
    assert repr(rest.predict("echo_float32", inputs=1).json["outputs"]) == "1.0"


@either_format
@pytest.mark.parametrize(
    ("dtype", "value"),
    [
        ("int32", 1.0),
        ("int32", True),
        ("int32", 2**31),
        ("int64", 2**63),
        ("int64", "42"),
        ("uint64", -1),
        ("float32", "42"),
        ("float32", True),
        ("float32", None),
        ("float32", {"b64": "MQ=="}),
        ("bool", 1),
        ("string", 42),
        ("string", None),
        ("string", {"b64": "not base64!"}),
        ("string", {"b64": "MQ==", "extra": 1}),
    ],
)
def test_values_are_not_coerced(rest, key, dtype, value):
    assert rest.predict(f"echo_{dtype}", **{key: [[value]]}).refusal == 400


def test_types_without_a_json_form(rest):
    assert rest.predict("echo_float16", inputs=[1.0]).refusal == 501
    assert rest.predict("to_half", inputs=[1.0]).refusal == 400


@ours_only
def test_an_input_without_a_json_form_is_501_by_row_too(rest):
    assert rest.predict("echo_float16", instances=[1.0]).refusal == 501


@both_formats
def test_base64_stands_for_any_string_and_is_written_for_bytes_outputs(rest, key, reply_key):
    assert rest.predict("echo_string", **{key: [{"b64": "aGk="}, "ho"]}).json == {
        reply_key: ["hi", "ho"]
    }
    assert rest.predict("binary", **{key: [{"b64": "//4="}, "a"]}).json == {
        reply_key: [{"b64": "//4h"}, {"b64": "YSE="}]
    }


def test_a_body_may_be_compressed(rest):
    body = gzip.compress(b'{"signature_name": "total", "inputs": [1, 2]}')
    assert rest.post(body, headers={"Content-Encoding": "gzip"}).json == {"outputs": 3}


def test_status(rest):
    def available(version):
        status = {"error_code": "OK", "error_message": ""}
        return {"version": version, "state": "AVAILABLE", "status": status}

    assert rest.get("affine/versions/1").json == {"model_version_status": [available("1")]}
    versions = rest.get("affine").json["model_version_status"]
    assert sorted(versions, key=lambda entry: entry["version"]) == [available("1"), available("2")]


def test_metadata(rest):
    reply = rest.get("affine/labels/stable/metadata").json
    assert reply["model_spec"] == {"name": "affine", "signature_name": "", "version": "1"}
    x = reply["metadata"]["signature_def"]["signature_def"]["column"]["inputs"]["x"]
    assert x["dtype"] == "DT_FLOAT"
    assert x["tensor_shape"]["dim"] == [{"size": "-1", "name": ""}, {"size": "1", "name": ""}]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "models/other:predict", 404),
        ("POST", "models/affine/versions/3:predict", 404),
        ("POST", "models/affine/labels/other:predict", 400),
        ("POST", "models/other/labels/stable:predict", 400),
        ("GET", "models/other", 404),
        ("GET", "models/affine/versions/3", 404),
        ("GET", "models/other/metadata", 404),
        ("GET", "models", 400),
        ("GET", "other", 400),
        ("GET", "models/affine:predict", 400),
        ("GET", "models/affine/versions/one", 400),
        ("GET", f"models/affine/versions/{2**63}", 400),
        ("POST", "models/affine", 400),
        ("POST", "models/affine:other", 400),
        ("POST", "models/affine/versions/1/labels/stable:predict", 400),
        ("PUT", "models/affine:predict", 400),
    ],
)
def test_unknown_models_and_routes(rest, method, path, status):
    body = None if method == "GET" else json.dumps({"inputs": COLUMNS})
    assert rest.call(method, f"/v1/{path}", body).refusal == status


def test_a_path_outside_the_api_is_a_plain_404(rest):
    reply = rest.call("GET", "/other")
    assert reply.status == 404
    assert reply.content_type != "application/json"


@ours_only
@pytest.mark.parametrize("method", ["classify", "regress"])
def test_the_estimator_methods_are_unimplemented(rest, method):
    assert rest.call("POST", f"/v1/models/affine:{method}", '{"examples": [{}]}').refusal == 501
