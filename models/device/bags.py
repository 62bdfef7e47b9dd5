"""A batch's sparse rows in a fixed shape. This runs compiled, where a stray index is dropped."""

from typing import NamedTuple

from keras import ops

from implicitce.models.tensors import Tensor, gather

CHUNK = 8  # entries that are summed in registers, before one atomic add to their bag


class Csr(NamedTuple):
    starts: Tensor
    items: Tensor
    values: Tensor


class Bags(NamedTuple):
    """Weighted items in chunks, each of one bag. A long bag takes more chunks and pads no other."""

    items: Tensor  # [chunks, width]
    weights: Tensor  # 0 marks padding
    owners: Tensor  # [chunks]

    @classmethod
    def singles(cls, items: Tensor) -> "Bags":
        count = items.shape[0]
        return cls(items[:, None], ops.ones((count, 1)), ops.arange(count, dtype="int32"))

    def sums(self, values: Tensor, count: int) -> Tensor:
        """Each bag's sum of `values`, which has a number or a vector for each entry."""
        return ops.segment_sum(ops.sum(values, axis=1), self.owners, count)

    def lengths(self, count: int) -> Tensor:
        return ops.sqrt(self.sums(ops.square(self.weights), count))

    def pool(self, table: Tensor, count: int) -> Tensor:
        return self.sums(gather(table, self.items) * self.weights[:, :, None], count)

    def times(self, factors: Tensor) -> "Bags":
        return self._replace(weights=self.weights * factors)


def integers(table: Tensor, positions: Tensor) -> Tensor:
    """TensorFlow stores them as int64, since it keeps int32 variables off the GPU."""
    return ops.cast(gather(table, positions), "int32")


def rows_of(matrix: Csr, users: Tensor, capacity: int) -> tuple[Bags, Tensor]:
    """The users' rows, which must fit in `capacity` chunks, and each entry's place in `matrix`."""
    first, after = integers(matrix.starts, users), integers(matrix.starts, users + 1)
    chunks = (after - first + CHUNK - 1) // CHUNK
    ends, numbers = ops.cumsum(chunks), ops.arange(capacity, dtype="int32")
    # One fused kernel, where a binary search would be a loop of them.
    owners = ops.sum(ops.cast(numbers[:, None] >= ends[None, :-1], "int32"), axis=1)
    starts = gather(first, owners) + CHUNK * (numbers - gather(ends - chunks, owners))
    places = starts[:, None] + ops.arange(CHUNK, dtype="int32")[None]
    is_entry = places < gather(after, owners)[:, None]
    places = ops.where(is_entry, places, 0)
    weights = ops.where(is_entry, gather(matrix.values, places), 0.0)
    return Bags(integers(matrix.items, places), weights, owners), places
