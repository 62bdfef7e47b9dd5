"""A TensorFlow Recommenders retrieval model: the usual first try at this problem."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np

from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.models.baselines.baseline import Baseline, Predictor, Weighted
from implicitce.models.baselines.cost import DENSE_PRODUCT, Cost
from implicitce.models.baselines.ranks import usable_ranks
from implicitce.models.baselines.search import Choices, Space
from implicitce.models.baselines.svd import joint_shape
from implicitce.models.linalg import product, truncated_svd, unit_rows

_DIMENSIONS = (64, 32, 128)
_TEMPERATURES = (0.05, 0.1, 0.15, 0.25)
_LARGE_CATALOGUE = 50_000
_RATES = (0.1, 0.03, 0.3)
_DROPOUTS = (0.3, 0.0, 0.6)
_SHARPNESSES = (1.0, 0.25, 0.5, 1.5)
_NOISE = 0.5
_BATCH = 512
_ROUNDS = 8  # each draws half as many pairs as there are, and ends with a check
_PATIENCE = 2
_CHECK_SCORES = 2**26


class TwoTower(Baseline):
    """Cosine between a pooled history and an item, trained by corrected in-batch softmax.

    A trial stops when the validation users stop gaining; the refit runs as many rounds.
    """

    name = "two-tower"
    shares = 10

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.best_rounds: dict[tuple[Any, ...], int] = {}  # by a trial's fitting settings

    def _fit(self, dataset: Dataset) -> None:
        self.best_rounds = {}
        super()._fit(dataset)

    def _options(self, dataset: Dataset) -> Space:
        # More items need a wider range of logits, and large data may get no second fit to find it.
        default = 0.1 if len(dataset.target_items) > _LARGE_CATALOGUE else 0.15
        fitting = {
            "dimensions": usable_ranks(_DIMENSIONS, *joint_shape(dataset)),
            "temperature": (default, *_TEMPERATURES),
            "learning_rate": _RATES,
            "history_dropout": _DROPOUTS,
        }
        return Space(fitting, scoring={"sharpness": _SHARPNESSES})

    def _cost(self, dataset: Dataset) -> Cost:
        size = self._options(dataset).fitting["dimensions"][0]
        history = dataset.auxiliary.getnnz(axis=1)[dataset.in_both].mean()
        pair = 4 * history * size + _BATCH * (3 * DENSE_PRODUCT * size + 28)
        user = (DENSE_PRODUCT * size + 3) * len(dataset.target_items)
        check = 1.5 * user * min(_check_users(dataset), len(dataset.validation))
        return Cost(_ROUNDS * (_steps(dataset) * _BATCH * pair + check), user)

    def _train(self, data: Weighted, choices: Choices) -> Predictor:
        rounds, key = _train_rounds(data, choices, self.settings.seed), tuple(choices.values())
        if not len(data.dataset.validation):
            return next(islice(rounds, self.best_rounds.get(key, _ROUNDS // 2) - 1, None))
        users = self._sample(data.dataset, _check_users(data.dataset))
        scoring, best = {**choices, "sharpness": _SHARPNESSES[0]}, -np.inf
        for done, predict in enumerate(islice(rounds, _ROUNDS), 1):
            objective = self._objective(users, self._as_scorer(data, predict), scoring)
            if objective > best:
                best, kept, self.best_rounds[key] = objective, predict, done
            elif done - self.best_rounds[key] == _PATIENCE:
                break
        return kept


def _train_rounds(data: Weighted, choices: Choices, seed: int) -> Iterator[Predictor]:
    """The model after each round, without end. Pairs are drawn by their target weight."""
    from implicitce.models.baselines.towers import Towers

    rng, in_both = np.random.default_rng(seed), data.dataset.in_both
    histories, pairs = data.auxiliary[in_both], data.target[in_both].tocoo()
    chances = pairs.data.astype(np.float64) / pairs.data.sum(dtype=np.float64)
    item_chances = np.bincount(pairs.col, chances, pairs.shape[1]).astype(np.float32)
    start = _first_tables(data, choices["dimensions"], rng, seed)
    towers = Towers(*start, choices["temperature"], choices["learning_rate"])
    while True:
        for drawn in rng.choice(pairs.nnz, (_steps(data.dataset), _BATCH), p=chances):
            batch, items = histories[pairs.row[drawn]], pairs.col[drawn]
            _drop_items(batch, choices["history_dropout"], rng)
            towers.step(batch, items, item_chances[items])
        yield _predictor(*towers.tables())


def _first_tables(
    data: Weighted, size: int, rng: np.random.Generator, seed: int
) -> tuple[Array, Array]:
    """Items start at the sum of their users' vectors, as a rare one is drawn too seldom to move.

    A user's vector is their target SVD factors, with noise that sets similar users apart.
    """
    target = data.target / data.target.max()
    users = rng.standard_normal((target.shape[0], size), np.float32)
    users *= _NOISE / np.sqrt(size)
    factors = unit_rows(product(target, truncated_svd(target, size, seed)[1]))
    users[:, : factors.shape[1]] += factors
    return unit_rows(product(data.auxiliary.T, users)), unit_rows(product(target.T, users))


def _drop_items(batch: Sparse, share: float, rng: np.random.Generator) -> None:
    """In place. Each history keeps at least its luckiest item."""
    luck, lengths = rng.random(batch.nnz), np.diff(batch.indptr)
    luckiest = np.maximum.reduceat(luck, batch.indptr[:-1][lengths > 0])
    batch.data[luck < np.repeat(np.minimum(luckiest, share), lengths[lengths > 0])] = 0
    batch.eliminate_zeros()


def _predictor(auxiliary: Array, target: Array) -> Predictor:
    items = unit_rows(target)

    def predict(histories: Sparse, choices: Choices) -> Array:
        """The softmax up to a factor, to a power: the order is the cosine's, the shape is not."""
        scale = np.float32(choices["sharpness"] / choices["temperature"])
        logits = (unit_rows(product(histories, auxiliary)) * scale) @ items.T
        return np.asarray(np.exp(logits, out=logits))

    return predict


def _steps(dataset: Dataset) -> int:
    pairs = dataset.target.getnnz(axis=1)[dataset.in_both].sum()
    return int(np.ceil(pairs / 2 / _BATCH))


def _check_users(dataset: Dataset) -> int:
    return int(np.clip(_CHECK_SCORES // len(dataset.target_items), 200, 1000))
