"""Embedding tables that read and update only the rows a batch touches."""

from typing import Any

import numba
import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import product

_ROWS_PER_TASK = 256


class Table:
    """Rows are read as weighted sums ("bags"). Optimizer state moves only when its row does.

    Keras's optimizers would make the gradient as large as the table. Here a row's gradient is
    summed and applied in one pass and never stored. Adagrad keeps one number a row.
    """

    def __init__(self, rows: Array, rates: Array, optimizer: str, unit_columns: int = 0) -> None:
        """`rates` has a learning rate per row. The first `unit_columns` stay at unit length."""
        self.rows = np.ascontiguousarray(rows, np.float32)
        self.rates = rates
        # Adam's two moments for each column, then its step count or Adagrad's sum of squares.
        moments = 2 * rows.shape[1] if optimizer == "adam" else 0
        self.state = np.zeros((len(rows), moments + 1), np.float32)
        self._unit_columns = unit_columns

    def pool(self, bags: Sparse) -> Array:
        return product(bags, self.rows)

    def update(self, bags: Sparse, gradients: Array) -> None:
        """Step against `gradients`, which are with respect to `pool(bags)`."""
        by_row = bags.tocsc()
        by_row.eliminate_zeros()
        _update(
            self.rows,
            self.state,
            np.flatnonzero(by_row.indptr[1:] > by_row.indptr[:-1]),
            by_row.indptr,
            by_row.indices,
            by_row.data,
            np.ascontiguousarray(gradients, np.float32),
            self.rates,
            self._unit_columns,
        )


@numba.njit(cache=True, parallel=True, fastmath=True, nogil=True)
def _update(
    rows: Array,
    states: Array,
    touched: Array,
    starts: Array,
    bags: Array,
    weights: Array,
    bag_gradients: Array,
    rates: Array,
    unit_columns: int,
) -> None:
    for task in numba.prange((len(touched) + _ROWS_PER_TASK - 1) // _ROWS_PER_TASK):
        gradient = np.empty(rows.shape[1], np.float32)
        for index in touched[task * _ROWS_PER_TASK : (task + 1) * _ROWS_PER_TASK]:
            row = rows[index]
            gradient[:] = 0
            for entry in range(starts[index], starts[index + 1]):
                _add(gradient, weights[entry], bag_gradients[bags[entry]])
            sphere = row[:unit_columns]
            _add(gradient[:unit_columns], -_dot(sphere, gradient), sphere)
            state = states[index]
            if len(state) > 1:
                _adam(row, gradient, state, rates[index])
            else:
                state[0] += _dot(gradient, gradient)
                _add(row, -rates[index] / np.sqrt(state[0] + 1e-20), gradient)
            _add(sphere, 1 / np.sqrt(_dot(sphere, sphere) + 1e-20) - 1, sphere)


@numba.njit(cache=True, fastmath=True)
def _adam(row: Array, gradient: Array, state: Array, rate: float) -> None:
    means, squares = state[: len(row)], state[len(row) : -1]
    state[-1] += 1
    rate *= np.sqrt(1 - 0.999 ** state[-1]) / (1 - 0.9 ** state[-1])
    for position in range(len(row)):
        means[position] += 0.1 * (gradient[position] - means[position])
        squares[position] += 0.001 * (gradient[position] ** 2 - squares[position])
        row[position] -= rate * means[position] / (np.sqrt(squares[position]) + 1e-7)


@numba.njit(cache=True, fastmath=True, inline="always")
def _add(total: Array, scale: float, vector: Array) -> None:
    factor = np.float32(scale)
    for position in range(len(total)):
        total[position] += factor * vector[position]


@numba.njit(cache=True, fastmath=True, inline="always")
def _dot(left: Array, right: Array) -> Any:
    total = np.float32(0)
    for position in range(len(left)):
        total += left[position] * right[position]
    return total
