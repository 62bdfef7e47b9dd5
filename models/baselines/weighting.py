"""The weightings that every baseline is offered."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.linalg import unit_sparse_rows, with_values

# The first of each is the default.
AUXILIARY_WEIGHTINGS = ("log_idf_unit", "log", "raw")
TARGET_WEIGHTINGS = ("unit", "log_unit", "log", "raw")


def weigh(counts: Sparse, weighting: str, idf: Array | None = None) -> Sparse:
    """Apply the steps that the name lists: `log` is log1p, `unit` scales rows to length 1."""
    if weighting not in AUXILIARY_WEIGHTINGS + TARGET_WEIGHTINGS:
        raise ValueError(f"unknown weighting {weighting!r}")
    steps = weighting.split("_")
    values = np.log1p(counts.data) if "log" in steps else counts.data
    if "idf" in steps:
        if idf is None:
            raise ValueError(f"weighting {weighting!r} needs the items' idf")
        values = values * idf[counts.indices]
    weighted = with_values(counts, values)
    return unit_sparse_rows(weighted) if "unit" in steps else weighted


def typical_length(matrix: Sparse) -> float:
    """The root mean square length of the filled rows: it lets one penalty suit every weighting."""
    squares = np.square(matrix.data, dtype=np.float64).sum()
    return float(np.sqrt(squares / np.count_nonzero(np.diff(matrix.indptr))))
