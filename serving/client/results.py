"""What a call returns for each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

Row: TypeAlias = Mapping[str, Any]


class Scored(NamedTuple):
    id: str
    score: float


@dataclass(frozen=True)
class Answer:
    known_items: int  # at 0, the answer says nothing about this history
    version: int | None  # over REST, known only if the client asked for one


@dataclass(frozen=True)
class Ranking(Answer):
    items: list[Scored]  # the best first

    @property
    def item_ids(self) -> list[str]:
        return [item.id for item in self.items]


@dataclass(frozen=True)
class Embedding(Answer):
    vector: list[float]
    space: str  # vectors can be compared only within one


@dataclass(frozen=True)
class Topics(Answer):
    probabilities: dict[str, float]  # the likeliest first


@dataclass(frozen=True)
class Explanation(Answer):
    contributions: list[Scored]  # items of the history, the largest first


def read_ranking(row: Row, version: int | None) -> Ranking:
    return Ranking(row["known_items"], version, _counted(row, "scores"))


def read_embedding(row: Row, version: int | None) -> Embedding:
    vector = [float(value) for value in row["embedding"]]
    return Embedding(row["known_items"], version, vector, row["embedding_space"])


def read_topics(row: Row, version: int | None) -> Topics:
    pairs = zip(row["topics"], map(float, row["probabilities"]), strict=True)
    return Topics(row["known_items"], version, dict(sorted(pairs, key=lambda pair: -pair[1])))


def read_explanation(row: Row, version: int | None) -> Explanation:
    return Explanation(row["known_items"], version, _counted(row, "contributions"))


def _counted(row: Row, values: str) -> list[Scored]:
    """A row is as wide as the widest in the server's batch, which may be another caller's."""
    return [Scored(row["item_ids"][n], float(row[values][n])) for n in range(row["count"])]
