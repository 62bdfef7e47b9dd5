"""Small helpers for code that runs on any Keras backend."""

from typing import Any, TypeAlias

from keras import ops

Tensor: TypeAlias = Any


def length(vectors: Tensor) -> Tensor:
    """Euclidean length along the last axis, kept as an axis. Its gradient is finite at zero."""
    return ops.sqrt(ops.sum(ops.square(vectors), axis=-1, keepdims=True) + 1e-12)


def unit(vectors: Tensor) -> Tensor:
    return vectors / length(vectors)
