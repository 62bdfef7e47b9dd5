"""Settings of the ScaNN index and of the server."""

from pathlib import Path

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


class ServerSettings(Settings):
    model_base_path: Path = Field(description="Folder of numbered SavedModel versions")
    model_name: str = Field(default="default", min_length=1, description="Name that clients use")
    host: str = Field(default="127.0.0.1", min_length=1, description="Address to listen on")
    port: int = Field(default=8500, ge=0, le=65535, description="gRPC port; 0 picks a free one")
