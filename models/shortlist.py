"""Join an index's candidates with a user's linked items, each once."""

from keras import ops

from implicitce.models.filters import Filters
from implicitce.models.tensors import Tensor, gather, gather_rows

LINKED_CANDIDATES = 256


def shortlist(
    found: Tensor, linked: Tensor, gains: Tensor, filters: Filters
) -> tuple[Tensor, Tensor]:
    """All of `found` and the most boosted of the rest (-1 for none), with their summed gains."""
    found_width, linked_width = ops.shape(found)[1], ops.shape(linked)[1]
    totals = add_repeats(
        ops.concatenate([found, linked], axis=1), ops.pad(gains, [[0, 0], [found_width, 0]])
    )
    gains = totals[:, found_width:]
    if filters.blocked is not None:
        gains = ops.where(gather(filters.blocked, linked), 0.0, gains)
    # A row's own exclusions buy it more candidates; another row's must not.
    allowance = ops.reshape(LINKED_CANDIDATES + filters.excluded_count(), (-1, 1))
    width = ops.minimum(linked_width, ops.max(allowance, initial=0))
    gains, places = ops.top_k(gains, width)
    is_kept = (gains > 0) & (ops.arange(width, dtype="int32") < allowance)
    items = ops.concatenate([found, ops.where(is_kept, gather_rows(linked, places), -1)], axis=1)
    return items, ops.concatenate([totals[:, :found_width], gains], axis=1)


def add_repeats(items: Tensor, values: Tensor) -> Tensor:
    """Move all of an item's value to the first place that it has in its row."""
    import tensorflow as tf  # Keras has no hashing op, and only exported graphs come here

    offsets = tf.range(tf.shape(items, tf.int64)[0]) * 2**32
    keys = tf.cast(items, tf.int64) + tf.expand_dims(offsets, 1)
    _, pair = tf.unique(tf.reshape(keys, [-1]))
    cells = tf.size(pair)
    first = tf.gather(tf.math.unsorted_segment_min(tf.range(cells), pair, cells), pair)
    totals = tf.math.unsorted_segment_sum(tf.reshape(values, [-1]), first, cells)
    return tf.reshape(totals, tf.shape(values))
