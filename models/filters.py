"""Which items may be recommended to whom."""

from typing import NamedTuple

import numpy as np
from keras import ops

from implicitce.interactions.arrays import Array
from implicitce.metrics.top import top_items
from implicitce.models.tensors import Tensor, gather, is_in, spread

BARRED = -1e30  # the score of an item that must not be recommended
_FEW = 128  # best items, which one pass over the scores finds sooner than TensorFlow
_PIECE_CELLS = 2**22  # results of this size reuse memory; larger ones are handed fresh pages


class Filters(NamedTuple):
    """Lists are int32 [B, W]: catalogue positions, -1 for none. Being barred beats `allow`."""

    blocked: Tensor = None  # bool [catalogue], for everyone
    exclude: Tensor = None
    allow: Tensor = None  # holds an item once a row at most
    restricted: Tensor = None  # bool [B, 1]: whose `allow` counts, even if it names no known item

    def admits(self, items: Tensor) -> Tensor:
        """Which of each user's `items` (-1 for none) are eligible."""
        eligible = items >= 0
        if self.blocked is not None:
            eligible &= ~gather(self.blocked, ops.maximum(items, 0))
        if self.exclude is not None:
            eligible &= ~is_in(items, self.exclude)
        if self.allow is not None:
            eligible &= ~self.restricted | is_in(items, self.allow)
        return eligible

    def excluded_count(self) -> Tensor:
        """For each user; or one 0 for all."""
        return 0 if self.exclude is None else ops.sum(ops.cast(self.exclude >= 0, "int32"), axis=1)

    def best(self, scores: Tensor, k: Tensor) -> tuple[Tensor, Tensor]:
        """From users x catalogue: the `k` best eligible items (then -1), and their scores."""
        lists = [(each, v) for each, v in ((self.allow, 1), (self.exclude, -1)) if each is not None]
        if lists:
            items = ops.concatenate([each for each, _ in lists], axis=1)
            votes = ops.concatenate([ops.cast(each >= 0, "int32") * v for each, v in lists], axis=1)
            needed = 0 if self.allow is None else ops.cast(self.restricted, "int32")
            tally = spread(ops.maximum(items, 0), votes, ops.shape(scores)[1])
            scores = ops.where(tally >= needed, scores, BARRED)
        if self.blocked is not None:
            scores = ops.where(self.blocked, BARRED, scores)
        scores, items = ops.top_k(scores, k)
        return ops.where(scores > BARRED / 2, items, -1), scores

    def best_on_host(self, scores: Array, k: int) -> tuple[Array, Array]:
        """`best`, for callers outside a graph."""
        if k <= _FEW and all(part is None for part in self):
            items = top_items(scores, np.arange(len(scores)), k)
            best = np.take_along_axis(scores, items, axis=1)
            return np.where(best > BARRED / 2, items, -1), best
        step, pieces = max(1, _PIECE_CELLS // scores.shape[1]), []
        for start in range(0, len(scores), step):
            rows = slice(start, start + step)
            lists = (None if each is None else each[rows] for each in self[1:])
            pieces.append(Filters(self.blocked, *lists).best(scores[rows], k))
        items, best = map(np.concatenate, zip(*pieces, strict=True))
        return items, best


NO_FILTERS = Filters()
