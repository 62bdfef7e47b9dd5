"""Join an index's candidates with a user's linked items, each once.

Keras has no hashing op, so this is TensorFlow's own. Only a search comes here, and ScaNN needs
TensorFlow too.
"""

import tensorflow as tf

from implicitce.models.tensors import Tensor

_ROW = 2**32


def shortlist(
    found: Tensor, linked: Tensor, gains: Tensor, allowance: Tensor, blocked: Tensor = None
) -> tuple[Tensor, Tensor]:
    """All of `found`, the `allowance[row]` most boosted of the rest, -1s, and the summed gains."""
    users, found_width = tf.unstack(tf.shape(found), 2)
    both = tf.concat([found, linked], 1)
    rows, items, pairs = distinct_pairs(both)
    gains = tf.pad(gains, [[0, 0], [found_width, 0]])
    totals = tf.math.unsorted_segment_sum(gains, pairs, tf.size(items))
    if blocked is not None:  # or they would use up the allowance
        totals = tf.where(tf.gather(blocked, tf.maximum(items, 0)), 0.0, totals)
    found_pairs = pairs[:, :found_width]
    others = tf.tensor_scatter_nd_update(
        totals, tf.expand_dims(found_pairs, 2), tf.zeros_like(found_pairs, tf.float32)
    )
    by_user = tf.RaggedTensor.from_value_rowids(others, rows, users, validate=False)
    dense = by_user.to_tensor()
    width = tf.clip_by_value(tf.reduce_max(allowance), 0, tf.shape(dense)[1])
    best, places = tf.math.top_k(dense, width)
    is_kept = (best > 0) & (tf.range(width) < tf.expand_dims(allowance, 1))
    chosen = tf.where(is_kept, places + tf.expand_dims(by_user.row_starts(), 1), 0)
    return (
        tf.concat([found, tf.where(is_kept, tf.gather(items, chosen), -1)], 1),
        tf.concat([tf.gather(totals, found_pairs), best], 1),
    )


def distinct_pairs(items: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The row and the item of each distinct pair, in order, and which pair each place holds."""
    offsets = tf.range(tf.shape(items, tf.int64)[0]) * _ROW + 1  # an item may be -1
    keys, pairs = tf.unique(tf.reshape(tf.cast(items, tf.int64) + offsets[:, None], [-1]))
    rows = tf.cast(tf.bitwise.right_shift(keys, 32), tf.int32)
    return rows, tf.cast(keys, tf.int32) - 1, tf.reshape(pairs, tf.shape(items))
