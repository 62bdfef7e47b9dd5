import json

import numpy as np
import pytest
from grpc import StatusCode
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef, TensorInfo

from implicitce.serving.errors import RequestError
from implicitce.serving.server.json_tensors import (
    MAX_VALUES,
    parse_request,
    read_inputs,
    write_outputs,
)

TYPES = {"f4": "DT_FLOAT", "f8": "DT_DOUBLE", "i1": "DT_INT8", "u8": "DT_UINT64", "?": "DT_BOOL"}


def read(body, dtype="DT_FLOAT"):
    signature = SignatureDef(inputs={"x": TensorInfo(dtype=dtype)})
    return read_inputs(parse_request(body), signature)["x"]


def refusal(body, dtype="DT_FLOAT"):
    with pytest.raises(RequestError) as caught:
        read(body, dtype)
    return caught.value


@pytest.mark.parametrize("dtype", TYPES)
@given(data=st.data())
def test_arrays_survive_the_standard_librarys_json(dtype, data):
    array = data.draw(arrays(dtype, array_shapes(min_dims=0)))
    body = json.dumps({"inputs": array.tolist()}).encode()
    np.testing.assert_array_equal(read(body, TYPES[dtype]), array, strict=True)
    written = json.loads(write_outputs({"y": array.T}, by_row=False))["outputs"]
    np.testing.assert_array_equal(np.array(written, dtype), array.T, strict=True)


def test_float32_is_written_with_the_fewest_digits():
    values = np.random.default_rng(0).normal(size=1000).astype(np.float32)
    written = json.loads(write_outputs({"y": values}, by_row=True))["predictions"]
    assert written == [float(str(value)) for value in values]


def test_large_outputs_are_put_together_in_order():
    scores = np.arange(300_000, dtype=np.float32).reshape(3, -1)
    scores[1, 7], scores[2, 0] = np.inf, -np.inf
    ids = np.array([b"%d" % number for number in range(scores.size)], object).reshape(3, -1)
    columns = {"scores": scores.tolist(), "ids": ids.astype(str).tolist()}
    outputs = {"scores": scores, "ids": ids}
    assert json.loads(write_outputs(outputs, by_row=False)) == {"outputs": columns}
    rows = [{name: column[row] for name, column in columns.items()} for row in range(3)]
    assert json.loads(write_outputs(outputs, by_row=True)) == {"predictions": rows}


def test_bytes_that_are_not_text_are_written_as_they_are():
    outputs = {"y": np.array([b'\xff"\xc3\xa9'], object)}
    assert write_outputs(outputs, by_row=False) == b'{"outputs":["\xff\\"\xc3\xa9"]}'


@pytest.mark.parametrize("text", [b"YQA=", b"YQA", b"YQ\\nA=\\n"])
def test_base64_may_be_unpadded_or_wrapped(text):
    assert read(b'{"inputs": {"b64": "%b"}}' % text, "DT_STRING").item() == b"a\0"


@pytest.mark.filterwarnings("error")
def test_numbers_past_float32_become_infinite():
    assert read(b'{"inputs": [1e39, -1e39]}').tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize("leaf", [b"1", b"NaN"])  # one for each parser
@pytest.mark.parametrize("depth", [33, 900, 200_000])
def test_deep_nesting_is_refused(leaf, depth):
    body = b'{"inputs": %b}' % (b"[" * depth + leaf + b"]" * depth)
    assert refusal(body).code == StatusCode.INVALID_ARGUMENT


@pytest.mark.parametrize("value", [b"0", b"[]", b"{}"])
def test_too_many_values_are_refused_before_parsing(value):
    unfinished = b'{"inputs": [' + (value + b",") * MAX_VALUES
    assert refusal(unfinished).code == StatusCode.RESOURCE_EXHAUSTED


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        (b'["\xff"]', "DT_STRING"),
        (b'["\xff", "NaN"]', "DT_STRING"),
        (b'["\\ud800", "NaN"]', "DT_STRING"),
        (b"[NaN, %b]" % (b"9" * 400), "DT_FLOAT"),
        (b"[NaN]", "DT_INT32"),
        (b'["%b"]' % (b"long" * 10_000), "DT_FLOAT"),
    ],
    ids=range(6),
)
def test_what_cannot_be_converted_gets_a_short_error(values, dtype):
    error = refusal(b'{"inputs": %b}' % values, dtype)
    assert error.code == StatusCode.INVALID_ARGUMENT
    assert len(str(error)) < 200


_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["x", "b64"]), inner),
)


@pytest.mark.parametrize("dtype", [*TYPES.values(), "DT_STRING"])
@given(key=st.sampled_from(["instances", "inputs"]), value=_JSON)
def test_any_json_is_read_or_refused(dtype, key, value):
    try:
        outcome = type(read(json.dumps({key: value}).encode(), dtype))
    except RequestError as error:
        outcome = error.code
    assert outcome in (np.ndarray, StatusCode.INVALID_ARGUMENT)
