"""What an evaluation of Like2Vec found."""

from typing import TypeAlias

from pydantic import BaseModel

from implicitce.metrics.intervals import Interval
from implicitce.models.like2vec.settings import Like2VecSettings

Choice: TypeAlias = dict[str, float]

TOP = 20  # the largest N of recall@N
NEIGHBOURS = (1, 2, 3, 5, 10, 20, 30, 50, 100)


class Recall(BaseModel):
    """One method on the test cases."""

    name: str
    choice: Choice
    validation: float  # the mean of recall@1 to 10, on which choices are made
    at: list[Interval]  # recall@1 to recall@TOP

    @property
    def recall(self) -> list[float]:
        return [interval.mean for interval in self.at]

    @property
    def precision(self) -> list[float]:
        """A list holds one relevant item, so this is recall@N over N."""
        return [recall / n for n, recall in enumerate(self.recall, 1)]


class RatingError(BaseModel):
    name: str
    weighted: bool
    rmse: dict[int, float]  # on the test ratings, by the number of neighbours
    k: int  # the best on the validation ratings
    validation: float  # its RMSE there


class NextItem(BaseModel):
    cases: int
    methods: list[Recall]


class Like2VecEvaluation(BaseModel):
    settings: Like2VecSettings  # those to train with: the winner on validation
    chosen: str  # its name in `methods`
    relevant_rating: float | None  # None where weights are not ratings, and every row is relevant
    cases: int
    unseen: int
    methods: list[Recall]
    rating_errors: list[RatingError]
    skipped: dict[str, str]  # why each method that is absent is

    def rating_error(self, name: str, weighted: bool) -> RatingError | None:
        found = (e for e in self.rating_errors if (e.name, e.weighted) == (name, weighted))
        return next(found, None)

    def method(self, name: str) -> Recall:
        return next(method for method in self.methods if method.name == name)
