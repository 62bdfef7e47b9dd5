"""Settings of the checks that data must pass before training."""

from pydantic import Field

from implicitce.interactions.settings import Settings


class CheckSettings(Settings):
    schema_file: str | None = Field(
        default=None, description="A TFDV text schema to hold the data to, in place of the inferred"
    )
    max_shrink: float = Field(
        default=0.2, ge=0, le=1, description="Share of its rows or users that a file may lose"
    )
    max_growth: float = Field(
        default=4, ge=1, description="Factor by which a file's rows or users may grow"
    )
    max_weight_change: float = Field(
        default=3, ge=1, description="Factor by which the typical weight may rise or fall"
    )
    max_known_loss: float = Field(
        default=0.4,
        ge=0,
        le=1,
        description="Share of the rows with items that the served model knows that may go",
    )
    max_popular_change: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Share of their users that the top items may lose, or of all that one may gain",
    )
    min_rows_kept: float = Field(
        default=0.5,
        ge=0,
        le=1,
        description="Share of the user-item pairs that must be as in the served version's data",
    )
