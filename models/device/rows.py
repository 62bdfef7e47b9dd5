"""`tables.Table.update` in tensors: only the rows that a batch touches are read and written."""

from collections.abc import Sequence
from typing import NamedTuple

from keras import ops

from implicitce.models.device.bags import Bags
from implicitce.models.step import adam_move, adam_rate
from implicitce.models.tensors import Tensor, gather


class RowGradients(NamedTuple):
    """In pooled form: a row's gradient is the weighted sum of those of the bags that hold it."""

    bags: Bags
    by_bag: Tensor


def updated(
    rows: Tensor,
    states: Tensor,
    rates: Tensor,
    unit_columns: int,
    parts: Sequence[RowGradients],
) -> list[Tensor]:
    """The table's rows and optimizer states after one step."""
    items, gradient = _by_row(parts, rows.shape[0])
    read = ops.minimum(items, rows.shape[0] - 1)
    row, state, rate = gather(rows, read), gather(states, read), gather(rates, read)[:, None]
    on_sphere = ops.cast(ops.arange(rows.shape[1]) < unit_columns, "float32")
    if unit_columns:
        gradient -= _dot(row * on_sphere, gradient) * row * on_sphere
    if states.shape[1] > 1:
        mean, square, steps = ops.split(state, [rows.shape[1], 2 * rows.shape[1]], axis=1)
        row, mean, square = adam_move(row, gradient, mean, square, adam_rate(rate, steps + 1))
        state = ops.concatenate([mean, square, steps + 1], axis=1)
    else:
        state += _dot(gradient, gradient)
        row -= rate * ops.rsqrt(state + 1e-20) * gradient
    if unit_columns:
        row *= 1 + on_sphere * (ops.rsqrt(_dot(row * on_sphere, row) + 1e-20) - 1)
    at = items[:, None]
    return [ops.scatter_update(rows, at, row), ops.scatter_update(states, at, state)]


def _by_row(parts: Sequence[RowGradients], table_rows: int) -> tuple[Tensor, Tensor]:
    """An item and a gradient for each entry. An item's last entry gets the sum of them all; the
    others get an item past the table's end. Finding it takes an integer a row, and no sort.
    """
    items, weights, owners, bags_before = [], [], [], 0
    for bags, by_bag in parts:
        items.append(ops.ravel(bags.items))
        weights.append(ops.ravel(bags.weights))
        owners.append(ops.ravel(ops.broadcast_to(bags.owners[:, None], bags.items.shape)))
        owners[-1] += bags_before
        bags_before += by_bag.shape[0]
    item, weight, owner = map(ops.concatenate, (items, weights, owners))
    entries, is_live = ops.arange(item.shape[0], dtype="int32"), ops.not_equal(weight, 0)
    last = ops.segment_max(entries, ops.where(is_live, item, table_rows), table_rows)
    leaders = ops.where(is_live, gather(last, item), item.shape[0])
    shares = gather(ops.concatenate([part.by_bag for part in parts]), owner) * weight[:, None]
    gradient = ops.segment_sum(shares, leaders, item.shape[0])
    return ops.where(ops.equal(leaders, entries), item, table_rows), gradient


def _dot(left: Tensor, right: Tensor) -> Tensor:
    return ops.sum(left * right, axis=1, keepdims=True)
