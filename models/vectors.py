"""Embeddings as tables and as arrays, from either model."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import pyarrow as pa

from implicitce.interactions.arrays import Array, Ids
from implicitce.interactions.matrix import Interactions


class Embedder(Protocol):
    def embed_blocks(self, histories: Interactions, /) -> Iterator[pa.Table]: ...


def vector_table(id_column: str, ids: Ids, vectors: Array) -> pa.Table:
    """The ids, then the vectors as `e0`, `e1`, ..."""
    columns = np.ascontiguousarray(vectors.T, np.float32)
    named = {f"e{n}": column for n, column in enumerate(columns)}
    return pa.table({id_column: pa.array(ids, pa.string()), **named})


def vectors_of(block: pa.Table) -> Array:
    """The columns after the id."""
    return np.column_stack([column.to_numpy() for column in block.columns[1:]])


def user_vectors(model: Embedder, histories: Interactions) -> Array:
    """A row for each of `histories.users`, in their order."""
    return np.vstack([vectors_of(block) for block in model.embed_blocks(histories)])
