"""Small helpers for code that runs on any Keras backend."""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any


def length(vectors: Tensor) -> Tensor:
    """Euclidean length along the last axis, kept as an axis. Its gradient is finite at zero."""
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-12)


def unit(vectors: Tensor) -> Tensor:
    return vectors / length(vectors)


def gather(table: Tensor, positions: Tensor) -> Tensor:
    """`table[positions]`, for positions that are not negative."""
    return ops.take(table, positions, axis=0)


def gather_rows(rows: Tensor, places: Tensor) -> Tensor:
    """`take_along_axis` on axis 1, in a quarter of its operations."""
    count, width = ops.shape(rows)
    offsets = ops.expand_dims(ops.arange(count, dtype="int32") * width, 1)
    return gather(ops.reshape(rows, [-1]), places + offsets)
