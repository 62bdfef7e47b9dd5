"""The paper's four other ways to embed a user's auxiliary history."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from implicitce.evaluation.topics.settings import BaselineName
from implicitce.interactions.arrays import Array, Sparse
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.baselines import als
from implicitce.models.baselines.autoencoder import Autoencoder
from implicitce.models.baselines.baseline import Weighted
from implicitce.models.baselines.emcdr import embed_and_map
from implicitce.models.baselines.search import Choices, Options
from implicitce.models.baselines.weighting import AUXILIARY_WEIGHTINGS, TARGET_WEIGHTINGS, weigh
from implicitce.models.linalg import product, truncated_svd


class Unavailable(Exception):
    """A baseline cannot be fitted on what is at hand. The message says why."""


@dataclass(frozen=True)
class Material:
    """What a baseline may learn from, and the users whom it must embed."""

    everyone: Interactions  # as in the paper, the embedded users' own histories are among them
    dataset: Dataset | None
    users: Interactions

    @classmethod
    def gather(
        cls, dataset: Dataset | None, users: Interactions, histories: Sequence[Interactions]
    ) -> "Material":
        known = [dataset.users.auxiliary] if dataset else []
        return cls(_union([*histories, *known]), dataset, users)

    @cached_property
    def _items(self) -> Vocabulary:
        min_users = self.dataset.min_users if self.dataset else DataSettings().min_users
        items = Vocabulary.count(self.everyone, min_users)
        if not len(items):
            raise Unavailable(f"no auxiliary item has {min_users} users")
        return items

    def weighted(self, weighting: str) -> tuple[Sparse, Sparse]:
        """Everyone's histories, and the embedded users'."""
        idf = self._items.idf(len(self.everyone))
        everyone, users = map(self._items.encode, (self.everyone, self.users))
        return weigh(everyone, weighting, idf), weigh(users, weighting, idf)

    def without_their_targets(self) -> Dataset:
        """The dataset, with the embedded users held out and everybody else trained on."""
        if self.dataset is None:
            raise Unavailable("it needs the target rows that the model was trained on")
        held_out = pd.Index(self.dataset.users.users).isin(self.users.users)
        try:
            return replace(self.dataset, is_validation=held_out)
        except InputError as error:
            raise Unavailable(str(error)) from error


@dataclass(frozen=True)
class EmbeddingBaseline:
    name: BaselineName
    embed: Callable[[Material, Choices, int, int], Array]  # given dimensions and a seed
    options: Options  # beside the weighting of the histories; the defaults first

    @property
    def fitting(self) -> Options:
        return {"auxiliary_weighting": AUXILIARY_WEIGHTINGS, **self.options}


def _svd(material: Material, choices: Choices, dimensions: int, seed: int) -> Array:
    everyone, users = material.weighted(choices["auxiliary_weighting"])
    # Undamped, the leading vectors of sparse data describe a few tight groups of users.
    damping = sparse.diags(everyone.getnnz(axis=0) ** -choices["popularity_damping"])
    _, items = truncated_svd(everyone @ damping, dimensions, seed)
    return product(users @ damping, items)


def _als(material: Material, choices: Choices, dimensions: int, seed: int) -> Array:
    everyone, users = material.weighted(choices["auxiliary_weighting"])
    slope, penalty = choices["confidence"] / everyone.data.mean(), choices["penalty"]
    rank = min(dimensions, *everyone.shape)
    items = als.factorise(als.confidences(everyone, slope), rank, penalty, seed)
    return als.fold_in(als.confidences(users, slope), items, penalty)


def _autoencoder(material: Material, choices: Choices, dimensions: int, seed: int) -> Array:
    everyone, users = material.weighted(choices["auxiliary_weighting"])
    network = Autoencoder(everyone.shape[1], dimensions, choices["learning_rate"], seed)
    return network.fit(everyone, choices["dropout"]).encode(users)


def _emcdr(material: Material, choices: Choices, dimensions: int, seed: int) -> Array:
    dataset = material.without_their_targets()
    ranks = {"auxiliary_rank": 2 * dimensions, "target_rank": dimensions}
    embed, _ = embed_and_map(Weighted(dataset, choices), choices | ranks, seed)
    known = dataset.only_linkable(dataset.auxiliary_items.encode(material.users))
    return embed(weigh(known, choices["auxiliary_weighting"], dataset.idf))


BASELINES = {
    baseline.name: baseline
    for baseline in (
        EmbeddingBaseline("SVD", _svd, {"popularity_damping": (0.0, 0.25, -0.25)}),
        EmbeddingBaseline(
            "ALS", _als, {"confidence": (10.0, 3.0, 30.0), "penalty": (100.0, 30.0, 300.0)}
        ),
        EmbeddingBaseline(
            "autoencoder",
            _autoencoder,
            {"dropout": (0.5, 0.2), "learning_rate": (0.3, 0.1, 1.0)},
        ),
        EmbeddingBaseline(
            "EMCDR",
            _emcdr,
            {
                "target_weighting": TARGET_WEIGHTINGS[:2],
                "penalty": (0.01, 0.003, 0.03, 0.1),
                "units": (512,),
                "activation": ("relu",),
            },
        ),
    )
}


def _union(groups: Sequence[Interactions]) -> Interactions:
    """Every user who has a history, with the first one found for them."""
    ids = np.unique(np.concatenate([group.items for group in groups]))
    items = Vocabulary.uncounted(ids)
    users = np.concatenate([group.users for group in groups])
    weights = sparse.vstack([items.encode(group) for group in groups], format="csr")
    filled = np.flatnonzero(weights.getnnz(axis=1))
    _, first = np.unique(users[filled], return_index=True)
    return Interactions(users, ids, weights).take(filled[first])
