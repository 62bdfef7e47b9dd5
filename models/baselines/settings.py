"""How hard the baselines are tuned."""

from typing import Any

from pydantic import Field, field_validator

from implicitce.interactions.settings import Settings
from implicitce.metrics.names import Metric


class SearchSettings(Settings):
    objective: tuple[Metric, ...] = Field(
        default=("correlation", "ndcg@10"),
        min_length=1,
        description="Metrics whose sum on validation users picks a baseline's settings",
    )
    effort: float = Field(
        default=1, gt=0, le=1e6, description="Multiplies the work that each search may do"
    )
    max_trials: int = Field(default=32, ge=1, description="Most trials for each baseline")
    max_users: int = Field(default=2000, ge=1, description="Most validation users in a trial")
    raw_counts: bool = Field(default=False, description="Offer no weighting but the raw counts")
    seed: int = Field(default=0, ge=0, description="Seed of the search and of the baselines")

    @field_validator("objective", mode="before")
    @classmethod
    def _split_sum(cls, value: Any) -> Any:
        """Take `ndcg@10` and `correlation+err` as well as lists."""
        return [part.strip() for part in value.split("+")] if isinstance(value, str) else value
