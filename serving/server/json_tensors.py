"""TF Serving's JSON for Predict: a request's body to arrays, and arrays to the reply's body."""

import base64
import json
import reprlib
from collections.abc import Mapping
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import orjson
from grpc import StatusCode
from tensorflow.core.framework import types_pb2 as types
from tensorflow.core.protobuf.meta_graph_pb2 import SignatureDef

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import RequestError, invalid

# Parsing holds Python's lock, and makes an object of each value, however few bytes it takes.
MAX_VALUES = 1_000_000
_MAX_RANK = 32  # NumPy's
_VALUES_AT_ONCE = 65_536  # written without letting another thread run

_NUMPY_TYPES: dict[int, np.dtype[Any]] = {
    types.DataType.Value(f"DT_{name}"): np.dtype(name.lower())
    for name in ("BOOL", "INT8", "INT16", "INT32", "INT64", "UINT8", "UINT32", "UINT64", "DOUBLE")
} | {types.DT_FLOAT: np.dtype(np.float32), types.DT_STRING: np.dtype(object)}
# By NumPy's kind. Types are compared exactly, since Python's `True` is also an integer.
_JSON_TYPES: dict[str, set[type]] = {
    "f": {float, int},
    "i": {int},
    "u": {int},
    "b": {bool},
    "O": {str, dict},
}


class JsonRequest(NamedTuple):
    signature: str
    by_row: bool  # `instances`, not `inputs`
    data: Any


def parse_request(body: bytes) -> JsonRequest:
    document = _load(body)
    if not isinstance(document, dict):
        raise invalid("the body must be a JSON object")
    signature = document.get("signature_name", "")
    if not isinstance(signature, str):
        raise invalid("'signature_name' must be a string")
    by_row = "instances" in document
    if by_row == ("inputs" in document):
        raise invalid("the body must have exactly one of 'instances' and 'inputs'")
    data = document["instances" if by_row else "inputs"]
    if by_row and not (isinstance(data, list) and data):
        raise invalid("'instances' must be a list with at least one entry")
    return JsonRequest(signature or "serving_default", by_row, data)


def read_inputs(request: JsonRequest, signature: SignatureDef) -> dict[str, Array]:
    """Every input of the signature: as in TF Serving, its defaults do not apply to JSON."""
    names, data = sorted(signature.inputs), request.data
    first = data[0] if request.by_row else data
    if not names:
        raise invalid("the signature has no inputs")
    if not isinstance(first, dict) or _is_base64(first):
        if len(names) > 1:
            raise invalid(f"the signature has several inputs, so name each: {names}")
        data = {names[0]: data}
    elif request.by_row:
        keys = set(names)
        for number, row in enumerate(data):
            if not isinstance(row, dict) or row.keys() != keys:
                raise invalid(f"instance {number} must be an object with exactly the keys {names}")
        data = {name: [row[name] for row in data] for name in names}
    elif missing := [name for name in names if name not in data]:
        raise invalid(f"missing inputs {missing}; the signature takes {names}")
    return {name: _tensor(name, data[name], signature.inputs[name].dtype) for name in names}


def write_outputs(outputs: Mapping[str, Array], by_row: bool) -> bytes:
    for name, array in outputs.items():
        if array.dtype not in _NUMPY_TYPES.values():
            raise invalid(f"output {name!r} is {array.dtype}, which has no JSON form")
    if not by_row:
        return b'{"outputs":%b}' % _named(outputs)
    sizes = {array.shape[:1] for array in outputs.values()}
    if len(sizes) != 1 or () in sizes:
        shapes = {name: list(array.shape) for name, array in outputs.items()}
        raise invalid(f"the outputs have no common first dimension, so send 'inputs': {shapes}")
    if len(outputs) == 1:
        return b'{"predictions":%b}' % _named(outputs)
    rows = (
        _named({name: array[row, ...] for name, array in outputs.items()})
        for row in range(sizes.pop()[0])
    )
    return b'{"predictions":[%b]}' % b",".join(rows)


def _load(body: bytes) -> Any:
    if len(body) > MAX_VALUES and sum(map(body.count, b",[{")) > MAX_VALUES:
        message = f"the body has more than {MAX_VALUES:,} values; split it, or use gRPC"
        raise RequestError(StatusCode.RESOURCE_EXHAUSTED, message)
    try:
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError:
            if b"NaN" not in body and b"Infinity" not in body:
                raise
        return json.loads(body.decode())  # slower, but it knows those tokens
    except (ValueError, RecursionError) as error:
        raise invalid(f"the body is not valid JSON: {error}") from None


