"""`TensorProto` to NumPy and back, as TF Serving reads and writes it."""

import math
from collections.abc import Mapping

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from implicitce.interactions.arrays import Array
from implicitce.serving.errors import invalid

_MAX_BYTES = 2**31 - 1

_FIELDS = {
    dtype.as_datatype_enum: field
    for field, dtypes in {
        "float_val": [tf.float32],
        "double_val": [tf.float64],
        "half_val": [tf.float16, tf.bfloat16],
        "int_val": [tf.int32, tf.int16, tf.int8, tf.uint16, tf.uint8],
        "int64_val": [tf.int64],
        "uint32_val": [tf.uint32],
        "uint64_val": [tf.uint64],
        "bool_val": [tf.bool],
        "string_val": [tf.string],
        "scomplex_val": [tf.complex64],
        "dcomplex_val": [tf.complex128],
    }.items()
    for dtype in dtypes
}
# These fields hold their values as another type: bit patterns, or real and imaginary parts.
_STORED_AS = {"half_val": np.uint16, "scomplex_val": np.float32, "dcomplex_val": np.float64}
NUMPY_TYPES = {dtype: np.dtype(tf.as_dtype(dtype).as_numpy_dtype) for dtype in _FIELDS}


def decode_inputs(protos: Mapping[str, TensorProto], room: int = _MAX_BYTES) -> dict[str, Array]:
    """A request's tensors, which share `room`. Raises `RequestError` on a malformed one."""
    inputs = {}
    for name in protos:
        try:
            inputs[name] = decode(protos[name], room // len(protos))
        except ValueError as error:
            raise invalid(f"input {name!r} is not a valid tensor: {error}") from None
    return inputs


def decode(proto: TensorProto, room: int = _MAX_BYTES) -> Array:
    """Read repeated fields or `tensor_content`. Raises `ValueError` on a malformed tensor.

    The last value may stand for all that are left out, so a short message can ask for any
    amount of memory. Such a tensor must fit in `room` bytes.
    """
    dtype, tensor_shape = proto.dtype, proto.tensor_shape
    if dtype not in _FIELDS:
        raise ValueError(f"data type {dtype} is not supported")
    field, numpy_type = _FIELDS[dtype], NUMPY_TYPES[dtype]
    if len(dimensions := tensor_shape.dim) > np.MAXDIMS:
        raise ValueError("it has too many dimensions")
    shape = [dimension.size for dimension in dimensions]
    if tensor_shape.unknown_rank or (shape and min(shape) < 0):
        raise ValueError("its shape is not fully known")
    size = math.prod(shape)

    content, values = proto.tensor_content, getattr(proto, field)
    if content and field != "string_val":
        return np.frombuffer(content, numpy_type).reshape(shape)
    if not content and len(values) == size and field not in _STORED_AS:
        # Small integers share a wider field, and wrap round as they do in TensorFlow.
        read_as = np.int32 if field == "int_val" else numpy_type
        return np.array(values[:], read_as).astype(numpy_type, copy=False).reshape(shape)

    filler = values[-1] if values and field == "string_val" else b""
    if (size - max(len(values), len(content))) * (numpy_type.itemsize + len(filler)) > room:
        raise ValueError(f"shape {shape} is too large for the values that were sent")
    if field == "string_val" and not content:  # here, so that the copies are all one object
        return np.array(values[:size] + [filler] * (size - len(values)), object).reshape(shape)
    try:  # the rare encodings are left to TensorFlow's own, slower, parser
        parsed = tf.io.parse_tensor(proto.SerializeToString(), tf.as_dtype(dtype))
    except tf.errors.OpError as error:
        raise ValueError(f"its values do not fit shape {shape}") from error
    return np.asarray(parsed.numpy(), numpy_type)


def encode(array: Array, dtype: int, proto: TensorProto, as_content: bool = False) -> None:
    """Fill `proto`, by default through its repeated field, where TF Serving's clients look."""
    field, shape = _FIELDS[dtype], proto.tensor_shape
    proto.dtype = dtype
    shape.SetInParent()
    for size in array.shape:
        shape.dim.add().size = size
    values = array.ravel()
    if as_content and field == "string_val":
        proto.tensor_content = b"".join([*(_varint(len(text)) for text in values), *values])
    elif as_content:
        proto.tensor_content = values.tobytes()
    else:
        if field in _STORED_AS:
            values = values.view(_STORED_AS[field])
        getattr(proto, field).extend(values.tolist())


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
