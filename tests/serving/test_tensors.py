import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.framework.tensor_pb2 import TensorProto

from implicitce.serving.tensors import decode, encode

NUMERIC = [
    "float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "int64",
    "uint8", "uint16", "uint32", "uint64", "bool", "complex64", "complex128",
]  # fmt: skip


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
@pytest.mark.parametrize("name", NUMERIC)
def test_tensorflow_and_we_read_each_other(name, shape):
    dtype = tf.as_dtype(name)
    array = np.asarray(np.random.default_rng(0).random(shape) * 100).astype(dtype.as_numpy_dtype)
    ours = TensorProto()
    encode(array, dtype.as_datatype_enum, ours)
    assert not ours.tensor_content
    theirs = TensorProto.FromString(tf.io.serialize_tensor(array).numpy())
    for read in (
        tf.io.parse_tensor(ours.SerializeToString(), dtype).numpy(),
        decode(ours),
        decode(theirs),
    ):
        assert (read.dtype, read.shape) == (array.dtype, shape)
        assert (read == array).all()


def test_strings_keep_every_byte_in_both_encodings():
    strings = np.array([b"a\0", b"", b"\xff\n!"], object)
    content = bytes([2, 0, 3]) + b"".join(strings)  # the lengths, then the bytes
    shape = {"dim": [{"size": 3}]}
    packed = TensorProto(dtype="DT_STRING", tensor_shape=shape, tensor_content=content)
    for proto in (packed, tf.make_tensor_proto(strings)):
        assert decode(proto).tolist() == strings.tolist()


def test_the_last_value_fills_the_rest():
    proto = TensorProto(dtype="DT_FLOAT", tensor_shape={"dim": [{"size": 4}]}, float_val=[1, 2])
    assert decode(proto).tolist() == [1, 2, 2, 2]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "not supported"),
        ({"dtype": "DT_RESOURCE"}, "not supported"),
        ({"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": -1}]}}, "not fully known"),
        ({"dtype": "DT_FLOAT", "tensor_shape": {"dim": [{"size": 2**40}]}}, "too large"),
        ({"dtype": "DT_FLOAT", "tensor_content": b"12345678"}, "cannot reshape"),
        ({"dtype": "DT_STRING", "tensor_content": b"\x09ab"}, "do not fit"),
    ],
)
def test_malformed_tensors_are_refused(fields, cause):
    with pytest.raises(ValueError, match=cause):
        decode(TensorProto(**fields))
