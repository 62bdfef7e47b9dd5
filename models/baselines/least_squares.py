"""Penalised least squares for many right-hand sides, without a dense design matrix."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from implicitce.interactions.arrays import Array
from implicitce.models.linalg import column_dots

Operator: TypeAlias = Callable[[Array], Array]  # multiplies columns by a matrix

EXACT_SIDE = 2048  # up to this, the Gram matrix is inverted
_BLOCK = 64  # columns at once
_TOLERANCE = 1e-2  # on the residual; a ranking does not notice more digits
_MAX_STEPS = 50


def ridge_solver(
    forward: Operator, backward: Operator, shape: tuple[int, int], penalty: float
) -> Operator:
    """For the matrix M that `forward` applies and `backward` transposes: b -> the x that
    minimises |Mx - b|^2 + penalty |x|^2. It works on the shorter side of M."""
    is_tall, side = shape[0] >= shape[1], min(shape)

    def damped_gram(columns: Array) -> Array:
        image = backward(forward(columns)) if is_tall else forward(backward(columns))
        image += np.float32(penalty) * columns
        return image

    inverse = None
    if side <= EXACT_SIDE:
        gram = _in_blocks(damped_gram, np.eye(side, dtype=np.float32))
        inverse = np.linalg.inv(gram.astype(np.float64)).astype(np.float32)

    def divide(columns: Array) -> Array:
        return _conjugate_gradients(damped_gram, columns) if inverse is None else inverse @ columns

    def solve(columns: Array) -> Array:
        return divide(backward(columns)) if is_tall else backward(divide(columns))

    return solve


def column_blocks(count: int) -> list[slice]:
    """Few enough right-hand sides at a time that a solver's vectors stay small."""
    return [slice(start, start + _BLOCK) for start in range(0, count, _BLOCK)]


def _in_blocks(operator: Operator, columns: Array) -> Array:
    return np.hstack([operator(columns[:, block]) for block in column_blocks(columns.shape[1])])


def _conjugate_gradients(operator: Operator, columns: Array) -> Array:
    """SciPy's takes one column. Here each stops on its own, so none depends on the others."""
    scales = np.maximum(np.abs(columns).max(axis=0), np.float32(1e-30))  # squares would overflow
    residual = columns / scales
    solution, direction = np.zeros_like(residual), residual.copy()
    error = column_dots(residual, residual)
    enough = _TOLERANCE**2 * error
    for _ in range(_MAX_STEPS):
        active = error > enough
        if not active.any():
            break
        image = operator(direction)
        step = np.divide(error, column_dots(direction, image), np.zeros_like(error), where=active)
        solution += step * direction
        image *= step
        residual -= image
        previous, error = error, column_dots(residual, residual)
        direction *= np.divide(error, previous, np.zeros_like(error), where=active)
        direction += residual
    return np.asarray(solution * scales)
