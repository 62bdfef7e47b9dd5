"""`batches.Batches` in tensors: what a step takes from the data on the device."""

from typing import NamedTuple

from keras import ops
from keras.random import SeedGenerator, uniform

from implicitce.models.batches import DRAWS, Affinities
from implicitce.models.device.bags import Bags, Csr, integers, rows_of
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.tensors import Tensor, gather


class Data(NamedTuple):
    """What stays the same from epoch to epoch. Unused parts are empty."""

    history_starts: Tensor
    history_items: Tensor
    history_values: Tensor
    target_starts: Tensor
    target_items: Tensor
    target_values: Tensor
    draw_bounds: Tensor  # for each target entry, the chance of drawing it or one before it
    fixed_rows: Tensor  # for each auxiliary item: its profile, if any, then its pretrained row
    scales: Tensor  # for each auxiliary item: its profile's damping, or whether it is linkable
    embeddings: Tensor  # each user's share in the profiles
    target_rates: Tensor
    learned_rates: Tensor

    @property
    def histories(self) -> Csr:
        return Csr(self.history_starts, self.history_items, self.history_values)

    @property
    def target(self) -> Csr:
        return Csr(self.target_starts, self.target_items, self.target_values)


def draws_items(settings: ModelSettings) -> bool:
    """Whether the loss takes a few of each user's items, as it cannot use their sum."""
    nonlinear = settings.loss == "catalogue_scu" and not Similarity(settings).is_linear
    return nonlinear or settings.loss == "bpr"


def thinned(histories: Bags, users: int, share: float, seed: SeedGenerator) -> Bags:
    """Hide a share of the entries, and bring each row back to its length."""
    if not share:
        return histories
    thin = histories.times(ops.cast(uniform(histories.items.shape, seed=seed) >= share, "float32"))
    factors = histories.lengths(users) / ops.maximum(thin.lengths(users), 1e-15)
    return thin.times(gather(factors, thin.owners)[:, None])


def targets(
    settings: ModelSettings,
    data: Data,
    users: Tensor,
    sample: Tensor,
    capacity: int,
    seed: SeedGenerator,
) -> tuple[Bags | None, int, Affinities]:
    """The bags of the users' own items that the loss takes, their number, and the affinities."""
    count, (bags, places) = users.shape[0], rows_of(data.target, users, capacity)
    on_sample = ops.zeros((0, sample.shape[0]))
    if settings.loss != "catalogue_scu":
        on_sample = _on_sample(bags, count, sample, data.target_rates.shape[0])
    affinities = Affinities(on_sample, ops.zeros((0, DRAWS)), bags.sums(bags.weights, count))
    if draws_items(settings):
        points = gather(uniform((count, DRAWS), seed=seed), bags.owners)
        bounds = ops.where(bags.weights > 0, gather(data.draw_bounds, places), 2.0)
        passed = bags.sums(ops.cast(bounds[:, :, None] <= points[:, None], "int32"), count)
        first, after = (integers(data.target_starts, users + n)[:, None] for n in (0, 1))
        drawn = ops.minimum(first + passed, after - 1)
        own = Bags.singles(ops.ravel(integers(data.target_items, drawn)))
        return own, count * DRAWS, affinities._replace(own=gather(data.target_values, drawn))
    return (bags, count, affinities) if settings.loss == "catalogue_scu" else (None, 0, affinities)


def _on_sample(bags: Bags, users: int, sample: Tensor, items: int) -> Tensor:
    size = sample.shape[0]
    places = ops.segment_sum(ops.arange(1, size + 1, dtype="int32"), sample, items)
    columns = gather(places, bags.items) - 1
    cells = ops.where(columns >= 0, bags.owners[:, None] * size + columns, users * size)
    sums = ops.segment_sum(ops.ravel(bags.weights), ops.ravel(cells), users * size)
    return ops.reshape(sums, (users, size))
