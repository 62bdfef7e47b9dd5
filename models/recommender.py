"""What every model can do, ours and the baselines alike."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.errors import InputError
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import Source, read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.split import pair_domains, split_users
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.progress import terminal_bar

AnyRecommender = TypeVar("AnyRecommender", bound="Recommender")

_BLOCK_CELLS = 2**25  # scores held at once: 128 MB
_BLOCK_USERS = 2048


class Recommender(ABC):
    """Scores a target catalogue for people known only by their auxiliary history."""

    _catalogue: Vocabulary | None = None

    def fit(
        self: AnyRecommender,
        auxiliary: Source,
        target: Source,
        *,
        min_users: int = DataSettings().min_users,
        min_interactions: float = DataSettings().min_interactions,
    ) -> AnyRecommender:
        """Learn from paths, DataFrames or Arrow tables of `user_id,item_id[,weight]`.

        Some users guide stopping and tuning and are then folded in; none is kept for testing.
        """
        data = DataSettings.parse(
            {"min_users": min_users, "min_interactions": min_interactions, "test_share": 0}
        )
        everyone = pair_domains(
            read_interactions(auxiliary), read_interactions(target), data.min_interactions
        )
        split = split_users(everyone, data)
        with terminal_bar():
            return self.fit_dataset(Dataset.count(split.known, split.is_validation, data.min_users))

    def fit_dataset(self: AnyRecommender, dataset: Dataset) -> AnyRecommender:
        self._catalogue = dataset.target_items
        self._fit(dataset)
        return self

    @abstractmethod
    def _fit(self, dataset: Dataset) -> None:
        """Make every choice on the validation users, then fold them in."""

    @abstractmethod
    def scores(self, histories: Interactions) -> Array:
        """Finite float32 scores, users x catalogue. Dense, so ask for `block_size` users."""

    @property
    def catalogue(self) -> Vocabulary:
        return self._require_fitted()

    def _require_fitted(self) -> Vocabulary:
        if self._catalogue is None:
            raise RuntimeError(f"this {type(self).__name__} is not fitted: call fit first")
        return self._catalogue

    @property
    def block_size(self) -> int:
        return int(np.clip(_BLOCK_CELLS // len(self.catalogue), 1, _BLOCK_USERS))

    def recommend(self, auxiliary: Source, k: int = 10) -> pd.DataFrame:
        """Each user's best `k` items, or the whole catalogue: `user_id,rank,item_id,score`."""
        return pa.concat_tables(self.recommend_blocks(auxiliary, k)).to_pandas()

    def recommend_blocks(self, auxiliary: Source, k: int = 10) -> Iterator[pa.Table]:
        """`recommend`, a few users at a time."""
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}")
        k = min(k, len(self.catalogue))
        item_ids = pa.array(self.catalogue.ids, pa.string())
        for block in read_interactions(auxiliary).blocks(self.block_size):
            items, scores = self._top(block, k)
            yield pa.table(
                {
                    "user_id": pa.array(np.repeat(block.users, k), pa.string()),
                    "rank": np.tile(np.arange(1, k + 1, dtype=np.int32), len(block)),
                    "item_id": item_ids.take(items.ravel()),
                    "score": scores.ravel(),
                }
            )

    def _top(self, histories: Interactions, k: int) -> tuple[Array, Array]:
        """Catalogue positions and scores of the best `k`, best first."""
        scores = self.scores(histories)
        items = np.sort(np.argpartition(-scores, k - 1, axis=1)[:, :k], axis=1)
        best = np.take_along_axis(scores, items, axis=1)
        order = np.argsort(-best, axis=1, kind="stable")
        return np.take_along_axis(items, order, axis=1), np.take_along_axis(best, order, axis=1)
