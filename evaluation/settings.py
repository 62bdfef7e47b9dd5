"""Settings of the search, the comparison and the gate."""

from typing import Any, Literal

from pydantic import Field, field_validator

from implicitce.interactions.settings import Settings
from implicitce.metrics.names import Metric
from implicitce.models.baselines.settings import SearchSettings


class TuningSettings(Settings):
    trials: int = Field(
        default=0, ge=0, description="Models to train in the search; 0 switches it off"
    )


class ServedSettings(Settings):
    max_drop: float | None = Field(
        default=0.02,
        ge=0,
        lt=1,
        description="Share by which a model may be surely worse than the served one; null for any",
    )
    max_slice_drop: float | None = Field(
        default=0.1,
        ge=0,
        lt=1,
        description="The same share within one band of history length; null for any",
    )
    min_slice_users: int = Field(
        default=100, ge=2, description="Test users that a band needs to keep a model back"
    )


class GateSettings(ServedSettings):
    beat_baselines: bool = Field(
        default=False, description="Keep a model back if it is behind any baseline that ran"
    )


class EvaluationSettings(Settings):
    metric: Metric = Field(default="ndcg@10", description="The metric that the gate judges by")
    baselines: Literal["cheap", "all"] | tuple[str, ...] = Field(
        default="cheap", description="Those within max_work, all, or these; popularity always runs"
    )
    max_work: float = Field(
        default=300,
        ge=0,
        description="Billions of operations in which a cheap baseline is tuned, fitted and tested",
    )
    search: SearchSettings = Field(default=SearchSettings(), description="How baselines are tuned")

    @field_validator("baselines", mode="before")
    @classmethod
    def _known_names(cls, value: Any) -> Any:
        """Take `ridge,user knn` as well as lists."""
        if value in ("cheap", "all"):
            return value
        from implicitce.models.baselines.registry import BASELINES  # slow, and rarely needed

        known = {kind.name.lower(): kind.name for kind in BASELINES}
        given = value if isinstance(value, list | tuple) else str(value).split(",")
        names = [str(name).strip().lower() for name in given]
        if not known.keys() >= set(names):
            raise ValueError(f"say cheap, all, or some of: {', '.join(known.values())}")
        return tuple(known[name] for name in names)
