"""`TensorProto` to NumPy and back, as TF Serving reads and writes it."""

import math

import numpy as np
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from implicitce.interactions.arrays import Array

MAX_MESSAGE_BYTES = 2**31 - 1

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


def decode(proto: TensorProto) -> Array:
    """Read repeated fields or `tensor_content`. Raises `ValueError` on a malformed tensor."""
    if proto.dtype not in _FIELDS:
        raise ValueError(f"data type {proto.dtype} is not supported")
    field, dtype = _FIELDS[proto.dtype], tf.as_dtype(proto.dtype)
    numpy_type = np.dtype(dtype.as_numpy_dtype)
    shape = [dimension.size for dimension in proto.tensor_shape.dim]
    if proto.tensor_shape.unknown_rank or min(shape, default=0) < 0:
        raise ValueError("its shape is not fully known")
    size = math.prod(shape)
    # One value may stand for a whole tensor, so a short message can ask for any amount of memory.
    if size * numpy_type.itemsize > MAX_MESSAGE_BYTES:
        raise ValueError(f"shape {shape} is too large")

    content, values = proto.tensor_content, getattr(proto, field)
    if content and field != "string_val":
        return np.frombuffer(content, numpy_type).reshape(shape)
    if not content and len(values) == size and field not in _STORED_AS:
        # Small integers share a wider field, and wrap round as they do in TensorFlow.
        read_as = np.int32 if field == "int_val" else numpy_type
        return np.array(values[:], read_as).astype(numpy_type, copy=False).reshape(shape)
    try:  # the rare encodings are left to TensorFlow's own, slower, parser
        parsed = tf.io.parse_tensor(proto.SerializeToString(), dtype)
    except tf.errors.OpError as error:
        raise ValueError(f"its values do not fit shape {shape}") from error
    return np.asarray(parsed.numpy(), numpy_type)


def encode(array: Array, dtype: int, proto: TensorProto) -> None:
    """Fill `proto`, always through its repeated field: that is where TF Serving's clients look."""
    field = _FIELDS[dtype]
    proto.dtype = dtype
    proto.tensor_shape.SetInParent()
    for size in array.shape:
        proto.tensor_shape.dim.add(size=size)
    values = array.ravel()
    if field in _STORED_AS:
        values = values.view(_STORED_AS[field])
    getattr(proto, field).extend(values.tolist())
