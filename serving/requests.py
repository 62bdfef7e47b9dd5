"""The part of the exported graph that reads requests. It clamps, and never fails on a value."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import tensorflow as tf

from implicitce.interactions.arrays import Ids
from implicitce.models.filters import Filters
from implicitce.models.history import History
from implicitce.models.shortlist import distinct_pairs
from implicitce.serving.limits import MAX_FILTER, MAX_HISTORY, MAX_K

MAX_WEIGHT = 1e12  # a whole row of these can be added up and squared in float32
DEFAULT_K = 10

FEATURE_TYPES = {
    "item_ids": tf.string,
    "weights": tf.float32,
    "k": tf.int64,
    "exclude": tf.string,
    "allow": tf.string,
    "target_item": tf.string,
}
_FEATURES = {name: tf.io.RaggedFeature(dtype) for name, dtype in FEATURE_TYPES.items()}


class Request(NamedTuple):
    """The inputs of the `recommend` signature."""

    item_ids: tf.Tensor
    weights: tf.Tensor
    length: tf.Tensor
    k: tf.Tensor


class IdReader(tf.Module):
    """Turns raw ids into the positions that a scorer takes."""

    def __init__(self, ids: Ids) -> None:
        super().__init__()
        # Unlike a static table, this one is stored with the variables, and needs no text file.
        self._positions = tf.lookup.experimental.MutableHashTable(tf.string, tf.int32, -1)
        self._positions.insert(tf.constant(ids, tf.string), np.arange(len(ids), dtype=np.int32))

    def history(self, request: Request) -> History:
        """An entry keeps its place in the row; a repeated id has all its weight in its first."""
        positions = self._positions.lookup(request.item_ids[:, :MAX_HISTORY])
        positions = tf.pad(positions, [[0, 0], [0, 1]], constant_values=-1)  # never zero-width
        shape = tf.shape(positions)
        rows, width = tf.unstack(shape, 2)
        weights = tf.pad(request.weights, [[0, 0], [0, width]], constant_values=1)
        weights = tf.slice(weights, [0, 0], shape)
        inside = tf.range(width) < tf.expand_dims(per_row(request.length, rows), 1)
        counted = inside & (positions >= 0) & (weights > 0)  # NaN is not above 0
        weights = tf.where(counted, tf.minimum(weights, MAX_WEIGHT), 0.0)
        return History(tf.maximum(positions, 0), _add_repeats(positions, weights))

    def lists(self, ids: tf.RaggedTensor, most: int) -> tf.Tensor:
        """The first `most` of each row, then -1; unknown ids are -1 too."""
        positions = tf.ensure_shape(self._positions.lookup(ids.values), [None])
        return ids.with_values(positions).to_tensor(-1, shape=_dense_shape(ids, most))


class Examples:
    """A `tf.Example` per row. One that cannot be read counts as empty."""

    def __init__(self, examples: tf.Tensor) -> None:
        self._features = tf.io.parse_example(tf.where(_parsable(examples), examples, ""), _FEATURES)

    def request(self, default_k: int = DEFAULT_K) -> Request:
        item_ids = self._features["item_ids"]
        shape = _dense_shape(item_ids, MAX_HISTORY)
        k = tf.squeeze(self._features["k"].to_tensor(default_k, shape=[None, 1]), 1)
        return Request(
            item_ids.to_tensor("", shape=shape),
            self._features["weights"].to_tensor(1.0, shape=shape),
            tf.cast(tf.minimum(item_ids.row_lengths(), MAX_HISTORY), tf.int32),
            tf.cast(tf.clip_by_value(k, 0, MAX_K), tf.int32),
        )

    def filters(self, catalogue: IdReader) -> Filters:
        allow = catalogue.lists(self._features["allow"], MAX_FILTER)
        return Filters(
            exclude=catalogue.lists(self._features["exclude"], MAX_FILTER),
            allow=tf.where(_add_repeats(allow, tf.ones_like(allow)) > 0, allow, -1),
            restricted=tf.expand_dims(self._features["allow"].row_lengths() > 0, 1),
        )

    def targets(self, catalogue: IdReader) -> tf.Tensor:
        """Each row's first `target_item`, or -1."""
        return catalogue.lists(self._features["target_item"], 1)[:, 0]


def per_row(values: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
    """One value for each row; a single value stands for all."""
    return tf.broadcast_to(values, [rows])


def serialize_example(
    item_ids: Iterable[bytes],
    weights: Iterable[float],
    k: int | None = None,
    **id_lists: Iterable[bytes],
) -> bytes:
    """One row of what `Examples` reads."""
    example = tf.train.Example()
    feature = example.features.feature
    for name, ids in {"item_ids": item_ids, **id_lists}.items():
        feature[name].bytes_list.value.extend(ids)
    feature["weights"].float_list.value.extend(weights)
    if k is not None:
        feature["k"].int64_list.value.append(k)
    return bytes(example.SerializeToString())


def _add_repeats(items: tf.Tensor, values: tf.Tensor) -> tf.Tensor:
    """Move all of an item's value to the first place that it has in its row."""
    pairs = tf.reshape(distinct_pairs(items)[2], [-1])
    cells = tf.size(pairs)
    first = tf.gather(tf.math.unsorted_segment_min(tf.range(cells), pairs, cells), pairs)
    totals = tf.math.unsorted_segment_sum(tf.reshape(values, [-1]), first, cells)
    return tf.reshape(totals, tf.shape(values))


def _dense_shape(rows: tf.RaggedTensor, most: int) -> tf.Tensor:
    lengths = tf.cast(rows.row_lengths(), tf.int32)
    return tf.stack([tf.size(lengths), tf.clip_by_value(tf.reduce_max(lengths), 1, most)])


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
