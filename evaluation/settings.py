"""Settings of the comparison and the gate."""

from pydantic import Field

from implicitce.interactions.settings import Settings
from implicitce.metrics.names import Metric
from implicitce.models.baselines.settings import SearchSettings


class EvaluationSettings(Settings):
    metric: Metric = Field(
        default="ndcg@10", description="The metric on which a model must beat popularity"
    )
    max_work: float = Field(
        default=300,
        ge=0,
        description="Leave out a baseline that needs more billions of operations to fit and test",
    )
    search: SearchSettings = Field(default=SearchSettings(), description="How baselines are tuned")
