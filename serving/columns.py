"""The inputs of the `recommend` signature, from a matrix of histories."""

import numpy as np

from implicitce.interactions.arrays import Array, Sparse


def padded_columns(histories: Sparse, encoded_ids: Array, k: int) -> dict[str, Array]:
    """`encoded_ids` holds the id of each of the matrix's columns, as bytes."""
    lengths = np.diff(histories.indptr).astype(np.int32)
    filled = np.arange(lengths.max(initial=1)) < lengths[:, None]
    item_ids, weights = np.full(filled.shape, b"", object), np.zeros(filled.shape, np.float32)
    item_ids[filled], weights[filled] = encoded_ids[histories.indices], histories.data
    ks = np.full(len(lengths), k, np.int32)
    return {"item_ids": item_ids, "weights": weights, "length": lengths, "k": ks}
