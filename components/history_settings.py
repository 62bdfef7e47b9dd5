"""How much of its past a run's folder keeps."""

from pydantic import Field

from implicitce.interactions.settings import Settings


class HistorySettings(Settings):
    keep_versions: int = Field(default=5, ge=2, description="Versions of each export that are kept")
