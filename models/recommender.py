"""What every model can do, ours and the baselines alike."""

from abc import abstractmethod
from collections.abc import Iterator
from typing import TypeVar

import numpy as np
import pyarrow as pa

from implicitce.interactions.arrays import Array
from implicitce.interactions.dataset import Dataset
from implicitce.interactions.matrix import Interactions
from implicitce.interactions.reader import read_domains, read_interactions
from implicitce.interactions.settings import DataSettings
from implicitce.interactions.source import Source
from implicitce.interactions.split import pair_domains, split_users
from implicitce.interactions.vocabulary import Vocabulary
from implicitce.models.answers import Answerer
from implicitce.models.progress import terminal_bar

AnyRecommender = TypeVar("AnyRecommender", bound="Recommender")

_BLOCK_CELLS = 2**25  # scores held at once: 128 MB
_BLOCK_USERS = 2048
_FEWEST_USERS = 128  # for whom a pass over the item vectors pays, if four times the cells hold them


class Recommender(Answerer):
    """Scores a target catalogue for people known only by their auxiliary history."""

    _catalogue: Vocabulary | None = None
    blocked: Array | None = None  # which of the catalogue are never recommended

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
        everyone = pair_domains(*read_domains(auxiliary, target), data.min_interactions)
        split = split_users(everyone, data)
        with terminal_bar():
            return self.fit_dataset(Dataset.count(split.known, split.is_validation, data.min_users))

    def fit_dataset(self: AnyRecommender, dataset: Dataset) -> AnyRecommender:
        self._catalogue, self.blocked = dataset.target_items, None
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
        fitting = _BLOCK_CELLS / len(self.catalogue)
        return int(np.clip(max(fitting, min(_FEWEST_USERS, 4 * fitting)), 1, _BLOCK_USERS))

    def _answer_blocks(
        self, auxiliary: Source, k: int, exclude: Source | None, allow: Source | None
    ) -> Iterator[pa.Table]:
        # These import Keras, which fitting and listing the baselines do without.
        from implicitce.models.filters import Filters
        from implicitce.models.item_lists import ItemLists

        k, histories = min(k, len(self.catalogue)), read_interactions(auxiliary)
        excluded, allowed = (
            None if pairs is None else ItemLists.read(pairs, histories.users, self.catalogue)
            for pairs in (exclude, allow)
        )
        item_ids = pa.array(self.catalogue.ids, pa.string())
        for rows in histories.block_rows(self.block_size):
            block, filters = histories.take(rows), Filters(self.blocked)
            if excluded:
                filters = filters._replace(exclude=excluded.padded(rows))
            if allowed:
                restricted = allowed.is_listed[rows, None]
                filters = filters._replace(allow=allowed.padded(rows), restricted=restricted)
            items, scores = filters.best_on_host(self.scores(block), k)
            users, places = np.nonzero(items >= 0)
            yield pa.table(
                {
                    "user_id": pa.array(block.users, pa.string()).take(users),
                    "rank": (places + 1).astype(np.int32),
                    "item_id": item_ids.take(items[users, places]),
                    "score": scores[users, places],
                }
            )
