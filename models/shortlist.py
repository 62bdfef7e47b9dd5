"""Join an index's candidates with a user's linked items, each once."""

from keras import ops

from implicitce.models.tensors import Tensor, gather_rows

_LINKED_CANDIDATES = 256


def shortlist(found: Tensor, linked: Tensor, gains: Tensor) -> tuple[Tensor, Tensor]:
    """All of `found` and the most boosted of the rest (-1 for none), with their summed gains."""
    found_width = ops.shape(found)[1]
    items = ops.concatenate([found, ops.where(gains > 0, linked, -1)], axis=1)
    users, width = ops.shape(items)
    items, order = ops.top_k(items, width)  # equal items now stand together, a found one first
    gains = gather_rows(ops.pad(gains, [[0, 0], [found_width, 0]]), order)
    is_first = ops.not_equal(items, ops.pad(items[:, :-1], [[0, 0], [1, 0]], constant_values=-2))
    runs = ops.cumsum(ops.reshape(ops.cast(is_first, "int32"), [-1])) - 1
    totals = ops.segment_sum(ops.reshape(gains, [-1]), runs, users * width)
    gains = ops.reshape(ops.take(totals, runs), (users, width))

    is_item = ops.logical_and(is_first, items >= 0)
    is_found = ops.logical_and(is_item, order < found_width)
    priority = ops.where(is_found, 3e38, ops.where(is_item, gains, -1.0))
    length = ops.minimum(width, found_width + _LINKED_CANDIDATES)
    priority, places = ops.top_k(priority, length)
    # `found` is as wide as the batch's largest k, which must not buy this row more candidates.
    allowance = ops.sum(ops.cast(is_found, "int32"), axis=1, keepdims=True) + _LINKED_CANDIDATES
    is_kept = ops.logical_and(priority >= 0, ops.arange(length, dtype="int32") < allowance)
    return ops.where(is_kept, gather_rows(items, places), -1), gather_rows(gains, places)
