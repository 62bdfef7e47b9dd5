"""The part of the exported graph that reads requests. It clamps, and never fails on a value."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from implicitce.interactions.arrays import Ids
from implicitce.models.history import History

MAX_HISTORY = 10_000  # entries read from a row
MAX_K = 10_000
MAX_WEIGHT = 1e12  # a whole row of these can be added up and squared in float32
DEFAULT_K = 10

_FEATURES = {
    "item_ids": tf.io.RaggedFeature(tf.string),
    "weights": tf.io.RaggedFeature(tf.float32),
    "k": tf.io.RaggedFeature(tf.int64),
}


class Request(NamedTuple):
    """The inputs of the `recommend` signature."""

    item_ids: tf.Tensor
    weights: tf.Tensor
    length: tf.Tensor
    k: tf.Tensor


class HistoryReader(tf.Module):
    """Turns raw ids and weights into the `History` that a scorer takes."""

    def __init__(self, input_ids: Ids) -> None:
        super().__init__()
        self._size = len(input_ids)
        # Unlike a static table, this one is stored with the variables, and needs no text file.
        self._positions = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        self._positions.insert(tf.constant(input_ids, tf.string), np.arange(self._size))

    def __call__(self, request: Request) -> History:
        positions = self._positions.lookup(request.item_ids[:, :MAX_HISTORY])
        positions = tf.pad(positions, [[0, 0], [0, 1]], constant_values=-1)  # never zero-width
        shape = tf.shape(positions)
        rows, width = tf.unstack(shape, 2)
        weights = tf.pad(request.weights, [[0, 0], [0, width]], constant_values=1)
        weights = tf.slice(weights, [0, 0], shape)
        inside = tf.range(width) < tf.expand_dims(per_row(request.length, rows), 1)
        counted = inside & (positions >= 0) & (weights > 0)  # NaN is not above 0
        weights = tf.where(counted, tf.minimum(weights, MAX_WEIGHT), 0.0)
        positions = tf.maximum(positions, 0)
        return History(tf.cast(positions, tf.int32), self._add_repeats(positions, weights, rows))

    def _add_repeats(self, positions: tf.Tensor, weights: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Move all of an item's weight to the first place that it has in its row."""
        offsets = tf.expand_dims(tf.range(tf.cast(rows, tf.int64)) * self._size, 1)
        _, pair = tf.unique(tf.reshape(positions + offsets, [-1]))
        cells = tf.size(pair)
        first = tf.gather(tf.math.unsorted_segment_min(tf.range(cells), pair, cells), pair)
        totals = tf.math.unsorted_segment_sum(tf.reshape(weights, [-1]), first, cells)
        return tf.reshape(totals, tf.shape(weights))


def per_row(values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """One value for each row; a single value stands for all."""
    return tf.broadcast_to(values, [rows])


def serialize_example(
    item_ids: Iterable[bytes], weights: Iterable[float], k: int = DEFAULT_K
) -> bytes:
    """One row of what `parse_examples` reads."""
    example = tf.train.Example()
    example.features.feature["item_ids"].bytes_list.value.extend(item_ids)
    example.features.feature["weights"].float_list.value.extend(weights)
    example.features.feature["k"].int64_list.value.append(k)
    return bytes(example.SerializeToString())


def parse_examples(examples: tf.Tensor) -> Request:
    """Read a `tf.Example` per row. One that cannot be read counts as empty."""
    features = tf.io.parse_example(tf.where(_parsable(examples), examples, ""), _FEATURES)
    length = tf.minimum(tf.cast(features["item_ids"].row_lengths(), tf.int32), MAX_HISTORY)
    shape = tf.stack([tf.size(length), tf.maximum(tf.reduce_max(length), 0)])
    k = tf.squeeze(features["k"].to_tensor(DEFAULT_K, shape=[None, 1]), 1)
    return Request(
        features["item_ids"].to_tensor("", shape=shape),
        features["weights"].to_tensor(1.0, shape=shape),
        length,
        tf.cast(tf.clip_by_value(k, 0, MAX_K), tf.int32),
    )


def _parsable(examples: tf.Tensor) -> tf.Tensor:
    """Which rows parse. Only a dataset can outlive an op's error, so they are tried in one.

    It uses no `map`, whose function would be optimised anew for every request.
    """
    tried = tf.concat([examples, [""]], 0)  # this one parses, so the batch is never empty
    size = tf.size(tried, tf.int64)
    singles = tf.data.Dataset.from_tensor_slices(tf.expand_dims(tried, 1))
    parsed = singles.apply(tf.data.experimental.parse_example_dataset(_FEATURES))
    survivors = tf.data.Dataset.zip(tf.data.Dataset.range(size), parsed).ignore_errors()
    rows, _ = survivors.batch(size).get_single_element()
    return tf.math.unsorted_segment_sum(tf.ones_like(rows), rows, size)[:-1] > 0
