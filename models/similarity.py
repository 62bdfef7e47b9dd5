"""Every similarity as an inner product and a rising function of it, so any can be indexed."""

from dataclasses import dataclass

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.models.settings import ModelSettings
from implicitce.models.tensors import Tensor, inner_products, unit


@dataclass(frozen=True)
class Similarity:
    """An item's row is its embedding, then its bias if it has one; a user's output likewise."""

    settings: ModelSettings

    @property
    def is_linear(self) -> bool:
        """Whether a weighted sum of scores is the score of the weighted sum of items."""
        return self.settings.similarity != "euclidean"

    def embedding(self, rows: Tensor) -> Tensor:
        if rows.shape[-1] > self.settings.dimensions:
            rows = rows[..., :-1]
        return unit(rows) if self.settings.similarity == "cosine" else rows

    def queries(self, embedding: Tensor) -> Tensor:
        if self.is_linear and not self.settings.item_bias:
            return embedding
        return ops.pad(embedding, [[0, 0], [0, 1]], constant_values=1)

    def item_vectors(self, rows: Tensor) -> Tensor:
        if not self.is_linear:
            # Here the bias is one more coordinate, in which every user is at 0.
            last = -0.5 * ops.sum(ops.square(rows), axis=-1, keepdims=True)
        elif self.settings.item_bias:
            last = rows[..., -1:]
        else:
            return self.embedding(rows)
        return ops.concatenate([self.embedding(rows), last], axis=-1)

    def item_rows(self, vectors: Array) -> Array:
        """Rows that have these `item_vectors`."""
        if self.is_linear:
            return vectors
        embedding = vectors[:, :-1]
        if not self.settings.item_bias:
            return embedding
        bias_squares = -2 * vectors[:, -1] - np.square(embedding).sum(axis=1)
        return np.column_stack([embedding, np.sqrt(np.maximum(bias_squares, 1e-6))])

    def from_inner(self, inner: Tensor, embedding: Tensor) -> Tensor:
        """Scores from `queries . item_vectors`, which has a row for each row of `embedding`."""
        if self.is_linear:
            return inner
        squares = ops.sum(ops.square(embedding), axis=1, keepdims=True)
        return 1 - ops.sqrt(ops.maximum(squares - 2 * inner, 1e-12))

    def of_all(self, embedding: Tensor, vectors: Tensor) -> Tensor:
        """Users [B, D] against the same items [N, D']."""
        return self.from_inner(inner_products(self.queries(embedding), vectors), embedding)

    def of_each(self, embedding: Tensor, vectors: Tensor) -> Tensor:
        """Users [B, D] against items of their own [B, N, D']."""
        inner = ops.einsum("bd,bnd->bn", self.queries(embedding), vectors)
        return self.from_inner(inner, embedding)
