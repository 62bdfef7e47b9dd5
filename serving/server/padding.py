"""Joining arrays row after row, though their other dimensions differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from implicitce.interactions.arrays import Array


def joined_shape(arrays: Sequence[Array]) -> tuple[int, ...]:
    rows, *others = zip(*[array.shape for array in arrays], strict=True)
    return sum(rows), *map(max, others)


def join(arrays: Sequence[Array], fill: Any = None) -> Array:
    """Pad with `fill`; without one, each array with its own first element as TF Serving does."""
    if len(arrays) == 1:
        return arrays[0]
    inner = arrays[0].shape[1:]
    if not inner or all(array.shape[1:] == inner for array in arrays):
        return np.concatenate(arrays)
    joined = np.empty(joined_shape(arrays), arrays[0].dtype)
    start = 0
    for array in arrays:
        rows = joined[start : start + len(array)]
        rows.fill(array.flat[0] if fill is None else fill)
        rows[tuple(map(slice, array.shape))] = array
        start += len(array)
    return joined
