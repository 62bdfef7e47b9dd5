"""Small helpers for code that runs on any Keras backend.

Those that meet a whole catalogue keep NumPy arrays in NumPy. Outside a graph, TensorFlow takes
fresh small pages for every large result, which can cost more than the arithmetic.
"""

from typing import Any, TypeAlias

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array

Tensor: TypeAlias = Any


def on_host(values: Tensor) -> Array:
    """As an array, without the copy that a variable would make of itself."""
    return np.asarray(
        values if isinstance(values, np.ndarray) else ops.reshape(values, values.shape)
    )


def length(vectors: Tensor) -> Tensor:
    """Euclidean length along the last axis, kept as an axis. Its gradient is finite at zero."""
    if isinstance(vectors, np.ndarray):
        return np.sqrt(np.einsum("...d,...d", vectors, vectors)[..., None] + 1e-12)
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


def add_at(scores: Tensor, items: Tensor, values: Tensor, size: int) -> Tensor:
    """`scores + spread(items, values, size)`. An array is changed in place."""
    if not isinstance(scores, np.ndarray):
        return scores + spread(items, values, size)
    for row, columns, gains in zip(scores, np.asarray(items), np.asarray(values), strict=True):
        np.add.at(row, columns, gains)
    return scores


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
    if isinstance(vectors, np.ndarray):
        return vectors @ on_host(table).T
    return ops.einsum("bd,nd->bn", vectors, table, optimize="greedy")
