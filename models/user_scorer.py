"""What a served model can do besides ranking: say why, and name similar items."""

from abc import abstractmethod

from keras import ops

from implicitce.models.history import History
from implicitce.models.neighbours import Neighbours
from implicitce.models.ranking import Ranker
from implicitce.models.tensors import Tensor, gather


class UserScorer(Ranker):
    def contributions(self, history: History, targets: Tensor) -> Tensor:
        """What each entry adds to the score of its user's target item, over an empty history's."""
        known = self.known_items(history)
        start = gather(self.arrays["popularity"], targets)
        start_each = ops.expand_dims(start / ops.cast(ops.maximum(known, 1), "float32"), 1)
        parts = self._split_score(history, known, targets)
        return ops.where(history.counts > 0, parts - start_each, 0.0)

    @abstractmethod
    def neighbours(self) -> Neighbours: ...

    @abstractmethod
    def _split_score(self, history: History, known: Tensor, targets: Tensor) -> Tensor:
        """A part for each entry of a history; a user's parts add up to their target's score."""
