"""The two towers and their training step. Importing this imports TensorFlow."""

import numpy as np
import tensorflow as tf
import tensorflow_recommenders as tfrs

from implicitce.interactions.arrays import Array, Sparse
from implicitce.models.tensors import Tensor

_FIRST_ACCUMULATOR = 0.1


class Towers:
    """An embedding table for each domain, trained by Adagrad on the rows that a batch touches."""

    def __init__(self, auxiliary: Array, target: Array, temperature: float, rate: float) -> None:
        self._tables = [tf.Variable(table) for table in (auxiliary, target)]
        self._squares = [tf.Variable(tf.fill(t.shape, _FIRST_ACCUMULATOR)) for t in self._tables]
        self._constants = tf.constant(temperature), tf.constant(rate)

    def tables(self) -> list[Array]:
        return [table.numpy() for table in self._tables]

    def step(self, histories: Sparse, items: Array, probabilities: Array) -> None:
        """Each history's item is its positive, and the other histories' negative."""
        entries = histories.tocoo()
        batch = (entries.row, entries.col, entries.data, items.astype(np.int32), probabilities)
        size = self._tables[0].shape[1]
        _step(size, self._tables, self._squares, *self._constants, *map(tf.constant, batch))


@tf.function(reduce_retracing=True)
def _step(
    size: int,
    tables: list[Tensor],
    squares: list[Tensor],
    temperature: Tensor,
    rate: Tensor,
    users: Tensor,
    history_items: Tensor,
    weights: Tensor,
    items: Tensor,
    probabilities: Tensor,
) -> None:
    touched, places = zip(tf.unique(history_items), tf.unique(items), strict=True)
    # One trace serves tables of any length, but gradients broadcast wrongly if the width is open.
    rows = [tf.ensure_shape(part, (None, size)) for part in map(tf.gather, tables, touched)]
    histories = tf.SparseTensor(
        tf.cast(tf.stack([users, places[0]], axis=1), tf.int64),
        weights,
        tf.cast([tf.size(items), tf.size(touched[0])], tf.int64),
    )
    with tf.GradientTape() as tape:
        tape.watch(rows)
        loss = tfrs.tasks.Retrieval(temperature=temperature)(
            tf.math.l2_normalize(tf.sparse.sparse_dense_matmul(histories, rows[0]), axis=1),
            tf.gather(tf.math.l2_normalize(rows[1], axis=1), places[1]),
            candidate_sampling_probability=probabilities,
            compute_metrics=False,
        )
    gradients = tape.gradient(loss, rows)
    for table, total, gradient, ids in zip(tables, squares, gradients, touched, strict=True):
        tf.raw_ops.ResourceSparseApplyAdagrad(
            var=table.handle,
            accum=total.handle,
            lr=rate,
            grad=tf.convert_to_tensor(gradient),
            indices=ids,
        )
