"""Like2Vec's settings. Importing them loads no numerical library."""

from typing import Literal, TypeAlias

from pydantic import Field

from implicitce.interactions.settings import Settings

Association: TypeAlias = Literal["llr", "mutual_information", "covariance"]


class Like2VecSettings(Settings):
    association: Association = Field(
        default="llr",
        description="Edge weight: log-likelihood ratio, pointwise mutual information or covariance",
    )
    min_weight: float = Field(
        default=0, ge=0, description="Lighter rows, such as low ratings, stay out of the graph"
    )
    edges: int = Field(default=300, ge=1, le=10_000, description="Strongest edges kept per item")
    max_history: int = Field(
        default=2000, ge=2, description="Items of a longer history sampled for the graph"
    )
    directed: bool = Field(
        default=False, description="Link each item to those that follow it; needs timestamps"
    )
    horizon: int = Field(
        default=3, ge=1, le=50, description="Later timestamps of a user that count as following"
    )
    walks: int = Field(default=10, ge=1, description="Random walks from each item")
    walk_length: int = Field(default=40, ge=2, le=10_000, description="Items in a walk")
    min_steps: int = Field(
        default=200_000,
        ge=0,
        description="Steps of all walks together; a small graph gets more walks",
    )
    max_steps: int = Field(
        default=30_000_000,
        ge=1,
        description="Steps of all walks together; past it each item starts fewer, at least one",
    )
    dimensions: int = Field(default=256, ge=2, le=4096, description="Length of an embedding")
    window: int = Field(
        default=2, ge=2, description="Steps on each side that skip-gram predicts"
    )  # with 1, two items that have only each other would share no context
    negatives: int = Field(default=5, ge=1, description="Random items set against each true one")
    learning_rate: float = Field(default=0.05, gt=0, le=0.2, description="Skip-gram's first step")
    scoring: Literal["cosine", "regression"] = Field(
        default="cosine",
        description="Score by cosines with the history, or by a regression on its mean direction",
    )
    weight_power: float = Field(
        default=0, ge=0, le=8, description="A row counts as log(1 + weight) to this power"
    )
    ridge: float = Field(
        default=0.01, ge=1e-7, description="The regression's penalty, relative to its inputs"
    )
    cosine_power: float = Field(
        default=2, ge=1, le=32, description="Higher favours close matches to a single item"
    )
    popularity_power: float = Field(
        default=0.5, ge=0, le=2, description="Higher favours popular items; 0 ignores popularity"
    )
    workers: int = Field(
        default=0,
        ge=0,
        description="Skip-gram threads; only 1 repeats exactly. 0: one on a small graph, else all",
    )
    seed: int = Field(default=0, ge=0, lt=2**32, description="Seeds sampling, walks and skip-gram")
