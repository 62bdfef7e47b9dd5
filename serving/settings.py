"""Settings of the ScaNN index."""

from pydantic import Field

from implicitce.interactions.settings import Settings


class IndexSettings(Settings):
    min_recall: float = Field(
        default=0.95, gt=0, le=1, description="Share of the exact top 10 that ScaNN must find"
    )
    partition_from: int = Field(
        default=10_000,
        ge=1000,
        description="Smallest catalogue that is partitioned; smaller ones are searched in full",
    )
    sample_users: int = Field(
        default=2000, ge=1, description="Most users on whom the index is tuned, and then checked"
    )
