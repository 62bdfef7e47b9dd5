"""Find the cheapest ScaNN search that keeps its recall for users the model has not met."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import accumulate

import numpy as np

from implicitce.interactions.matrix import Interactions
from implicitce.models.filters import NO_FILTERS, Filters
from implicitce.models.history import History
from implicitce.models.loading import AnyModel
from implicitce.models.ranking import Ranker
from implicitce.serving.index import Effort, ScannIndex
from implicitce.serving.recall import RECALL_AT, recall

_CANDIDATES = (32, 64, 128, 256, 512, 1024, 2048, 4096)
_MORE_CANDIDATES = (8192, 16384, 32768)  # where the search's order is not the score's
_FEWER_LINKED = (16, 64)
_CANDIDATE_COST = 20  # in scanned items: a candidate is four times the bytes, read out of order
_MISSES_SPENT = 0.6  # of those allowed; the rest is the margin for other users
_SEARCH_BLOCK = 256
_STRIDE = 8


class Probe:
    """Some questions and their exact results, to hold searches against."""

    def __init__(self, ranker: Ranker, questions: Iterable[tuple[History, Filters]]) -> None:
        self._ranker, self._k = ranker, min(RECALL_AT, len(ranker.item_ids))
        self._blocks = [
            (history, filters, filters.best_on_host(ranker.scores(history), self._k)[1])
            for history, filters in questions
        ]
        self.users = sum(len(best) for *_, best in self._blocks)

    @classmethod
    def of_users(cls, model: AnyModel, histories: Interactions) -> "Probe":
        """Those with a known item; the others get the popular items, with no search."""
        knows = histories.has_any(model.scorer.input_ids)
        blocks = histories.take(knows).blocks(min(model.block_size, _SEARCH_BLOCK))
        return cls(model.scorer, ((model.history(block), NO_FILTERS) for block in blocks))

    @classmethod
    def of_items(cls, model: AnyModel, count: int) -> "Probe":
        """For `similar_items`, whose queries lie elsewhere than users' do, and have no links."""
        neighbours, size = model.scorer.neighbours(), len(model.catalogue)
        items = np.random.default_rng(0).permutation(size)[:count, None].astype(np.int32)
        blocks = np.array_split(items, -(-len(items) // min(model.block_size, _SEARCH_BLOCK)))
        given = [History(block, np.ones(block.shape, np.float32)) for block in blocks]
        return cls(
            neighbours, ((each, neighbours.without_given(each, NO_FILTERS)) for each in given)
        )

    def recall(self, index: ScannIndex, effort: Effort) -> float:
        """Mean recall of the final ranking; 1 if nobody needs a search."""
        return 1 - sum(self._misses(index, effort)) / max(self.users, 1)

    def reaches(self, index: ScannIndex, effort: Effort, aim: float) -> bool:
        """Gives up as soon as it has missed too much."""
        allowed = (1 - aim) * self.users
        return all(missed <= allowed for missed in accumulate(self._misses(index, effort)))

    def _misses(self, index: ScannIndex, effort: Effort) -> Iterator[float]:
        search = index.searching(effort)
        for history, filters, best in self._blocks:
            found = self._ranker.rank(history, self._k, search, filters=filters)
            yield float((1 - recall(np.asarray(found.scores), best)).sum())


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
        return all(probe.reaches(index, effort, aim) for probe in probes)

    best = None
    for candidates in _CANDIDATES if keeps_order else _CANDIDATES + _MORE_CANDIDATES:
        efforts = [Effort(leaves, candidates) for leaves in ladder]
        cheaper = [effort for effort in efforts if best is None or cost(effort) < cost(best)]
        # Until some effort suffices, the dearest is a scan of everything: try it last.
        if cheaper and (best is None or suffices(cheaper[-1])):
            best = _first(cheaper, suffices) or best
    fewer = [best._replace(linked=linked) for linked in _FEWER_LINKED] if best else []
    return next(filter(suffices, fewer), best)


def _first(efforts: list[Effort], suffices: Callable[[Effort], bool]) -> Effort | None:
    """Recall grows with the leaves: stride upwards, then bisect the last stride."""
    for start in range(0, len(efforts), _STRIDE):
        stride = efforts[start : start + _STRIDE]
        if suffices(stride[-1]):
            return stride[bisect_left(stride, True, hi=len(stride) - 1, key=suffices)]
    return None
