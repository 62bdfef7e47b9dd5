"""The embeddings and the network while they learn."""

import keras
import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.models import progress
from implicitce.models.batches import Batch, Batches
from implicitce.models.compute import ComputeSettings
from implicitce.models.device.epochs import DeviceEpochs, device_data
from implicitce.models.device.step import Layout
from implicitce.models.device.team import Team, assemble
from implicitce.models.history import weigh_matrix
from implicitce.models.linalg import product, unit_rows, with_values
from implicitce.models.network import build_network
from implicitce.models.pretraining import TargetSpace, auxiliary_basis
from implicitce.models.profiles import Profiles
from implicitce.models.rotation import Pairs, rotate, shared_rows
from implicitce.models.scoring import Scorer
from implicitce.models.settings import ModelSettings
from implicitce.models.similarity import Similarity
from implicitce.models.step import Step
from implicitce.models.tables import Table

_TRUSTED_USERS = 100  # a pretrained row with this many users learns at half the rate


class Trainer:
    """Learns from the dataset's training users who have both domains."""

    on_device: DeviceEpochs | None  # between epochs the tables here are up to date too

    def __init__(
        self,
        dataset: Dataset,
        settings: ModelSettings,
        parent: Scorer | None = None,
        compute: ComputeSettings | None = None,
    ) -> None:
        """A `parent` must have the same settings."""
        self._team = assemble(compute or ComputeSettings())
        self.settings, self.similarity = settings, Similarity(settings)
        self.rng = np.random.default_rng(settings.seed)
        size = settings.dimensions
        self._space: TargetSpace | None = None
        self._pretrained = np.zeros((len(dataset.auxiliary_items), 0), np.float32)
        self._is_pretrained = np.zeros(len(dataset.auxiliary_items), bool)
        users, items = dataset.users.users[~dataset.is_validation], dataset.target_items.ids
        if settings.pretraining != "none":
            progress.report("Pretraining", 0, 0)
            self._is_pretrained = dataset.auxiliary.getnnz(axis=0) >= dataset.min_users
            idf = dataset.idf * self._is_pretrained
            histories = weigh_matrix(dataset.auxiliary, idf, "tfidf")
            self._pretrained = auxiliary_basis(
                histories, (users, dataset.auxiliary_items.ids), settings
            )
            self._space = TargetSpace(dataset.target, (users, items), settings)
        elif settings.profiles:
            both = dataset.in_both
            self._space = TargetSpace(dataset.target[both], (users[both], items), settings)

        self.target = self._target_table(dataset)
        self._learned: Table | None = None
        if not settings.profiles:
            rows = 0.003 * self.rng.standard_normal((len(self._pretrained), size), np.float32)
            rates = np.full(len(rows), settings.row_learning_rate)
            self._learned = Table(rows, rates, settings.row_optimizer)
        if parent:  # a small data set can give fewer singular vectors, or more
            width = parent.arrays["auxiliary_rows"].shape[1] - size
            self._pretrained = np.pad(self._pretrained, [(0, 0), (0, width)])[:, :width]
        self.network = build_network(settings, size + self._pretrained.shape[1])
        self._use(dataset)
        if parent:
            self._inherit(parent)
        self._step = Step(self.network, settings)

    def fold_in(self) -> None:
        """Let the validation users join the profiles and the batches."""
        if self._space:
            newcomers = self.dataset.target_items.encode(self.dataset.validation.target)
            is_new = ~self._space.basis.any(axis=1)
            guesses = product(newcomers.T.tocsr()[is_new], self._space.embed(newcomers))
            rows = np.flatnonzero(is_new)[guesses.any(axis=1)]
            self.target.rows[rows, : self.settings.dimensions] = unit_rows(guesses[guesses.any(1)])
        self._use(self.dataset.folded())

    def epoch(self, description: str) -> float:
        """One pass over the users; its mean loss."""
        if self._team:
            return self._epoch_on_device(self._team, description)
        total = 0.0
        for done, batch in enumerate(self.batches.epoch(self.rng), 1):
            total += self.train_on(batch)
            progress.report(description, done, len(self.batches))
        self._step.write_back()
        return total / len(self.batches)

    def train_on(self, batch: Batch) -> float:
        histories = batch.histories
        if self._learned:
            bags = with_values(histories, histories.data * self.dataset.linkable[histories.indices])
            main = self._learned.pool(bags)
        else:
            main = self._profiles.pool_without_own(batch.users, histories)
        pooled = np.hstack([main, product(histories, self._pretrained)])
        target_rows = self.target.pool(batch.target_bags)
        loss, by_pooled, by_target = self._step(pooled, target_rows, batch.affinities)
        _require_finite(loss)
        if self._learned:
            self._learned.update(bags, by_pooled[:, : self.settings.dimensions])
        self.target.update(batch.target_bags, by_target)
        return loss

    def auxiliary_rows(self, items: Array) -> Array:
        """What a new user's history is pooled from."""
        main = self._learned.rows[items] if self._learned else self._profiles.rows_of(items)
        main *= self.dataset.linkable[items, None]
        return np.hstack([main, self._pretrained[items]])

    def embed(self, counts: Sparse) -> Array:
        """Embeddings of users who are not trained on."""
        histories = weigh_matrix(counts, self.idf, self.settings.weighting)
        items = np.flatnonzero(histories.getnnz(axis=0))
        pooled = product(histories[:, items], self.auxiliary_rows(items))
        outputs = self.network(pooled, training=False)
        return np.asarray(self.similarity.embedding(outputs))

    def state(self) -> list[Array]:
        """All that training changes. The tables' arrays are the live ones."""
        tables = [part for table in self._tables for part in (table.rows, table.state)]
        return [*tables, *map(np.asarray, keras.tree.flatten(self._step.state))]

    def restore(self, state: list[Array]) -> None:
        parts, self._device_is_behind = iter(state), True
        for table in self._tables:
            table.rows, table.state = next(parts), next(parts)
        self._step.state = keras.tree.map_structure(
            lambda _: keras.ops.convert_to_tensor(next(parts)), self._step.state
        )
        self._step.write_back()

    @property
    def _tables(self) -> list[Table]:
        return [self.target, self._learned] if self._learned else [self.target]

    def _epoch_on_device(self, team: Team, description: str) -> float:
        self.on_device = self.on_device or self._device_epochs(team)
        loss = self.on_device.run(
            description, self.rng, self.state() if self._device_is_behind else None
        )
        _require_finite(loss)
        self.restore(self.on_device.state())
        # GPUs add in no fixed order, so several drift apart by rounding unless they start level.
        self._device_is_behind = team.size > 1
        return loss

    def _device_epochs(self, team: Team) -> DeviceEpochs:
        settings, rates = self.settings, [table.rates for table in self._tables]
        profiles = self._profiles if settings.profiles else None
        data = device_data(
            settings, self.batches, profiles, self._pretrained, self.dataset.linkable, rates
        )
        layout = Layout(
            settings=settings,
            width=self.network.input_shape[1],
            unit_columns=self._unit_columns,
            precision=team.precision,
        )
        return DeviceEpochs(team, layout, self.batches, data)

    def _inherit(self, parent: Scorer) -> None:
        """Take the parent's weights by id. Singular vectors come out flipped and rotated each
        time, so the new ones are first turned to where the parent's network expects them.
        """
        size, dataset = self.settings.dimensions, self.dataset
        old_rows, old_items = (
            np.asarray(parent.arrays[n]) for n in ("auxiliary_rows", "item_vectors")
        )
        new, old = shared_rows(dataset.auxiliary_items.ids, parent.input_ids[: len(old_rows)], None)
        new_item, old_item = shared_rows(dataset.target_items.ids, parent.item_ids, None)
        if self._pretrained.size:
            rotate(self._pretrained, Pairs(self._pretrained[new], old_rows[old, size:]).rotation())
        if self._learned:
            self._learned.rows[new] = old_rows[old, :size]
            pairs = Pairs(self.target.rows[new_item, :size], old_items[old_item, :size])
        else:
            pairs = Pairs(self._profiles.rows[new], old_rows[old, :size])
        rotate(self.target.rows, rotation := pairs.rotation())
        if self._space and self.settings.profiles:
            rotate(self._space.basis, rotation)
            self._profiles.rotate(rotation)
        self.target.rows[new_item] = self.similarity.item_rows(old_items[old_item])
        self.network.set_weights(parent.network.get_weights())

    def _use(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.idf = dataset.idf * (dataset.linkable | self._is_pretrained)
        counts, target = dataset.auxiliary[dataset.in_both], dataset.target[dataset.in_both]
        histories = weigh_matrix(counts, self.idf, self.settings.weighting)
        if self._space and self.settings.profiles:
            self._profiles = Profiles(histories, self._space.embed(target), dataset.linkable)
        self.batches = Batches(histories, target, self.settings)
        self.on_device, self._device_is_behind = None, True

    def _target_table(self, dataset: Dataset) -> Table:
        settings, size = self.settings, self.settings.dimensions
        rows = self.rng.standard_normal((len(dataset.target_items), size), np.float32)
        rates = np.full(len(rows), settings.row_learning_rate)
        if self._space:
            rows *= 0.01 / np.sqrt(size)
            rows += unit_rows(self._space.basis)
            users = 1 + dataset.target[dataset.in_both].getnnz(axis=0)
            rates *= users / (users + _TRUSTED_USERS)
        rows = unit_rows(rows)
        if settings.item_bias:  # a Euclidean bias is squared, so it has no gradient at 0
            rows = np.pad(rows, [(0, 0), (0, 1)], constant_values=0.1)
        # Summing rows gives a sum of cosines only if they are kept at unit length.
        on_sphere = settings.similarity == "cosine" and settings.loss == "catalogue_scu"
        self._unit_columns = size * on_sphere
        return Table(rows, rates, settings.row_optimizer, self._unit_columns)


def _require_finite(loss: float) -> None:
    if not np.isfinite(loss):
        raise InputError("training diverged: lower learning_rate, or scale the weights down")
