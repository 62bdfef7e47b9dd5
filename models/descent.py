"""How a model follows the one before it. No TensorFlow here."""

from pydantic import BaseModel, Field

from implicitce.interactions.settings import Settings


class RetrainingSettings(Settings):
    warm_starts: int = Field(
        default=6, ge=0, description="Warm starts in a row before a run from scratch; 0 for none"
    )
    warm_share: float = Field(
        default=0.33,
        gt=0,
        le=1,
        description="A warm start's epochs, as a share of those of the last run from scratch",
    )
    min_similarity: float = Field(
        default=0.5,
        ge=-1,
        le=1,
        description="Mean cosine of old and new embeddings below which the space counts as new",
    )
    checkpoint_seconds: float = Field(
        default=60, ge=0, description="Least time between two checkpoints of a training"
    )


class Descent(BaseModel):
    """Similarities are mean cosines with the predecessor's embeddings, after the rotation."""

    parent_space: str
    why_cold: str | None = None  # None after a warm start
    warm_starts: int = 0  # in a row, this one included
    cold_users: int = 0  # how many the last run from scratch had
    cold_epochs: int = 0
    user_similarity: float | None = None
    item_similarity: float | None = None
    why_broken: str | None = None  # None if the model is in `parent_space`
