"""How Like2Vec is evaluated. Importing this loads no numerical library."""

from pydantic import Field

from implicitce.interactions.settings import Settings


class HoldOutSettings(Settings):
    share: float = Field(
        default=0.014,
        gt=0,
        le=0.1,
        description="Pairs held out for testing, and as many for tuning; up to 0.1 in small data",
    )
    fold: int = Field(default=0, ge=0, le=4, description="Which of five disjoint splits to use")
    unseen: int = Field(default=1000, ge=1, description="Unseen items ranked with a held-out one")
    max_cases: int = Field(
        default=4000, ge=1, description="Most held-out items ranked in testing; half in tuning"
    )
    ratings: bool | None = Field(
        default=None, description="Whether weights are ratings; unset, they are if they look it"
    )
    tune: bool = Field(
        default=True, description="Choose the scoring settings left at their defaults on validation"
    )
    user_graph: bool = Field(
        default=True, description="Also predict ratings from the nearest users"
    )
    baselines: bool = Field(default=True, description="Also measure LLR, PureSVD and EASE")
