"""How recommendations are asked for, whether a model in memory or an exported index gives them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa

from implicitce.interactions.errors import InputError
from implicitce.interactions.source import Source


def require_k(k: int) -> None:
    if k < 1:
        raise InputError(f"k must be at least 1, not {k}")


class Answerer(ABC):
    def recommend(
        self,
        auxiliary: Source,
        k: int = 10,
        *,
        exclude: Source | None = None,
        allow: Source | None = None,
    ) -> pd.DataFrame:
        """Each user's best `k` items, or all that are eligible: `user_id,rank,item_id,score`.

        `exclude` and `allow` hold `user_id,item_id`. A user absent from `allow` may get anything.
        """
        blocks = self.recommend_blocks(auxiliary, k, exclude=exclude, allow=allow)
        return pa.concat_tables(blocks).to_pandas()

    def recommend_blocks(
        self,
        auxiliary: Source,
        k: int = 10,
        *,
        exclude: Source | None = None,
        allow: Source | None = None,
    ) -> Iterator[pa.Table]:
        """`recommend`, a few users at a time."""
        require_k(k)
        return self._answer_blocks(auxiliary, k, exclude, allow)

    @abstractmethod
    def _answer_blocks(
        self, auxiliary: Source, k: int, exclude: Source | None, allow: Source | None
    ) -> Iterator[pa.Table]:
        """`k` is at least 1, and may pass the catalogue's size."""
