"""Everything that can be chosen about ImplicitCE."""

from collections.abc import Mapping
from typing import Any, Literal, TypeAlias

from pydantic import Field, model_validator

from implicitce.interactions.settings import Settings

Loss: TypeAlias = Literal[
    "catalogue_scu", "scu", "correlation", "mse", "normalised_mse", "normalised_rmse", "bpr"
]

PAPER = {
    "weighting": "raw",
    "loss": "scu",
    "profiles": False,
    "pretraining": "none",
    "links": False,
    "layers": 2,
    "units": 1024,
    "batch_norm": True,
    "dropout": 0.3,
    "history_dropout": 0.0,
    "l2": 0.001,
    "batch_size": 64,
    "learning_rate": 0.05,
    "row_optimizer": "adam",
    "row_learning_rate": 0.05,
    "averaging": 0.0,
}


class ModelSettings(Settings):
    preset: Literal["default", "paper"] = Field(
        default="default", description="Other defaults for the settings below: the paper's recipe"
    )

    weighting: Literal["tfidf", "raw"] = Field(
        default="tfidf", description="log1p(count) * idf at unit length, or the counts as given"
    )
    loss: Loss = Field(default="catalogue_scu", description="What training minimises")
    profiles: bool = Field(
        default=True,
        description="Set an auxiliary item's row from its users, instead of learning it",
    )
    pretraining: Literal["svd", "like2vec", "none"] = Field(
        default="svd", description="Embed each domain first, with users seen only there"
    )
    links: bool = Field(default=True, description="Add direct item-to-item links to the score")

    dimensions: int = Field(default=300, ge=2, le=4096, description="Length of an embedding")
    similarity: Literal["cosine", "dot", "euclidean"] = Field(
        default="cosine", description="How a user's embedding is scored against an item's"
    )
    user_bias: bool = Field(default=False, description="Train with a score offset for each user")
    item_bias: bool = Field(default=False, description="Learn a score offset for each item")
    layers: int = Field(default=2, ge=0, le=3, description="Hidden layers; 0 is a linear map")
    units: int = Field(default=512, ge=1, le=16384, description="Width of a hidden layer")
    batch_norm: bool = Field(default=False, description="Normalise hidden layers over the batch")

    dropout: float = Field(default=0.3, ge=0, lt=1, description="Share of hidden units dropped")
    history_dropout: float = Field(
        default=0.3, ge=0, lt=1, description="Share of a training history hidden at each step"
    )
    l2: float = Field(default=0, ge=0, description="Penalty on the network's squared weights")
    averaging: float = Field(
        default=0.98, ge=0, lt=1, description="Decay of the running mean of the network's weights"
    )
    sample_items: int = Field(default=1000, ge=2, description="Target items sampled for a step")
    batch_size: int | None = Field(
        default=None, ge=2, description="Users in a step; unset, 128 to 1,024 by the data's size"
    )
    learning_rate: float = Field(default=0.001, gt=0, description="Adam's rate, for the network")
    row_optimizer: Literal["adagrad", "adam"] = Field(
        default="adagrad", description="How embedding rows are updated; Adam takes 3 x the memory"
    )
    row_learning_rate: float = Field(default=0.2, gt=0, description="The rate for embedding rows")
    epochs: int = Field(
        default=40, ge=0, description="Most passes over the users; 0 keeps the profiles as they are"
    )
    patience: int = Field(default=3, ge=1, description="Epochs without a gain before stopping")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Reproduces a run on one machine")

    @model_validator(mode="before")
    @classmethod
    def _fill_from_preset(cls, values: Any) -> Any:
        if isinstance(values, Mapping) and values.get("preset") == "paper":
            return {**PAPER, **values}
        return values

    @model_validator(mode="after")
    def _learns_something(self) -> "ModelSettings":
        if not (self.epochs or self.profiles):
            raise ValueError("epochs = 0 needs profiles, or the embeddings would be random")
        return self
