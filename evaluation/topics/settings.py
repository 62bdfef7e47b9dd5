"""How topic prediction is measured."""

from typing import Any, Literal, TypeAlias, get_args

from pydantic import Field, field_validator

from implicitce.interactions.settings import Settings

BaselineName: TypeAlias = Literal["SVD", "ALS", "autoencoder", "EMCDR"]
BASELINE_NAMES: tuple[BaselineName, ...] = get_args(BaselineName)


class TopicSettings(Settings):
    folds: int = Field(default=20, ge=4, le=100, description="Folds of the cross-validation")
    min_positives: int = Field(
        default=20, ge=4, description="Scored users who must have a topic, and who must lack it"
    )
    max_scored: int = Field(
        default=20_000, ge=8, description="Most users to score and to fit the classifiers on"
    )
    embeddings: tuple[BaselineName, ...] = Field(
        default=BASELINE_NAMES, description="The baselines in the topic table: names, or none"
    )
    fits: int = Field(default=5, ge=1, description="Fits in the search of each of those baselines")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seed of the folds and the baselines")

    @field_validator("embeddings", mode="before")
    @classmethod
    def _split_names(cls, value: Any) -> Any:
        """Take `svd,als` and `none` as well as lists."""
        if not isinstance(value, str):
            return value
        spelling = {name.lower(): name for name in BASELINE_NAMES}
        names = [name.strip().lower() for name in value.split(",")]
        return [spelling.get(name, name) for name in names if name != "none"]
