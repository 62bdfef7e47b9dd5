"""Find the cheapest ScaNN search that keeps its recall for users the model has not met."""

from bisect import bisect_left
from dataclasses import replace
from functools import cache

import numpy as np
import tensorflow as tf

from implicitce.interactions.arrays import Array
from implicitce.interactions.matrix import Interactions
from implicitce.models.history import History
from implicitce.models.loading import AnyModel
from implicitce.serving.index import Effort, ScannIndex
from implicitce.serving.recall import RECALL_AT, recall

_CANDIDATES = (32, 64, 128, 256, 512, 1024, 2048, 4096)
_MORE_CANDIDATES = (8192, 16384, 32768)  # where the search's order is not the score's
_CANDIDATE_COST = 20  # in scanned items: a candidate is four times the bytes, read out of order
_MISSES_SPENT = 0.6  # of those allowed; the rest is the margin for other users
_SEARCH_BLOCK = 256


class Probe:
    """Some users and their exact results, to hold searches against."""

    def __init__(self, model: AnyModel, histories: Interactions) -> None:
        self._scorer = model.scorer
        self._k = min(RECALL_AT, len(model.catalogue))
        self._blocks: list[tuple[History, Array]] = []
        for block in histories.blocks(min(model.block_size, _SEARCH_BLOCK)):
            history = model.history(block)
            exact = self._scorer.rank(history, self._k)
            searched = np.asarray(exact.known_items) > 0  # the others get the popular items
            if searched.any():
                kept = History(history.items[searched], history.counts[searched])
                self._blocks.append((kept, np.asarray(exact.scores)[searched]))
        self.users = sum(len(best) for _, best in self._blocks)

    def recall(self, index: ScannIndex, effort: Effort) -> float:
        """Mean recall of the final ranking; 1 if nobody needs a search."""

        def search(queries: tf.Tensor, k: tf.Tensor) -> tf.Tensor:
            return index.search(queries, k, effort)

        total = sum(
            recall(np.asarray(self._scorer.rank(history, self._k, search).scores), best).sum()
            for history, best in self._blocks
        )
        return float(total / self.users) if self.users else 1.0


def blend(histories: Interactions) -> Interactions:
    """Each user's history joined with the next user's.

    Training has pulled its own users towards their items, which can flatter a search.
    A blend is a history that training never saw, as a new user's is.
    """
    following = np.roll(np.arange(len(histories)), -1)
    return replace(histories, weights=histories.weights + histories.weights[following])


def cheapest_effort(
    index: ScannIndex, probes: list[Probe], min_recall: float, keeps_order: bool = True
) -> Effort | None:
    """The least work that reaches `min_recall`, with a margin, on every probe; or None."""
    aim = 1 - _MISSES_SPENT * (1 - min_recall)
    ladder = np.unique(np.geomspace(1, index.leaves, 32).round().astype(int)).tolist()

    def cost(effort: Effort) -> float:
        return effort.leaves * index.size / index.leaves + _CANDIDATE_COST * effort.candidates

    @cache
    def suffices(effort: Effort) -> bool:
        return all(probe.recall(index, effort) >= aim for probe in probes)

    best = None
    for candidates in _CANDIDATES if keeps_order else _CANDIDATES + _MORE_CANDIDATES:
        efforts = [Effort(leaves, candidates) for leaves in ladder]
        cheaper = [effort for effort in efforts if best is None or cost(effort) < cost(best)]
        if cheaper and suffices(cheaper[-1]):  # recall grows with the leaves
            best = cheaper[bisect_left(cheaper, True, hi=len(cheaper) - 1, key=suffices)]
    return best
