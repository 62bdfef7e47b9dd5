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


def spread(items: Tensor, values: Tensor, size: int) -> Tensor:
    """Users x `size`, from a row of items and their values for each user. Repeats add up."""
    users = ops.shape(items)[0]
    cells = items + ops.expand_dims(ops.arange(users, dtype="int32") * size, 1)
    sums = ops.segment_sum(ops.reshape(values, [-1]), ops.reshape(cells, [-1]), users * size)
    return ops.reshape(sums, (users, size))


def is_in(items: Tensor, lists: Tensor) -> Tensor:
    """Which of each row's `items` are in its row of `lists`; by sorting, not by all pairs."""
    both = ops.concatenate([lists, items], axis=1)
    users, width = ops.shape(both)
    both, order = ops.top_k(both, width)  # equal items now stand together, a listed one first
    is_first = ops.not_equal(both, ops.pad(both[:, :-1], [[0, 0], [1, 0]], constant_values=-2))
    runs = ops.cumsum(ops.reshape(ops.cast(is_first, "int32"), [-1])) - 1
    listed = ops.reshape(ops.cast(order < ops.shape(lists)[1], "int32"), [-1])
    found = ops.reshape(gather(ops.segment_sum(listed, runs, users * width), runs), (users, width))
    return spread(order, found, width)[:, ops.shape(lists)[1] :] > 0


def inner_products(vectors: Tensor, table: Tensor) -> Tensor:
    """[B, D] x [N, D] -> [B, N]. Given no option, Keras would copy the table to transpose it."""
    return ops.einsum("bd,nd->bn", vectors, table, optimize="greedy")