def _tensor(name: str, value: Any, data_type: int) -> Array:
    if data_type not in _NUMPY_TYPES:
        message = f"input {name!r} is {types.DataType.Name(data_type)}, which has no JSON form"
        raise RequestError(StatusCode.UNIMPLEMENTED, message)
    dtype = _NUMPY_TYPES[data_type]
    shape: list[int] = []
    values = [value]
    while (found := set(map(type, values))) == {list}:  # a level at a time, without recursion
        if len(shape) == _MAX_RANK:
            raise invalid(f"input {name!r} has more than {_MAX_RANK} dimensions")
        if len(set(map(len, values))) > 1:
            raise invalid(f"input {name!r} is ragged: pad its lists to one length")
        shape.append(len(values[0]))
        values = values[0] if len(values) == 1 else list(chain.from_iterable(values))
    try:
        if wrong := found - _JSON_TYPES[dtype.kind]:
            example = next(value for value in values if type(value) in wrong)
            raise ValueError(f"found {reprlib.repr(example)}")
        return _flat(values, dtype).reshape(shape)
    except (ValueError, OverflowError) as error:
        expected = types.DataType.Name(data_type)
        raise invalid(f"input {name!r} must hold only {expected} values: {error}") from None


def _flat(values: list[Any], dtype: np.dtype[Any]) -> Array:
    if dtype.kind == "O":
        return np.array([v.encode() if type(v) is str else _from_base64(v) for v in values], object)
    if dtype.kind == "f":
        with np.errstate(over="ignore"):  # what is past float32 becomes infinite
            return np.array(values, dtype)
    # Small integers are read as int32 and wrap round, as they do over gRPC.
    wide = np.dtype(np.int32) if dtype.itemsize < 4 else dtype
    limits = np.iinfo(wide)
    if values and not limits.min <= min(values) <= max(values) <= limits.max:
        raise ValueError("one is out of range")
    return np.array(values, wide).astype(dtype, copy=False)


def _is_base64(value: dict[str, Any]) -> bool:
    return len(value) == 1 and isinstance(value.get("b64"), str)


def _from_base64(value: dict[str, Any]) -> bytes:
    if not _is_base64(value):
        raise ValueError('an object must be {"b64": "..."}')
    text = value["b64"].encode().translate(None, b" \t\r\n")  # `base64` wraps its lines
    return base64.b64decode(text + b"=" * (-len(text) % 4), validate=True)


def _named(arrays: Mapping[str, Array]) -> bytes:
    """An object of the arrays, or the only one bare."""
    texts = {name: _text(array, name.endswith("_bytes")) for name, array in arrays.items()}
    if len(texts) == 1:
        return texts.popitem()[1]
    return orjson.dumps({name: orjson.Fragment(text) for name, text in texts.items()})


def _text(array: Array, as_base64: bool) -> bytes:
    if not array.ndim:
        return _text(array.reshape(1), as_base64)[1:-1]
    if array.size > _VALUES_AT_ONCE and len(array) > 1:
        first, second = (_text(half, as_base64) for half in np.array_split(array, 2))
        return b"%b,%b" % (first[:-1], second[1:])
    if array.dtype.kind == "O":
        return _strings(array.tolist(), as_base64)
    # Given the array itself, orjson writes a float32 with the fewest digits that identify it.
    text = orjson.dumps(np.ascontiguousarray(array), option=orjson.OPT_SERIALIZE_NUMPY)
    if b"null" in text:  # its word for every number that is not finite
        tokens = (json.dumps(value).encode() for value in array[~np.isfinite(array)].tolist())
        return text.replace(b"null", b"%b") % tuple(tokens)
    return text


def _strings(values: list[Any], as_base64: bool) -> bytes:
    if as_base64:
        return orjson.dumps(values, lambda value: {"b64": base64.b64encode(value).decode()})
    try:
        return orjson.dumps(values, bytes.decode)
    except orjson.JSONEncodeError:  # not UTF-8; TF Serving passes such bytes on as they are
        text = json.dumps(values, ensure_ascii=False, default=lambda value: value.decode("latin-1"))
        return text.encode("latin-1")
