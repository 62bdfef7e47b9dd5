"""Everything that can be chosen about ImplicitCE."""

from typing import Literal

from pydantic import Field

from implicitce.interactions.settings import Settings


class ModelSettings(Settings):
    dimensions: int = Field(default=300, ge=2, le=4096, description="Length of an embedding")
    layers: int = Field(default=2, ge=0, le=3, description="Hidden layers; 0 is a linear map")
    units: int = Field(default=1024, ge=1, le=16384, description="Width of a hidden layer")
    batch_norm: bool = Field(default=True, description="Normalise each hidden layer over the batch")
    dropout: float = Field(default=0.3, ge=0, lt=1, description="Share of hidden units dropped")
    weighting: Literal["tfidf", "raw"] = Field(
        default="tfidf", description="log1p(count) * idf at unit length, or the counts as given"
    )
    loss: Literal["catalogue_scu", "scu"] = Field(
        default="catalogue_scu", description="SCU over the whole catalogue, or over the sample"
    )
    sample_items: int = Field(default=1000, ge=2, description="Target items sampled for a step")
    batch_size: int | None = Field(
        default=None, ge=2, description="Users in a step; unset, 128 to 1,024 by the data's size"
    )
    learning_rate: float = Field(default=0.001, gt=0, description="Adam's rate, for the network")
    row_learning_rate: float = Field(default=0.2, gt=0, description="The rate for embedding rows")
    epochs: int = Field(default=40, ge=1, description="Most passes over the training users")
    patience: int = Field(default=3, ge=1, description="Epochs without a gain before stopping")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Reproduces a run on one machine")
