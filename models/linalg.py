"""Sparse linear algebra in float32, on every core."""

import numba
import numpy as np
from pandas.util import hash_array
from scipy import linalg, sparse

from implicitce.interactions.arrays import Array, Ids, Sparse

_OVERSAMPLING = 16
_POWER_ITERATIONS = 2


def product(matrix: Sparse, dense: Array) -> Array:
    """`matrix @ dense`. SciPy's own runs on one core, without vector instructions."""
    matrix = matrix.tocsr()
    if matrix.shape[1] != len(dense):
        raise ValueError(f"cannot multiply shapes {matrix.shape} and {dense.shape}")
    result = np.empty((matrix.shape[0], dense.shape[1]), np.float32)
    weights = matrix.data.astype(np.float32, copy=False)
    _add_rows(
        matrix.indptr, matrix.indices, weights, np.ascontiguousarray(dense, np.float32), result
    )
    return result


def truncated_svd(
    matrix: Sparse, rank: int, seed: int, names: tuple[Ids, Ids] | None = None
) -> tuple[Array, Array]:
    """The largest singular values and their right vectors (columns x rank), by random projection.

    A matrix of lower rank gives fewer. Only the shorter side is ever orthogonalised.

    Where singular values are close, the random start decides the vectors. Given the `names` of
    the rows and columns, it is drawn by name, so that similar data gives similar vectors.
    """
    is_wide = matrix.shape[0] < matrix.shape[1]
    tall, wide = matrix.tocsr(), matrix.T.tocsr()
    if is_wide:
        tall, wide = wide, tall
    side = tall.shape[1]
    width = min(rank + _OVERSAMPLING, side)
    if names:
        basis = _noise(
            hash_array(names[not is_wide], hash_key=f"{seed:016}", categorize=False), width
        )
    else:
        basis = np.random.default_rng(seed).standard_normal((side, width), np.float32)
    for _ in range(_POWER_ITERATIONS + 1):
        image = product(wide, product(tall, basis))
        basis = linalg.qr(image, mode="economic", overwrite_a=True, check_finite=False)[0]
    image = product(tall, basis)
    squares, rotation = np.linalg.eigh((image.T @ image).astype(np.float64))
    kept = np.flatnonzero(squares > 1e-6 * squares[-1])[::-1][:rank]
    values = np.sqrt(squares[kept]).astype(np.float32)
    rotation = rotation[:, kept].astype(np.float32)
    return values, image @ (rotation / values) if is_wide else basis @ rotation


def _noise(keys: Array, width: int) -> Array:
    """A row for each key, uniform between -0.5 and 0.5."""
    noise = np.empty((width, len(keys)), np.float32)
    for column in range(width):
        noise[column] = hash_array(keys + np.uint64(column)) / 2.0**64 - 0.5
    return noise.T


def unit_rows(dense: Array) -> Array:
    lengths = np.sqrt(np.einsum("ij,ij->i", dense, dense))[:, None]
    return np.asarray(dense / np.maximum(lengths, 1e-12))


def column_dots(left: Array, right: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->j", left, right))


def with_values(matrix: Sparse, values: Array) -> Sparse:
    """The same entries with other values. Zeros stay stored."""
    parts = (values.astype(np.float32, copy=False), matrix.indices, matrix.indptr)
    return sparse.csr_matrix(parts, shape=matrix.shape)


def row_sums(matrix: Sparse, values: Array) -> Array:
    """Add up a value per entry into one per row, in float64."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return np.bincount(rows, values, matrix.shape[0]).astype(np.float64, copy=False)


def row_lengths(matrix: Sparse) -> Array:
    return np.asarray(np.sqrt(row_sums(matrix, np.square(matrix.data, dtype=np.float64))))


def scale_rows(matrix: Sparse, factors: Array) -> Sparse:
    return with_values(matrix, matrix.data * np.repeat(factors, np.diff(matrix.indptr)))


def unit_sparse_rows(matrix: Sparse) -> Sparse:
    """Rows of Euclidean length 1; empty rows stay empty."""
    return scale_rows(matrix, 1 / np.maximum(row_lengths(matrix), 1e-300))


def pair_products(left: Array, right: Array, rows: Array, columns: Array) -> Array:
    """`(left @ right.T)[rows, columns]`, without the rest."""
    result = np.empty(len(rows), np.float32)
    _pair_products(np.ascontiguousarray(left), np.ascontiguousarray(right), rows, columns, result)
    return result


@numba.njit(cache=True, parallel=True, fastmath=True, nogil=True)
def _pair_products(left: Array, right: Array, rows: Array, columns: Array, result: Array) -> None:
    for pair in numba.prange(len(result)):
        first, second, total = left[rows[pair]], right[columns[pair]], np.float32(0)
        for position in range(len(first)):
            total += first[position] * second[position]
        result[pair] = total


@numba.njit(cache=True, parallel=True, fastmath=True, nogil=True)
def _add_rows(starts: Array, columns: Array, weights: Array, dense: Array, result: Array) -> None:
    for row in numba.prange(len(result)):
        total = result[row]
        total[:] = 0
        for entry in range(starts[row], starts[row + 1]):
            weight, source = weights[entry], dense[columns[entry]]
            if weight == 0:
                continue
            for position in range(len(total)):
                total[position] += weight * source[position]
