"""How much of its past a run's folder keeps."""

from pydantic import Field

from implicitce.interactions.settings import Settings


class HistorySettings(Settings):
    keep_versions: int | None = Field(
        default=5,
        ge=2,
        description="Newest versions that are kept, and as many different models; null for all",
    )
    keep_runs: int | None = Field(
        default=5,
        ge=1,
        description="Latest runs whose artifacts stay, besides the kept versions'; null for all",
    )
